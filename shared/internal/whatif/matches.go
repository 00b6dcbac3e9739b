package whatif

import (
	"fmt"
	"maps"
	"math/big"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/internal/diagnose"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// nodeSet has a bit for each of the scheduler's nodes.
type nodeSet struct{ bits *big.Int }

func (s nodeSet) has(node int) bool { return s.bits.Bit(node) == 1 }

// matches says which nodes a selector, an affinity and the taints allow. No loss changes
// that, and replicas and the volumes of one zone ask the same, so each is worked out once.
type matches struct {
	*scheduler
	known   map[string]nodeSet
	byLabel map[label][]*model.Node
}

func newMatches(s *scheduler) matches {
	m := matches{s, map[string]nodeSet{}, map[label][]*model.Node{}}
	for _, node := range s.nodes {
		for key, value := range node.Object.Labels {
			m.byLabel[label{key, value}] = append(m.byLabel[label{key, value}], node)
		}
	}
	return m
}

// rarest returns the label of a nodeSelector that the fewest nodes have, and those nodes.
func (m matches) rarest(selector map[string]string) (rarest label, nodes []*model.Node) {
	nodes = m.nodes
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		if each := (label{key, selector[key]}); len(m.byLabel[each]) < len(nodes) {
			rarest, nodes = each, m.byLabel[each]
		}
	}
	return rarest, nodes
}

var tolerateAll = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}

func specOf(d state.Demands) *corev1.PodSpec {
	spec := &corev1.PodSpec{NodeSelector: d.NodeSelector, Tolerations: d.Tolerations}
	if d.NodeAffinity != nil {
		spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: d.NodeAffinity}}
	}
	return spec
}

// keyOf is the same for demands that match the same nodes.
func keyOf(spec *corev1.PodSpec, volumes ...*corev1.PersistentVolume) string {
	data, _ := spec.Marshal() // plain data cannot fail
	for _, pv := range volumes {
		affinity, _ := pv.Spec.NodeAffinity.Marshal()
		data = fmt.Appendf(data, "|%d|%s", len(affinity), affinity)
	}
	return string(data)
}

func (m matches) of(spec *corev1.PodSpec, volumes ...*corev1.PersistentVolume) nodeSet {
	key := keyOf(spec, volumes...)
	if _, known := m.known[key]; !known {
		bits := new(big.Int)
		_, candidates := m.rarest(spec.NodeSelector)
		for _, node := range diagnose.Fit(candidates, spec, volumes).Left {
			bits.SetBit(bits, m.number[node.Name], 1)
		}
		m.known[key] = nodeSet{bits}
	}
	return m.known[key]
}

func (m matches) allowedFor(pod *displaced) nodeSet {
	bits := m.of(specOf(pod.group.Demands)).bits
	for _, pv := range pod.boundVolumes() {
		bits = new(big.Int).And(bits, m.of(&corev1.PodSpec{Tolerations: tolerateAll}, pv).bits)
	}
	return nodeSet{bits}
}

// boundVolumes are those that tie the replacement to some nodes. An ephemeral volume is made anew.
func (d *displaced) boundVolumes() (volumes []*corev1.PersistentVolume) {
	for _, s := range d.storage {
		ephemeral := slices.ContainsFunc(d.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil && s.ClaimName.Name == d.Name+"-"+v.Name })
		if s.PV != nil && s.PV.Spec.NodeAffinity != nil && !ephemeral {
			volumes = append(volumes, s.PV)
		}
	}
	return volumes
}

type misfit struct{ summary, remedy string }

// misfitOf names the demand that leaves the pod no living node.
func (p *placement) misfitOf(pod *displaced) misfit {
	spec, volumes := specOf(pod.group.Demands), pod.boundVolumes()
	alive := func(node *model.Node) bool { return !p.dead[p.number[node.Name]] }
	if lost, nodes := p.matches.rarest(spec.NodeSelector); lost != anyLabel && !slices.ContainsFunc(nodes, alive) {
		return misfit{
			fmt.Sprintf("Its nodeSelector asks for %s=%s, and without %s no node has that label.", lost.key, lost.value, p.loss),
			"Select by a label that nodes elsewhere have too, or make it a preferred node affinity.",
		}
	}
	key := keyOf(spec, volumes...)
	if known, is := p.misfits[key]; is {
		return known
	}
	survivors := make([]*model.Node, 0, len(p.scheduler.nodes))
	for i, node := range p.scheduler.nodes {
		if !p.dead[i] {
			survivors = append(survivors, node)
		}
	}
	m := misfit{"No other node is left.", "Add a node."}
	if fit := diagnose.Fit(survivors, spec, volumes); fit.Cause != "" {
		m = misfit{fmt.Sprintf("Without %s, %s.", p.loss, fit.Cause), fit.Remedy}
	} else if len(fit.Left) > 0 {
		m = misfit{fmt.Sprintf("Without %s, no node that it could use is Ready: %s.", p.loss, fewNames(fit.Left)), "Bring one of those back, or add another like them."}
	}
	p.misfits[key] = m
	return m
}
