package whatif

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// spread is a topology spread constraint that says DoNotSchedule.
type spread struct {
	corev1.TopologySpreadConstraint
	*spreadDomains
	pods *population
	// self is 1 if the pod counts towards its own constraint.
	self int
	// countsDead means that a dead node is still a domain, as it is by default. Its
	// count of zero then keeps pods off every node that already has its share.
	countsDead bool
}

// spreadDomains are the nodes that a constraint spreads over, and how many each domain has.
type spreadDomains struct {
	eligible func(node int) bool
	sizes    map[string]int
}

func (t topology) spreadOf(group *state.PodGroup, constraint corev1.TopologySpreadConstraint) spread {
	s := spread{TopologySpreadConstraint: constraint, countsDead: true}
	demands := group.Demands
	if policy := constraint.NodeAffinityPolicy; policy != nil && *policy == corev1.NodeInclusionPolicyIgnore {
		demands.NodeSelector, demands.NodeAffinity = nil, nil
	}
	if policy := constraint.NodeTaintsPolicy; policy != nil && *policy == corev1.NodeInclusionPolicyHonor {
		s.countsDead = corev1helpers.TolerationsTolerateTaint(logr.Discard(), demands.Tolerations, new(wellknown.Taint()), true)
	} else {
		demands.Tolerations = tolerateAll
	}
	s.spreadDomains = t.domainsOf(demands, constraint.TopologyKey)

	own := labels.Set{}
	for _, key := range constraint.MatchLabelKeys {
		if value, has := group.Labels[key]; has {
			own[key] = value
		}
	}
	same, _ := labels.SelectorFromValidatedSet(own).Requirements()
	peers := selection{labels: selector(constraint.LabelSelector).Add(same...), namespaces: []string{group.Namespace}}
	s.pods = &population{key: constraint.TopologyKey, counted: s.eligible}
	if !peers.labels.Empty() {
		s.pods.groups = t.selected(peers)
	}
	if peers.has(group) {
		s.self = 1
	}
	return s
}

// domainsOf leaves out a node that lacks the label of any of the pod's constraints, as the scheduler does.
func (t topology) domainsOf(demands state.Demands, key string) *spreadDomains {
	var keys []string
	for _, constraint := range demands.Spread {
		keys = append(keys, constraint.TopologyKey)
	}
	cacheKey := fmt.Sprint(key, keys, keyOf(specOf(demands)))
	if t.spreads[cacheKey] != nil {
		return t.spreads[cacheKey]
	}
	matching := t.matches.of(specOf(demands))
	d := &spreadDomains{sizes: map[string]int{}, eligible: func(node int) bool {
		return matching.has(node) && !slices.ContainsFunc(keys, func(key string) bool {
			_, labelled := t.domainOf(node, key)
			return !labelled
		})
	}}
	for node := range t.nodes {
		if d.eligible(node) {
			domain, _ := t.domainOf(node, key)
			d.sizes[domain]++
		}
	}
	t.spreads[cacheKey] = d
	return d
}

// fewest is the number of pods in the emptiest domain.
func (p *placement) fewest(s spread, pods census) int {
	domains, dead := len(s.sizes), map[string]int{}
	if !s.countsDead {
		for node := range p.dead {
			if domain, _ := p.domainOf(node, s.TopologyKey); s.eligible(node) {
				if dead[domain]++; dead[domain] == s.sizes[domain] {
					domains--
				}
			}
		}
	}
	occupied, fewest := 0, math.MaxInt32
	for domain, count := range pods.occupied {
		if dead[domain] < s.sizes[domain] {
			occupied, fewest = occupied+1, min(fewest, count)
		}
	}
	if occupied < domains || domains < int(*cmp.Or(s.MinDomains, new(int32(1)))) {
		return 0
	}
	return fewest
}

func (p *placement) spreadFilter(s spread) filter {
	pods := p.count(s.pods)
	most := p.fewest(s, pods) + int(s.MaxSkew)
	return filter{
		reason: report.BlockedBySpread,
		passes: func(node int) bool {
			domain, labelled := p.domainOf(node, s.TopologyKey)
			return labelled && pods.in(domain)+s.self <= most
		},
		explain: func(nodes []int) (summary, remedy string) {
			summary = fmt.Sprintf("Its topology spread over %s, with maxSkew %d, keeps it off %s.", s.TopologyKey, s.MaxSkew, p.few(nodes))
			if s.countsDead {
				return summary + " A dead node still counts as a place to spread to, until its Node is deleted.",
					"Set nodeTaintsPolicy: Honor or whenUnsatisfiable: ScheduleAnyway on the constraint, or add a node."
			}
			return summary, "Raise maxSkew, lower minDomains, set whenUnsatisfiable: ScheduleAnyway, or add a node."
		},
	}
}
