// Package model links a snapshot's objects to each other and to the cloud's,
// and says which nodes are dead. It does no I/O.
package model

import (
	"cmp"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// Cluster is a snapshot with its references resolved. Its lists are sorted by name.
type Cluster struct {
	Catalog
	Snapshot *state.Snapshot
	Nodes    []*Node
	// Volumes are those of known clouds.
	Volumes []*Volume
	Pods    []*Pod
	// Fences are the stored ones, unless FencesErr says why they cannot be read.
	Fences    state.Fences
	FencesErr error

	nodes map[string]*Node
	// registeredOn holds the registered nodes whose own ids name a machine.
	registeredOn map[MachineRef][]*Node
	// recorded holds every machine that a Kubernetes object names.
	recorded      map[MachineRef]bool
	attachmentsOf map[DiskRef][]*Attachment

	storage *StorageIndex
}

// Node is a name that a Node has or had.
type Node struct {
	Name string
	// Object is nil when the Node is deleted, or missing from a partial snapshot.
	Object  *corev1.Node
	Deleted bool
	// Placeholder is unmoor's stand-in for the deleted Node, if one exists.
	Placeholder *corev1.Node
	Lease       *coordinationv1.Lease
	CSINode     *storagev1.CSINode
	// Fence is the record of the node's latest fence, if any.
	Fence *state.Fence
	// Heartbeat is as safety.Heartbeat gives it.
	Heartbeat time.Time

	ProviderID MachineRef
	CSIIDs     []MachineRef
	// BadIDs says which of the node's ids do not parse.
	BadIDs []string

	// hasID is false if the cloud can only be asked for the machine by its name.
	hasID bool

	// Attachments are those of known clouds, and OtherAttachments the rest.
	Attachments      []*Attachment
	OtherAttachments []*storagev1.VolumeAttachment
	Pods             []*Pod
}

// Volume is the Storage that is a known cloud's disk: a PV, or a disk that pods name inline.
type Volume struct {
	*Storage
	// Disk has no ID if BadID says why.
	Disk  DiskRef
	BadID string
	// Attachments are the Storage's, with their ids resolved.
	Attachments []*Attachment
}

// Attachment is a VolumeAttachment of a known cloud.
type Attachment struct {
	*storagev1.VolumeAttachment
	Cloud string
	Node  *Node
	// Volume is nil when the PV is gone or was not read.
	Volume *Volume
	// Machine is the one that the attacher last tried to attach to, if any.
	Machine MachineRef
}

// Pod is a pod that bears on volumes.
type Pod struct {
	*corev1.Pod
	// Node is nil until the pod is scheduled.
	Node *Node
	// Volumes are those of its Storage that are a known cloud's disks.
	Volumes []*Volume
}

// Node returns the node of that name, or nil.
func (c *Cluster) Node(name string) *Node { return c.nodes[name] }

// Pod returns the pod of that name, or nil.
func (c *Cluster) Pod(namespace, name string) *Pod {
	i, found := slices.BinarySearchFunc(c.Pods, name, func(pod *Pod, name string) int {
		return cmp.Or(cmp.Compare(pod.Namespace, namespace), cmp.Compare(pod.Name, name))
	})
	if !found {
		return nil
	}
	return c.Pods[i]
}

// InFocus reports whether the node's pods and volumes were read.
func (c *Cluster) InFocus(node *Node) bool {
	return c.Snapshot.Focus == nil || c.Snapshot.Focus[node.Name]
}

// VolumeInFocus reports whether a node in focus has or wants the volume.
func (c *Cluster) VolumeInFocus(volume *Volume) bool {
	return c.Snapshot.Focus == nil ||
		slices.ContainsFunc(volume.Attachments, func(a *Attachment) bool { return c.InFocus(a.Node) }) ||
		slices.ContainsFunc(volume.Pods, func(pod *Pod) bool { return pod.Node != nil && c.InFocus(pod.Node) })
}

// Inventory returns what was read of a cloud, which may be nothing.
func (c *Cluster) Inventory(cloud string) providers.Inventory {
	if read := c.Snapshot.Clouds[cloud]; read != nil {
		return read.Inventory
	}
	return providers.Inventory{}
}

// Machine returns what the cloud said of a machine.
func (c *Cluster) Machine(ref MachineRef) (machine providers.Machine, read bool) {
	machine, read = c.Inventory(ref.Cloud).Machines[ref.ID]
	return machine, read
}

// Disk returns what the cloud said of a disk.
func (c *Cluster) Disk(ref DiskRef) (disk providers.Disk, read bool) {
	disk, read = c.Inventory(ref.Cloud).Disks[ref.ID]
	return disk, read
}

// AttachmentsOf returns a disk's attachments, through whichever PV they name it.
func (c *Cluster) AttachmentsOf(disk DiskRef) []*Attachment { return c.attachmentsOf[disk] }

// RegisteredOn returns the registered nodes whose own ids name the machine.
func (c *Cluster) RegisteredOn(machine MachineRef) []*Node { return c.registeredOn[machine] }

// Owns reports whether Kubernetes' objects, or the configured tags, show the
// machine to be this cluster's.
func (c *Cluster) Owns(ref MachineRef) bool {
	if c.recorded[ref] {
		return true
	}
	machine, _ := c.Machine(ref)
	wanted := c.Snapshot.Policy.ClusterTags
	for key, value := range wanted {
		if got, tagged := machine.Tags[key]; !tagged || got != value {
			return false
		}
	}
	return len(wanted) > 0
}

// RunsCSIController reports whether an attacher's pod is bound to the node.
func (n *Node) RunsCSIController() bool {
	return slices.ContainsFunc(n.Pods, func(pod *Pod) bool { return state.IsCSIController(pod.Pod) })
}

// PodsOn returns the pods that keep the volume on the node.
func (v *Volume) PodsOn(node *Node) []*Pod {
	var pods []*Pod
	for _, pod := range v.Pods {
		if pod.Node == node && !state.Finished(pod.Pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}
