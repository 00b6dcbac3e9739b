package whatif

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// room is what each node has free before any loss: resources, host ports and attachment slots.
type room struct {
	*scheduler
	allocatable    map[string]state.Resources
	lowestPriority int32
	free           map[resourceAt][]int64
	slots          map[string][]int
}

// resourceAt is a resource as a pod sees it that can evict all below that priority.
type resourceAt struct {
	name     corev1.ResourceName
	priority int32
}

const (
	evictsNone = math.MinInt32
	// unlimited leaves room to subtract from.
	unlimited = math.MaxInt32
	noPlugin  = math.MinInt32
)

func newRoom(s *scheduler, allocatable map[string]state.Resources) room {
	r := room{scheduler: s, allocatable: allocatable, lowestPriority: math.MaxInt32, free: map[resourceAt][]int64{}, slots: map[string][]int{}}
	for _, group := range s.groups {
		r.lowestPriority = min(r.lowestPriority, group.Priority)
	}
	return r
}

func (r room) mayPreempt(group *state.PodGroup) bool {
	return !group.NeverPreempts && group.Priority > r.lowestPriority
}

func isPort(name corev1.ResourceName) bool { return strings.HasPrefix(string(name), state.HostPort) }

func (r room) freeOf(at resourceAt) []int64 {
	if free, known := r.free[at]; known {
		return free
	}
	free := make([]int64, len(r.nodes))
	for i, node := range r.nodes {
		switch allocatable, known := r.allocatable[node.Name]; {
		case isPort(at.name):
			free[i] = 1
		case known:
			free[i] = allocatable[at.name]
		default:
			free[i] = math.MaxInt64
		}
	}
	for _, group := range r.groups {
		if request := group.Requests[at.name]; request != 0 && group.Priority >= at.priority {
			for name, pods := range group.Nodes {
				if i, registered := r.number[name]; registered {
					free[i] -= request * int64(pods)
				}
			}
		}
	}
	r.free[at] = free
	return free
}

// arrived is how much of a resource the displaced pods have taken on a node.
func (p *placement) arrived(node int, name corev1.ResourceName) (sum int64) {
	for _, pod := range p.arrivals[node] {
		sum += pod.group.Requests[name]
	}
	return sum
}

func (p *placement) shareFree(node int, name corev1.ResourceName) float64 {
	free := p.room.freeOf(resourceAt{name, evictsNone})[node] - p.arrived(node, name)
	return float64(free) / float64(max(p.room.allocatable[p.scheduler.nodes[node].Name][name], free, 1))
}

func (p *placement) resourceFilters(pod *displaced, preempting bool) (filters []filter) {
	for _, name := range slices.Sorted(maps.Keys(pod.group.Requests)) {
		at, request := resourceAt{name, evictsNone}, pod.group.Requests[name]
		if preempting {
			at.priority = pod.group.Priority
		}
		free := p.room.freeOf(at)
		filters = append(filters, filter{
			reason: report.BlockedByCapacity,
			passes: func(node int) bool { return free[node] >= request && free[node]-p.arrived(node, name) >= request },
			explain: func(nodes []int) (summary, remedy string) {
				rivals := p.rivals(nodes, func(node int) bool { return free[node] >= request })
				return fmt.Sprintf("It needs %s, which would not be free on %s.%s", amount(name, request), p.few(nodes), rivals),
					"Keep that much free on a node that it may use, add such a node, or give it a PriorityClass that lets it evict other pods."
			},
		})
	}
	return filters
}

func amount(name corev1.ResourceName, count int64) string {
	switch {
	case isPort(name):
		return string(name)
	case name == corev1.ResourcePods:
		return "room for one more pod"
	case name == corev1.ResourceCPU:
		return resource.NewMilliQuantity(count, resource.DecimalSI).String() + " CPU"
	}
	return fmt.Sprintf("%s of %s", resource.NewQuantity(count, resource.BinarySI), name)
}

// rivals names the displaced pods that have taken the room on a node where this one alone would fit.
func (p *placement) rivals(nodes []int, fitsAlone func(node int) bool) string {
	i := slices.IndexFunc(nodes, fitsAlone)
	if i < 0 {
		return ""
	}
	var names []string
	for _, pod := range p.arrivals[nodes[i]] {
		names = append(names, findings.PodName(pod.Pod))
	}
	return fmt.Sprintf(" It would fit alone, but not beside %s: which of them stays down depends on their order.", findings.Few(names))
}

// volumesByDriver are the pod's volumes that count against a driver's limit.
func volumesByDriver(c *model.Cluster, storage []*model.Storage) map[string][]*model.Storage {
	volumes := map[string][]*model.Storage{}
	for _, s := range storage {
		if driver := driverOf(c, s); driver != "" {
			volumes[driver] = append(volumes[driver], s)
		}
	}
	return volumes
}

func driverOf(c *model.Cluster, s *model.Storage) string {
	switch {
	case s.PV != nil:
		return state.DriverOf(s.PV)
	case len(s.Attachments) > 0:
		return s.Attachments[0].Spec.Attacher
	case s.Volume != nil:
		return c.Provider(s.Volume.Disk.Cloud).Traits().Drivers[0]
	}
	return ""
}

// volumesOn are those that the scheduler counts on a node: its pods', and any others that are still attached.
func (r room) volumesOn(node *model.Node) map[*model.Storage]bool {
	volumes := map[*model.Storage]bool{}
	for _, pod := range node.Pods {
		for _, s := range r.Storage().ByPod[pod] {
			volumes[s] = volumes[s] || !state.Finished(pod.Pod)
		}
	}
	for _, attachment := range node.Attachments {
		volumes[r.Storage().ByAttachment[attachment.Name]] = true
	}
	for _, attachment := range node.OtherAttachments {
		volumes[r.Storage().ByAttachment[attachment.Name]] = true
	}
	maps.DeleteFunc(volumes, func(s *model.Storage, counted bool) bool { return s == nil || !counted })
	return volumes
}

// slotsOf is how many more of a driver's volumes each node takes.
func (r room) slotsOf(driver string) []int {
	if slots, known := r.slots[driver]; known {
		return slots
	}
	slots := make([]int, len(r.nodes))
	for i, node := range r.nodes {
		if slots[i] = advertised(node, driver); slots[i] == unlimited || slots[i] == noPlugin {
			continue
		}
		for s := range r.volumesOn(node) {
			if driverOf(r.Cluster, s) == driver {
				slots[i] = max(slots[i]-1, 0)
			}
		}
	}
	r.slots[driver] = slots
	return slots
}

func advertised(node *model.Node, driver string) int {
	if node.CSINode == nil {
		return unlimited
	}
	for _, each := range node.CSINode.Spec.Drivers {
		switch {
		case each.Name != driver:
		case each.Allocatable == nil || each.Allocatable.Count == nil:
			return unlimited
		default:
			return int(*each.Allocatable.Count)
		}
	}
	return noPlugin
}

func (p *placement) slotFilters(pod *displaced) (filters []filter) {
	byDriver := volumesByDriver(p.Cluster, pod.storage)
	for _, driver := range slices.Sorted(maps.Keys(byDriver)) {
		slots, volumes := p.room.slotsOf(driver), byDriver[driver]
		// Where the pod runs now without the plugin, the volume is not really that driver's.
		if advertised(pod.Node, driver) == noPlugin {
			continue
		}
		filters = append(filters, filter{
			reason: report.BlockedByPlacement,
			passes: func(node int) bool { return slots[node] != noPlugin },
			explain: func(nodes []int) (summary, remedy string) {
				return fmt.Sprintf("Driver %s is not registered on %s.", driver, p.few(nodes)), "Let the driver's node plugin run there."
			},
		}, filter{
			reason: report.BlockedBySlots,
			passes: func(node int) bool {
				return slots[node] == unlimited || p.slotsNeeded(node, driver, volumes) <= slots[node]
			},
			explain: func(nodes []int) (summary, remedy string) {
				rivals := p.rivals(nodes, func(node int) bool { return len(volumes) <= slots[node] })
				return fmt.Sprintf("Too few attachment slots of driver %s would be free on %s.%s", driver, p.few(nodes), rivals),
					"Add a node that it may use, or keep fewer volumes on each."
			},
		})
	}
	return filters
}

// slotsNeeded counts these volumes and those of earlier arrivals, but none that the node has already.
func (p *placement) slotsNeeded(node int, driver string, volumes []*model.Storage) int {
	if len(p.arrivals[node]) == 0 && !slices.ContainsFunc(volumes, shared) {
		return len(volumes)
	}
	needed := slices.Clone(volumes)
	for _, pod := range p.arrivals[node] {
		for _, s := range pod.storage {
			if driverOf(p.Cluster, s) == driver && !slices.Contains(needed, s) {
				needed = append(needed, s)
			}
		}
	}
	if slices.ContainsFunc(needed, shared) {
		there := p.room.volumesOn(p.scheduler.nodes[node])
		needed = slices.DeleteFunc(needed, func(s *model.Storage) bool { return there[s] })
	}
	return len(needed)
}

func shared(s *model.Storage) bool { return len(s.Pods) > 1 }
