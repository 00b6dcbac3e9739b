package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
)

// Misfit is why no node is left for a pod, or else the nodes that are.
type Misfit struct {
	// Cause completes "The pod cannot be scheduled:", and is empty if nodes are left.
	Cause, Evidence, Remedy string
	// Lasting means that no drain's or restart's end will change it, and Anywhere that no other node would.
	Lasting, Anywhere bool
	Left              []*model.Node
}

// Fit applies a pod's selectors, its volumes' affinities and the taints to registered nodes
// in turn, and names the demand that leaves none. It knows nothing of free CPU or memory.
func Fit(all []*model.Node, pod *corev1.PodSpec, volumes []*corev1.PersistentVolume) Misfit {
	volumes = those(volumes, func(pv *corev1.PersistentVolume) bool { return required(pv) != nil })
	if m := volumesApart(volumes); m.Cause != "" || len(all) == 0 {
		return m
	}
	for _, key := range slices.Sorted(maps.Keys(pod.NodeSelector)) {
		label := map[string]string{key: pod.NodeSelector[key]}
		if len(matching(all, nodeaffinity.NewRequiredNodeAffinity(label, nil).Match)) == 0 {
			return Misfit{
				Cause: fmt.Sprintf("its nodeSelector asks for the label %s, which no node has", describeLabels(label)), Evidence: valuesOf(all, key),
				Remedy: "Correct the nodeSelector in the pod's template, or give a node that label.", Lasting: true,
			}
		}
	}
	left, demands := all, describeDemands(pod)
	if len(pod.NodeSelector) > 0 || pod.Affinity != nil {
		left = matching(all, nodeaffinity.NewRequiredNodeAffinity(pod.NodeSelector, pod.Affinity).Match)
	}
	if len(left) == 0 {
		return Misfit{Cause: "it asks for " + demands + ", and no node has all of that", Remedy: "Correct the pod's nodeSelector or node affinity, or add such a node.", Lasting: true}
	}
	var limits []string
	if len(left) < len(all) {
		limits = append(limits, "it asks for "+demands)
	}
	for _, pv := range volumes {
		before, match := left, volumeMatch(pv)
		terms, _ := describeTerms(required(pv))
		if left = matching(left, match); len(left) > 0 {
			if len(left) < len(before) {
				limits = append(limits, "its volume needs "+terms)
			}
		} else if elsewhere := matching(all, match); len(elsewhere) > 0 {
			return Misfit{
				Cause:    fmt.Sprintf("its volume can only be used where %s, and %s, which rules those nodes out", terms, strings.Join(limits, " and ")),
				Evidence: "the volume could be used on " + findings.Few(names(elsewhere)),
				Remedy:   "Relax the pod's nodeSelector or affinity, or add a node that meets both. The volume cannot move: to run elsewhere, restore a snapshot or a backup of it there.", Lasting: true,
			}
		} else {
			return volumeOutOfReach(all, pv)
		}
	}
	return untainted(left, pod, limits)
}

func required(pv *corev1.PersistentVolume) *corev1.NodeSelector {
	return cmp.Or(pv.Spec.NodeAffinity, &corev1.VolumeNodeAffinity{}).Required
}

// volumeMatch rules most nodes out by one label, since the full match is too slow
// to try each of thousands of local volumes on each of thousands of nodes.
func volumeMatch(pv *corev1.PersistentVolume) func(*corev1.Node) (bool, error) {
	terms, match := required(pv).NodeSelectorTerms, nodeaffinity.NewLazyErrorNodeSelector(required(pv)).Match
	if len(terms) != 1 || len(terms[0].MatchExpressions) == 0 || terms[0].MatchExpressions[0].Operator != corev1.NodeSelectorOpIn {
		return match
	}
	first := terms[0].MatchExpressions[0]
	return func(node *corev1.Node) (bool, error) {
		if !slices.Contains(first.Values, node.Labels[first.Key]) {
			return false, nil
		}
		return match(node)
	}
}

// allowed returns the values that a volume's affinity insists on, for the labels whose last part is one of those named.
func allowed(pv *corev1.PersistentVolume, names ...string) (values []string) {
	for _, term := range cmp.Or(required(pv), &corev1.NodeSelector{}).NodeSelectorTerms {
		all := slices.Concat(term.MatchFields, term.MatchExpressions)
		i := slices.IndexFunc(all, func(r corev1.NodeSelectorRequirement) bool {
			return r.Operator == corev1.NodeSelectorOpIn && slices.Contains(names, path.Base(r.Key))
		})
		if i < 0 {
			return nil
		}
		values = append(values, all[i].Values...)
	}
	return values
}

var nodeLabels = []string{"hostname", "node", "nodename", "nodeid", "metadata.name"}

// pinnedTo returns the one node that has a volume's data, or "".
func pinnedTo(pv *corev1.PersistentVolume) string {
	if nodes := allowed(pv, nodeLabels...); len(nodes) == 1 {
		return nodes[0]
	}
	return ""
}

// volumesApart finds two volumes that no node, present or future, can both use.
func volumesApart(volumes []*corev1.PersistentVolume) Misfit {
	for i, a := range volumes {
		for _, b := range volumes[:i] {
			for _, place := range []struct {
				what   string
				labels []string
			}{{"in different zones", []string{"zone", "location"}}, {"on different nodes", nodeLabels}} {
				here, there := allowed(b, place.labels...), allowed(a, place.labels...)
				if len(here) == 0 || len(there) == 0 || slices.ContainsFunc(here, func(value string) bool { return slices.Contains(there, value) }) {
					continue
				}
				return Misfit{
					Cause:    fmt.Sprintf("its volumes are %s, %s and %s, so no node can ever have both", place.what, findings.Few(here), findings.Few(there)),
					Evidence: "the node affinities of its two volumes have nothing in common",
					Remedy: "Copy one volume to the other's place, from a snapshot or a backup, and keep the original until the copy works. " +
						"A class with volumeBindingMode WaitForFirstConsumer keeps a new pod's volumes together.",
					Lasting: true, Anywhere: true,
				}
			}
		}
	}
	return Misfit{}
}

// volumeOutOfReach explains a volume whose affinity matches no node at all.
func volumeOutOfReach(all []*model.Node, pv *corev1.PersistentVolume) Misfit {
	terms, key := describeTerms(required(pv))
	m := Misfit{Lasting: true}
	labelled := slices.ContainsFunc(all, func(node *model.Node) bool { return node.Object.Labels[key] != "" })
	falseZone := catalogue.FalseZoneAmong(key, allowed(pv, "zone"))
	switch node := pinnedTo(pv); {
	case node != "" && !slices.ContainsFunc(all, func(each *model.Node) bool { return each.Name == node }):
		m.Evidence = "its node affinity asks for " + terms
		m.Cause = fmt.Sprintf("its volume is local to node %s, which is no longer in the cluster", node)
		m.Remedy = "If that machine still has the data, join it again under the same name. If it is gone, so is the data: delete the claim and then the pod, " +
			"so that a new, empty volume is made, and restore from a backup or a replica. That gives the old data up for good, so copy or snapshot whatever is left first."
	case !labelled || node != "":
		m.Cause = fmt.Sprintf("its volume can only be used where %s, and no node has that label", terms)
		m.Remedy = "A driver's node plugin sets its own labels, so check that it runs. If the label is an outdated one, give it to the nodes that can reach the volume."
	case falseZone != nil:
		m.Cause = fmt.Sprintf("its volume can only be used where %s, which is most likely %s, so no node can ever match", terms, falseZone.Is)
		m.Remedy = falseZone.Remedy + " A volume's affinity cannot be changed, so then set its reclaim policy to Retain and create the PersistentVolume and its claim again."
	default:
		m.Cause = "its volume can only be used where " + terms + ", and no node is there"
		m.Remedy = "Add a node there. A disk cannot leave its zone: to run elsewhere, restore a snapshot of it there."
	}
	if m.Evidence == "" {
		m.Evidence = valuesOf(all, key)
	}
	return m
}

func names(nodes []*model.Node) (all []string) {
	for _, node := range nodes {
		all = append(all, node.Name)
	}
	return all
}

func matching(nodes []*model.Node, match func(*corev1.Node) (bool, error)) []*model.Node {
	return those(nodes, func(node *model.Node) bool {
		matches, _ := match(node.Object) // a selector that does not parse matches nothing
		return matches
	})
}

func repels(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }

// downTaints mark a node that cannot run a pod. To remove or tolerate one would put the pod on a dead node.
var downTaints = []string{corev1.TaintNodeOutOfService, corev1.TaintNodeUnreachable, corev1.TaintNodeNotReady, "node.cloudprovider.kubernetes.io/shutdown"}

// untainted takes the limits that have left only these nodes, to name them in the cause.
func untainted(nodes []*model.Node, pod *corev1.PodSpec, limits []string) Misfit {
	var left, down []*model.Node
	barred := map[string][]string{}
	for _, node := range nodes {
		taints := node.Object.Spec.Taints
		if node.Object.Spec.Unschedulable {
			taints = append(slices.Clone(taints), corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
		}
		switch taint, found := corev1helpers.FindMatchingUntoleratedTaint(logr.Discard(), taints, pod.Tolerations, repels, true); {
		case !found:
			left = append(left, node)
		case slices.ContainsFunc(taints, func(t corev1.Taint) bool { return slices.Contains(downTaints, t.Key) }):
			down = append(down, node)
		default:
			barred[taint.ToString()] = append(barred[taint.ToString()], node.Name)
		}
	}
	if len(left) > 0 {
		return Misfit{Left: left}
	}
	taints := slices.Sorted(maps.Keys(barred))
	var where []string
	for _, taint := range taints {
		where = append(where, taint+" is on "+findings.Few(barred[taint]))
	}
	m := Misfit{
		Cause:  "every node that it could use has a taint that it does not tolerate (" + findings.Few(taints) + ")",
		Remedy: "Uncordon or untaint one of those nodes, add another like them, or let the pod tolerate the taint.",
	}
	if len(down) > 0 {
		where = append(where, "down: "+findings.Few(names(down)))
		m.Cause = "every node that it could use is down (" + findings.Few(names(down)) + ")"
		if len(taints) > 0 {
			m.Cause += " or has a taint that it does not tolerate (" + findings.Few(taints) + ")"
		}
		m.Remedy = "Bring a node that is down back, or add another like it; only the same node has a local volume's data. Leave its taints alone: they keep pods off a node that cannot run them."
	}
	if m.Evidence = strings.Join(where, "; "); len(limits) > 0 {
		m.Cause = strings.Join(limits, " and ") + ", and " + m.Cause
	}
	return m
}

func describeDemands(pod *corev1.PodSpec) string {
	demands := describeLabels(pod.NodeSelector)
	if affinity := pod.Affinity; affinity != nil && affinity.NodeAffinity != nil && affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		terms, _ := describeTerms(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
		demands = strings.TrimPrefix(demands+" and "+terms, " and ")
	}
	return demands
}

func describeLabels(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, " and ")
}

// describeTerms also returns the last label that the selector names.
func describeTerms(selector *corev1.NodeSelector) (description, key string) {
	var alternatives []string
	for _, term := range selector.NodeSelectorTerms {
		var all []string
		for _, r := range slices.Concat(term.MatchFields, term.MatchExpressions) {
			key = r.Key
			if r.Operator == corev1.NodeSelectorOpIn {
				all = append(all, r.Key+"="+strings.Join(r.Values, "|"))
			} else {
				all = append(all, strings.TrimSpace(fmt.Sprint(r.Key, " ", r.Operator, " ", strings.Join(r.Values, "|"))))
			}
		}
		alternatives = append(alternatives, strings.Join(all, " and "))
	}
	return strings.Join(alternatives, " or "), key
}

func valuesOf(nodes []*model.Node, key string) string {
	values := map[string]bool{}
	for _, node := range nodes {
		if value, has := node.Object.Labels[key]; has {
			values[value] = true
		}
	}
	if len(values) == 0 {
		return fmt.Sprintf("of %s, none has a label %s at all", text.Count(len(nodes), "node"), key)
	}
	return fmt.Sprintf("on %s, the label %s is %s", text.Count(len(nodes), "node"), key, findings.Few(slices.Sorted(maps.Keys(values))))
}
