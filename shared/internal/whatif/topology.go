package whatif

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	operators "k8s.io/apimachinery/pkg/selection"

	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// topology holds the demands that pods make of each other: affinity, anti-affinity and
// spread. Each counts some pods by domain, which is the nodes with one value of a label.
type topology struct {
	*scheduler
	// byLabel holds the groups that have each label, and under anyLabel all of them.
	byLabel map[label][]*state.PodGroup
	// repellers has each distinct anti-affinity term, under the labels that it looks for.
	repellers map[label][]repeller
	rules     map[*state.PodGroup]*groupRules
	spreads   map[string]*spreadDomains
}

// label indexes groups and terms. Trying each against each would take minutes among thousands of StatefulSets.
type label struct{ key, value string }

var anyLabel label

func labelsOf(group *state.PodGroup) []label {
	all := []label{anyLabel}
	for _, key := range slices.Sorted(maps.Keys(group.Labels)) {
		all = append(all, label{key, group.Labels[key]})
	}
	return all
}

// needs returns labels of which every selected pod has exactly one: the rarest such set.
func (t topology) needs(s selection) []label {
	best, fewest := []label{anyLabel}, len(t.groups)
	requirements, _ := s.labels.Requirements()
	for _, r := range requirements {
		if r.Operator() != operators.In && r.Operator() != operators.Equals {
			continue
		}
		var either []label
		groups := 0
		for _, value := range r.Values().List() {
			either, groups = append(either, label{r.Key(), value}), groups+len(t.byLabel[label{r.Key(), value}])
		}
		if groups < fewest {
			best, fewest = either, groups
		}
	}
	return best
}

// selection is the pods that a term is about.
type selection struct {
	labels labels.Selector
	// namespaces are named outright, and byName may select more.
	namespaces []string
	byName     labels.Selector
}

// population is some groups' pods, counted by domain before any loss.
type population struct {
	key    string
	groups []*state.PodGroup
	// counted, if set, leaves out some nodes.
	counted func(node int) bool
	before  map[string]int
}

type repeller struct {
	selection
	holders *population
}

// groupRules is all that bears on where one group's pods may go.
type groupRules struct {
	repelled  []*population
	attracted []*population
	// first means that the pod matches its own affinity, so that it may start a domain if no other does.
	first   bool
	spreads []spread
}

func newTopology(s *scheduler) topology {
	t := topology{scheduler: s, byLabel: map[label][]*state.PodGroup{}, repellers: map[label][]repeller{}, rules: map[*state.PodGroup]*groupRules{}, spreads: map[string]*spreadDomains{}}
	for _, group := range s.groups {
		for _, each := range labelsOf(group) {
			t.byLabel[each] = append(t.byLabel[each], group)
		}
	}
	distinct := map[string]*population{}
	for _, group := range s.groups {
		for _, term := range group.AntiAffinity {
			key := group.Namespace + " " + term.String()
			if distinct[key] == nil {
				distinct[key] = &population{key: term.TopologyKey}
				repelled := selectionOf(group, term)
				for _, each := range t.needs(repelled) {
					t.repellers[each] = append(t.repellers[each], repeller{repelled, distinct[key]})
				}
			}
			distinct[key].groups = append(distinct[key].groups, group)
		}
	}
	return t
}

// selector matches nothing if it does not parse, which the API server does not allow anyway.
func selector(from *metav1.LabelSelector) labels.Selector {
	if parsed, err := metav1.LabelSelectorAsSelector(from); err == nil {
		return parsed
	}
	return labels.Nothing()
}

// selectsNamespacesByLabel is true of a term that needs more of a namespace than its name.
func selectsNamespacesByLabel(term corev1.PodAffinityTerm) bool {
	requirements, _ := selector(term.NamespaceSelector).Requirements()
	return slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() != corev1.LabelMetadataName })
}

func selectionOf(group *state.PodGroup, term corev1.PodAffinityTerm) selection {
	s := selection{labels: selector(term.LabelSelector), namespaces: term.Namespaces}
	switch {
	case term.NamespaceSelector == nil && len(term.Namespaces) == 0:
		s.namespaces = []string{group.Namespace}
	case term.NamespaceSelector != nil && !selectsNamespacesByLabel(term):
		s.byName = selector(term.NamespaceSelector)
	}
	return s
}

func (s selection) covers(namespace string) bool {
	return slices.Contains(s.namespaces, namespace) || s.byName != nil && s.byName.Matches(labels.Set{corev1.LabelMetadataName: namespace})
}

func (s selection) has(group *state.PodGroup) bool {
	return s.covers(group.Namespace) && s.labels.Matches(labels.Set(group.Labels))
}

// selected returns the groups that are in all of the selections.
func (t topology) selected(all ...selection) (groups []*state.PodGroup) {
	for _, each := range t.needs(all[0]) {
		for _, group := range t.byLabel[each] {
			if !slices.ContainsFunc(all, func(s selection) bool { return !s.has(group) }) {
				groups = append(groups, group)
			}
		}
	}
	return groups
}

func (t topology) rulesOf(group *state.PodGroup) *groupRules {
	if t.rules[group] != nil {
		return t.rules[group]
	}
	r := &groupRules{}
	for _, term := range group.AntiAffinity {
		r.repelled = append(r.repelled, &population{key: term.TopologyKey, groups: t.selected(selectionOf(group, term))})
	}
	for _, each := range labelsOf(group) {
		for _, other := range t.repellers[each] {
			if other.has(group) {
				r.repelled = append(r.repelled, other.holders)
			}
		}
	}
	// The scheduler counts only the pods that match all of the affinity's terms.
	if len(group.Affinity) > 0 && !slices.ContainsFunc(group.Affinity, selectsNamespacesByLabel) {
		var all []selection
		for _, term := range group.Affinity {
			all = append(all, selectionOf(group, term))
		}
		partners := t.selected(all...)
		r.first = slices.Contains(partners, group)
		for _, term := range group.Affinity {
			r.attracted = append(r.attracted, &population{key: term.TopologyKey, groups: partners})
		}
	}
	for _, constraint := range group.Spread {
		r.spreads = append(r.spreads, t.spreadOf(group, constraint))
	}
	t.rules[group] = r
	return r
}

func (s *scheduler) domainOf(node int, key string) (string, bool) {
	domain, labelled := s.nodes[node].Object.Labels[key]
	return domain, labelled
}

// census is a population as it stands now.
type census struct{ before, change map[string]int }

func (c census) in(domain string) int { return c.before[domain] + c.change[domain] }

// occupied yields each domain that has pods, with their number.
func (c census) occupied(yield func(string, int) bool) {
	for domain := range c.before {
		if pods := c.in(domain); pods > 0 && !yield(domain, pods) {
			return
		}
	}
	for domain, pods := range c.change {
		if c.before[domain] == 0 && pods > 0 && !yield(domain, pods) {
			return
		}
	}
}

func (c census) empty() bool {
	for range c.occupied {
		return false
	}
	return true
}

func (p *placement) count(of *population) census {
	add := func(into map[string]int, node, pods int) {
		if domain, labelled := p.domainOf(node, of.key); labelled && (of.counted == nil || of.counted(node)) {
			into[domain] += pods
		}
	}
	if of.before == nil {
		of.before = map[string]int{}
		for _, group := range of.groups {
			for name, pods := range group.Nodes {
				if node, registered := p.number[name]; registered {
					add(of.before, node, pods)
				}
			}
		}
	}
	c := census{of.before, map[string]int{}}
	for _, group := range of.groups {
		for node, pods := range p.moves[group] {
			add(c.change, node, pods)
		}
	}
	return c
}

func (p *placement) topologyFilters(pod *displaced) (filters []filter) {
	r := p.topology.rulesOf(pod.group)
	for _, each := range r.repelled {
		pods := p.count(each)
		filters = append(filters, filter{
			reason: report.BlockedByAntiAffinity,
			passes: func(node int) bool {
				domain, labelled := p.domainOf(node, each.key)
				return !labelled || pods.in(domain) <= 0
			},
			explain: func(nodes []int) (summary, remedy string) {
				return fmt.Sprintf("A required pod anti-affinity over %s, its own or another pod's, keeps it off %s.", each.key, p.few(nodes)),
					"Have one more node or zone than there are replicas, or make the anti-affinity a preference."
			},
		})
	}
	for _, each := range r.attracted {
		pods := p.count(each)
		anywhere := r.first && pods.empty()
		filters = append(filters, filter{
			reason: report.BlockedByPodAffinity,
			passes: func(node int) bool {
				domain, labelled := p.domainOf(node, each.key)
				return labelled && (anywhere || pods.in(domain) > 0)
			},
			explain: func(nodes []int) (summary, remedy string) {
				return fmt.Sprintf("Its required pod affinity over %s finds no matching pod for %s, unless one moves there first.", each.key, p.few(nodes)),
					"Run the pods that it needs in more than one place, or make the affinity a preference."
			},
		})
	}
	for _, each := range r.spreads {
		filters = append(filters, p.spreadFilter(each))
	}
	return filters
}

// followsUnplaced reports whether the pod's affinity is for pods without volumes that
// have died with it. Where those go is not worked out.
func (p *placement) followsUnplaced(pod *displaced) bool {
	return slices.ContainsFunc(p.topology.rulesOf(pod.group).attracted, func(partners *population) bool {
		return slices.ContainsFunc(partners.groups, func(group *state.PodGroup) bool { return len(group.Names) == 0 && p.moves[group] != nil })
	})
}
