package decide

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/unmoor/unmoor/internal/text"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

var (
	blamesStorage = regexp.MustCompile(`(?i)persistent ?volume|free storage`)
	// The scheduler goes on about evicting other pods, which is seldom the point.
	afterthoughts = regexp.MustCompile(` (no new claims to deallocate|preemption:).*`)
)

// misfit is why no node is left for a pod, or else the nodes that are.
type misfit struct {
	// cause completes "fits no node:", and is empty if nodes are left.
	cause, evidence, remedy string
	// lasting means that no drain's or restart's end will change it.
	lasting bool
	left    []*model.Node
}

// unschedulable reports whether the pod fits no node for a reason other than its storage's failure.
// A pod that another finding names gets this one too only if it would still fit nowhere.
func (d *decider) unschedulable(pod *model.Pod, named bool) bool {
	says := schedulerSays(pod)
	if says == "" {
		return false
	}
	m := d.misfitOf(pod)
	// Among some of the nodes, a misfit is only a hint.
	if seen := len(d.Snapshot.Nodes); d.Snapshot.Partial["Node"] && !strings.HasPrefix(says, fmt.Sprintf("0/%d ", seen)) && m.cause != "" {
		m = misfit{evidence: fmt.Sprintf("going by the %s seen here, %s", text.Count(seen, "node"), m.cause)}
	}
	if named && !m.lasting || m.cause == "" && blamesStorage.MatchString(says) {
		return false
	}
	severity := onceSettled(d.Age(pod.WaitingSince()), report.Critical)
	if severity == report.Info && (m.lasting || d.Snapshot.FromFiles) {
		severity = report.Warning
	}
	var f *finding
	if m.cause == "" && strings.Contains(says, "max volume count") {
		f = d.allSlotsTaken(pod, m.left, severity)
	} else {
		f = d.fitsNowhere(pod, m, severity)
	}
	if f.aboutStorage(d.Storage().ByPod[pod]...); f.Since.IsZero() {
		f.Since = pod.WaitingSince()
	}
	return true
}

func (d *decider) fitsNowhere(pod *model.Pod, m misfit, severity report.Severity) *finding {
	says, cause := schedulerSays(pod), m.cause
	if cause == "" {
		cause = says
	}
	f, first := d.sharedFinding(report.PodUnschedulable, cause, severity, podObject(pod))
	if !first {
		return f
	}
	f.says("Pod %s fits no node: %s.", podName(pod), m.cause)
	f.Remedy = m.remedy
	if f.shows(m.evidence); m.cause == "" {
		f.says("Pod %s fits no node, so its volumes wait.", podName(pod))
		f.Remedy = "Add a node that meets what the scheduler asks for, or ask for less."
		if selector := pod.Spec.NodeSelector; len(selector) > 0 {
			f.shows("its nodeSelector asks for " + describeLabels(selector))
		}
	}
	f.shows("the scheduler says: " + afterthoughts.ReplaceAllString(says, ""))
	for _, s := range d.Storage().ByPod[pod] {
		if s.Unbound() && !blamesStorage.MatchString(says) {
			f.shows(fmt.Sprintf("storage is not at fault: claim %s gets its volume once the pod has a node", s.ClaimName.Name))
		}
	}
	return f
}

func (d *decider) registered() []*model.Node {
	return slices.DeleteFunc(slices.Clone(d.Nodes), func(node *model.Node) bool { return node.Object == nil })
}

// misfitOf works each set of demands out once, since replicas share theirs.
func (d *decider) misfitOf(pod *model.Pod) misfit {
	var volumes []*corev1.NodeSelector
	for _, s := range d.Storage().ByPod[pod] {
		if s.PV != nil && s.PV.Spec.NodeAffinity != nil && s.PV.Spec.NodeAffinity.Required != nil {
			volumes = append(volumes, s.PV.Spec.NodeAffinity.Required)
		}
	}
	demands := corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector, Affinity: pod.Spec.Affinity, Tolerations: pod.Spec.Tolerations}
	key := demands.String() + fmt.Sprint(volumes)
	if _, known := d.misfits[key]; !known {
		d.misfits[key] = narrow(d.registered(), pod.Pod, volumes)
	}
	return d.misfits[key]
}

func matching(nodes []*model.Node, match func(*corev1.Node) (bool, error)) []*model.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node *model.Node) bool {
		matches, _ := match(node.Object) // a selector that does not parse matches nothing
		return !matches
	})
}

// narrow applies the pod's demands in turn, and names the one that leaves no node.
func narrow(all []*model.Node, pod *corev1.Pod, volumes []*corev1.NodeSelector) misfit {
	if len(all) == 0 {
		return misfit{}
	}
	for _, key := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		label := map[string]string{key: pod.Spec.NodeSelector[key]}
		if len(matching(all, nodeaffinity.NewRequiredNodeAffinity(label, nil).Match)) == 0 {
			return misfit{
				cause: fmt.Sprintf("its nodeSelector asks for the label %s, which no node has", describeLabels(label)), evidence: valuesOf(all, key),
				remedy: "Correct the nodeSelector in the pod's template, or give a node that label.", lasting: true,
			}
		}
	}
	left := matching(all, nodeaffinity.GetRequiredNodeAffinity(pod).Match)
	if len(left) == 0 {
		demands := describeLabels(pod.Spec.NodeSelector)
		if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil && affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
			terms, _ := describeTerms(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
			demands = strings.TrimPrefix(demands+" and "+terms, " and ")
		}
		return misfit{cause: "it asks for " + demands + ", and no node has all of that", remedy: "Correct the pod's nodeSelector or node affinity, or add such a node.", lasting: true}
	}
	for _, required := range volumes {
		before := left
		if left = matching(left, nodeaffinity.NewLazyErrorNodeSelector(required).Match); len(left) == 0 {
			terms, key := describeTerms(required)
			return misfit{
				cause: "its volume can only be used where " + terms + ", and no node that the pod may use is there", evidence: valuesOf(before, key),
				remedy: "Add a node there. A disk cannot leave its zone: to run elsewhere, restore a snapshot of it there.", lasting: true,
			}
		}
	}
	return untainted(left, pod)
}

func untainted(nodes []*model.Node, pod *corev1.Pod) misfit {
	var left []*model.Node
	barred := map[string][]string{}
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	for _, node := range nodes {
		taints := node.Object.Spec.Taints
		if node.Object.Spec.Unschedulable {
			taints = append(slices.Clone(taints), corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
		}
		if taint, found := corev1helpers.FindMatchingUntoleratedTaint(logr.Discard(), taints, pod.Spec.Tolerations, repels, true); found {
			barred[taint.ToString()] = append(barred[taint.ToString()], node.Name)
		} else {
			left = append(left, node)
		}
	}
	if len(left) > 0 {
		return misfit{left: left}
	}
	taints := slices.Sorted(maps.Keys(barred))
	var where []string
	for _, taint := range taints {
		where = append(where, taint+" is on "+few(barred[taint]))
	}
	return misfit{
		cause: "every node that it could use has a taint that it does not tolerate (" + few(taints) + ")", evidence: strings.Join(where, "; "),
		remedy: "Uncordon, repair or untaint one of those nodes, add another like them, or let the pod tolerate the taint.",
	}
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
	return fmt.Sprintf("on %s, the label %s is %s", text.Count(len(nodes), "node"), key, few(slices.Sorted(maps.Keys(values))))
}
