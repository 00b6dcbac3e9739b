package whatif

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// scheduler applies the hard filters of Kubernetes' scheduler to the cluster as it is.
// Nodes go by their place in nodes, which makes 5,000 of them quick to try.
type scheduler struct {
	*model.Cluster
	nodes  []*model.Node
	number map[string]int
	ready  []bool

	groups   []*state.PodGroup
	byPod    map[types.NamespacedName]*state.PodGroup
	groupsOn map[string][]*state.PodGroup
	// pinnedSets are the StatefulSets whose template has a nodeName.
	pinnedSets map[types.NamespacedName]bool

	matches  matches
	room     room
	topology topology
}

// unknownDemands stands in for a pod's where the snapshot lacks them. It rules out no node.
var unknownDemands = &state.PodGroup{Demands: state.Demands{Tolerations: tolerateAll}}

func newScheduler(c *model.Cluster, nodes []*model.Node) *scheduler {
	s := &scheduler{
		Cluster: c, nodes: nodes, number: map[string]int{},
		byPod: map[types.NamespacedName]*state.PodGroup{}, groupsOn: map[string][]*state.PodGroup{}, pinnedSets: map[types.NamespacedName]bool{},
	}
	for i, node := range nodes {
		s.number[node.Name], s.ready = i, append(s.ready, c.Ready(node))
	}
	scheduling := cmp.Or(c.Snapshot.Scheduling, &state.Scheduling{})
	for i := range scheduling.Groups {
		group := &scheduling.Groups[i]
		s.groups = append(s.groups, group)
		for _, name := range group.Names {
			s.byPod[types.NamespacedName{Namespace: group.Namespace, Name: name}] = group
		}
		for node := range group.Nodes {
			s.groupsOn[node] = append(s.groupsOn[node], group)
		}
	}
	for _, set := range c.Snapshot.StatefulSets {
		s.pinnedSets[types.NamespacedName{Namespace: set.Namespace, Name: set.Name}] = set.Spec.Template.Spec.NodeName != ""
	}
	s.matches, s.room, s.topology = newMatches(s), newRoom(s, scheduling.Allocatable), newTopology(s)
	return s
}

func (s *scheduler) groupOf(pod *model.Pod) *state.PodGroup {
	return cmp.Or(s.byPod[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}], unknownDemands)
}

func (s *scheduler) pinned(pod *displaced) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && (pod.group.Pinned || owner.Kind == "StatefulSet" && s.pinnedSets[types.NamespacedName{Namespace: pod.Namespace, Name: owner.Name}])
}

// placement is the cluster after a loss, as the displaced pods are placed one by one.
type placement struct {
	*scheduler
	loss
	dead map[int]bool
	// moves holds, for each group, the pods that have left a node (negative) or come to one.
	moves map[*state.PodGroup]map[int]int
	// arrivals holds the pods that have been placed on each node.
	arrivals map[int][]*displaced
	// next is where the search for a node goes on, so that not all pods try the same ones.
	next    int
	misfits map[string]misfit
}

// A filter rules nodes out for one pod.
type filter struct {
	reason report.BlockerReason
	passes func(node int) bool
	// explain is given the nodes that it has ruled out.
	explain func(nodes []int) (summary, remedy string)
}

// place finds a node for each pod's replacement, and counts it there for those that follow.
func (s *scheduler) place(l loss, pods []*displaced) {
	p := &placement{scheduler: s, loss: l, dead: map[int]bool{}, moves: map[*state.PodGroup]map[int]int{}, arrivals: map[int][]*displaced{}, misfits: map[string]misfit{}}
	for _, node := range l.nodes {
		p.dead[s.number[node.Name]] = true
		for _, group := range s.groupsOn[node.Name] {
			p.move(group, s.number[node.Name], -group.Nodes[node.Name])
		}
	}
	var queue []*displaced
	for _, pod := range pods {
		switch {
		case pod.stays:
			p.move(pod.group, s.number[pod.Node.Name], +1)
		case s.pinned(pod):
			pod.down(report.BlockedByPlacement, "Its owner creates it with a nodeName, so its replacement would go to the dead node too.", "Take nodeName out of the template. A preferred node affinity keeps the pod there while the node lives.")
		default:
			queue = append(queue, pod)
		}
	}
	// A pod that is down anyway is tried last, so that it takes no room from one that would come.
	isDown := func(pod *displaced) int { return slices.Index(bestToWorst, pod.prospect) / (len(bestToWorst) - 1) }
	slices.SortStableFunc(queue, func(a, b *displaced) int {
		return cmp.Or(isDown(a)-isDown(b), cmp.Compare(b.group.Priority, a.group.Priority))
	})
	// A pod with an affinity may fit only once another has been placed.
	queue = slices.DeleteFunc(queue, func(pod *displaced) bool { return len(pod.group.Affinity) == 0 && p.schedule(pod, true) })
	for before := 0; before != len(queue); {
		before = len(queue)
		queue = slices.DeleteFunc(queue, func(pod *displaced) bool { return p.schedule(pod, false) })
	}
	for _, pod := range queue {
		p.schedule(pod, true)
	}
}

func (p *placement) move(group *state.PodGroup, node, pods int) {
	if p.moves[group] == nil {
		p.moves[group] = map[int]int{}
	}
	p.moves[group][node] += pods
}

// schedule reports whether the pod is dealt with: placed or, if this is its last try, explained.
func (p *placement) schedule(pod *displaced, lastTry bool) bool {
	allowed := p.matches.allowedFor(pod)
	others := slices.Concat(p.slotFilters(pod), p.topologyFilters(pod))
	chosen, ruledOut, filters := -1, [][]int(nil), []filter(nil)
	for _, preempting := range []bool{false, true} {
		if chosen < 0 && (!preempting || p.room.mayPreempt(pod.group)) {
			// The cheapest come first, since in a full cluster every pod tries every node.
			filters = slices.Concat(p.resourceFilters(pod, preempting), others)
			chosen, ruledOut = p.search(pod, allowed, filters)
		}
	}
	switch {
	case chosen >= 0:
		p.move(pod.group, chosen, +1)
		p.arrivals[chosen] = append(p.arrivals[chosen], pod)
		p.admitDoubts(pod)
	case !lastTry:
		return false
	case !slices.ContainsFunc(ruledOut, func(nodes []int) bool { return len(nodes) > 0 }):
		m := p.misfitOf(pod)
		pod.down(report.BlockedByPlacement, m.summary, m.remedy)
	default:
		for i, f := range filters {
			if len(ruledOut[i]) == 0 {
				continue
			}
			prospect := report.ProspectDown
			if f.reason == report.BlockedByPodAffinity && p.followsUnplaced(pod) {
				prospect = report.ProspectUnknown
			}
			summary, remedy := f.explain(ruledOut[i])
			pod.block(prospect, f.reason, summary, remedy)
		}
	}
	return true
}

// enoughChoices ends a search early, as the scheduler's does in a large cluster.
const enoughChoices = 50

// search returns the emptiest node that passes, or -1 and the nodes that each filter ruled out.
func (p *placement) search(pod *displaced, allowed nodeSet, filters []filter) (chosen int, ruledOut [][]int) {
	chosen, ruledOut, pod.choices = -1, make([][]int, len(filters)), 0
	best, count := 0.0, len(p.scheduler.nodes)
	for tried := 0; tried < count && pod.choices < enoughChoices; tried++ {
		node := p.next
		p.next = (p.next + 1) % count
		if !allowed.has(node) || !p.ready[node] || p.dead[node] {
			continue
		}
		if failed := slices.IndexFunc(filters, func(f filter) bool { return !f.passes(node) }); failed >= 0 {
			ruledOut[failed] = append(ruledOut[failed], node)
			continue
		}
		pod.choices++
		if free := p.shareFree(node, corev1.ResourceCPU) + p.shareFree(node, corev1.ResourceMemory); chosen < 0 || free > best {
			chosen, best = node, free
		}
	}
	return chosen, ruledOut
}

// admitDoubts keeps a pod from counting as back where some of its demands could not be tried.
func (p *placement) admitDoubts(pod *displaced) {
	if pod.group == unknownDemands {
		pod.block(report.ProspectUnknown, report.NotJudged, "unmoor would move it, but the snapshot does not say what it asks of a node.", "Save a new snapshot with this release.")
	}
	if slices.ContainsFunc(slices.Concat(pod.group.Affinity, pod.group.AntiAffinity), selectsNamespacesByLabel) {
		pod.block(report.ProspectUnknown, report.NotJudged, "Its pod affinity or anti-affinity selects namespaces by their labels, which unmoor does not read.", "Check that term by hand, or list the namespaces by name.")
	}
}

// few names the first nodes, and counts the rest.
func (p *placement) few(nodes []int) string {
	const most = 3
	var first []string
	for _, node := range nodes[:min(len(nodes), most)] {
		first = append(first, p.scheduler.nodes[node].Name)
	}
	if slices.Sort(first); len(nodes) > most {
		return fmt.Sprintf("%s and %d more", findings.Few(first), len(nodes)-most)
	}
	return findings.Few(first)
}
