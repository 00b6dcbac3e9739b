package whatif

import (
	"cmp"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// deadFor is how long after the snapshot the rules look at the dead node.
const deadFor = 2 * safety.StoppedSilence

// excerpts cuts from a cluster the part that bears on one node. The rules then see
// what they see in a pass that an event has pointed at that node, at a cost that
// does not grow with the cluster.
type excerpts struct {
	*model.Cluster
	// The inventory has an entry for each spelling of an id, and the model knows only the resolved one.
	machineKeys map[model.MachineRef][]providers.MachineID
	diskKeys    map[model.DiskRef][]providers.DiskID
}

func newExcerpts(c *model.Cluster) excerpts {
	x := excerpts{c, map[model.MachineRef][]providers.MachineID{}, map[model.DiskRef][]providers.DiskID{}}
	for name, cloud := range c.Snapshot.Clouds {
		for key, machine := range cloud.Machines {
			ref := model.MachineRef{Cloud: name, ID: cmp.Or(machine.ID, key)}
			x.machineKeys[ref] = append(x.machineKeys[ref], key)
		}
		for key, disk := range cloud.Disks {
			ref := model.DiskRef{Cloud: name, ID: cmp.Or(disk.ID, key)}
			x.diskKeys[ref] = append(x.diskKeys[ref], key)
		}
	}
	return x
}

// afterDeath is the excerpt once the node's machine has lost power. That is the harder
// death to repair: the machine keeps its disks, and the brake counts it.
// With trustCloud, a cloud that was not read is taken to show that.
func (x excerpts) afterDeath(node *model.Node, trustCloud bool) *state.Snapshot {
	s := x.around(node)
	lastHeartbeat := metav1.NewTime(cmp.Or(x.Snapshot.Time, time.Unix(0, 0)))
	s.Time = lastHeartbeat.Add(deadFor)
	s.Leases = []*coordinationv1.Lease{{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, ManagedFields: []metav1.ManagedFieldsEntry{{Time: &lastHeartbeat}}},
		Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.MicroTime(lastHeartbeat))},
	}}
	ids := node.AllIDs()
	if len(ids) == 0 {
		return s
	}
	// Where the ids disagree, only one of their machines is the node's.
	ref := ids[0]
	if s.Clouds[ref.Cloud] == nil {
		s.Clouds[ref.Cloud] = emptyCloud(state.Cloud{})
	}
	machines := s.Clouds[ref.Cloud].Machines
	if _, read := machines[ref.ID]; !read && trustCloud {
		machines[ref.ID] = providers.Machine{ID: ref.ID, Name: node.Name, State: providers.Stopped}
	}
	for _, key := range x.machineKeys[ref] {
		// Credentials that do not see the machine run would not see it stop.
		if machine := machines[key]; machine.State == providers.Running {
			machine.State, machine.Status = providers.Stopped, ""
			machines[key] = machine
		}
	}
	return s
}

// around shares the objects with the whole snapshot, and has lists and maps of its own.
func (x excerpts) around(node *model.Node) *state.Snapshot {
	s := &state.Snapshot{Focus: map[string]bool{node.Name: true}, Policy: x.Snapshot.Policy, Settings: x.Snapshot.Settings, Clouds: map[string]*state.Cloud{}}
	// That this user may not read the pause says nothing of the installed unmoor.
	s.Settings.Error = ""
	for name, cloud := range x.Snapshot.Clouds {
		s.Clouds[name] = emptyCloud(*cloud)
	}
	for _, each := range append([]*model.Node{node}, x.Sharers(node)...) {
		if slices.Contains(s.Nodes, each.Object) {
			continue
		}
		if s.Nodes = append(s.Nodes, each.Object); each.CSINode != nil {
			s.CSINodes = append(s.CSINodes, each.CSINode)
		}
		for _, ref := range each.Spellings() {
			for _, key := range x.machineKeys[ref] {
				s.Clouds[ref.Cloud].Machines[key] = x.Inventory(ref.Cloud).Machines[key]
			}
		}
	}
	for _, attachment := range node.Attachments {
		s.Attachments = append(s.Attachments, attachment.VolumeAttachment)
	}
	s.Attachments = append(s.Attachments, node.OtherAttachments...)

	storage, pods := map[*model.Storage]bool{}, map[*corev1.Pod]bool{}
	for _, attachment := range s.Attachments {
		storage[x.Storage().ByAttachment[attachment.Name]] = true
	}
	for _, pod := range node.Pods {
		pods[pod.Pod] = true
		for _, each := range x.Storage().ByPod[pod] {
			storage[each] = true
		}
	}
	delete(storage, nil)
	for each := range storage {
		x.addStorage(s, each, pods)
	}
	s.Pods = slices.Collect(maps.Keys(pods))
	return s
}

func (x excerpts) addStorage(s *state.Snapshot, each *model.Storage, pods map[*corev1.Pod]bool) {
	if each.Claim != nil {
		s.Claims = append(s.Claims, each.Claim)
	}
	if each.PV != nil {
		s.Volumes = append(s.Volumes, each.PV)
	}
	if each.Volume != nil {
		ref := each.Volume.Disk
		for _, key := range x.diskKeys[ref] {
			s.Clouds[ref.Cloud].Disks[key] = x.Inventory(ref.Cloud).Disks[key]
		}
	}
	// A mark on a disk's user elsewhere can hold the repair. A shared file system's may be thousands, and cannot.
	for _, pod := range each.Pods {
		if (each.Volume != nil || each.OneNodeOnly()) && wellknown.Skipped(pod) {
			pods[pod.Pod] = true
		}
	}
}

func emptyCloud(like state.Cloud) *state.Cloud {
	like.Inventory = providers.Inventory{Machines: map[providers.MachineID]providers.Machine{}, Disks: map[providers.DiskID]providers.Disk{}}
	return &like
}

// tainted is the excerpt at a later time, with the taint that the rules had planned.
func tainted(s *state.Snapshot, later time.Time) *state.Snapshot {
	next, node := *s, s.Nodes[0].DeepCopy()
	if !wellknown.HasOurTaint(node) {
		taint := wellknown.Taint()
		taint.TimeAdded = &metav1.Time{Time: s.Time}
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
	next.Time, next.Nodes = later, append([]*corev1.Node{node}, s.Nodes[1:]...)
	return &next
}
