package model

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

type builder struct {
	*Cluster
	inline map[DiskRef]*Storage
}

// Build links the snapshot. Where a cloud was read, ids are those that it
// resolved; otherwise they are as parsed.
func Build(snapshot *state.Snapshot, catalog Catalog) *Cluster {
	b := builder{
		Cluster: &Cluster{
			Catalog:       catalog,
			Snapshot:      snapshot,
			nodes:         map[string]*Node{},
			registeredOn:  map[MachineRef][]*Node{},
			recorded:      map[MachineRef]bool{},
			attachmentsOf: map[DiskRef][]*Attachment{},
			storage:       newStorageIndex(snapshot),
		},
		inline: map[DiskRef]*Storage{},
	}
	for _, node := range snapshot.Nodes {
		b.addNode(node)
	}
	for _, pv := range byName(snapshot.Volumes) {
		b.addPV(pv)
	}
	for _, attachment := range byName(snapshot.Attachments) {
		b.addAttachment(attachment)
	}
	for _, pod := range byName(snapshot.Pods) {
		b.addPod(pod)
	}
	b.addFences()
	for _, csiNode := range snapshot.CSINodes {
		b.node(csiNode.Name).CSINode = csiNode
	}
	for _, lease := range snapshot.Leases {
		if node := b.nodes[lease.Name]; node != nil {
			node.Lease = lease
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.nodes)) {
		b.finishNode(b.nodes[name])
	}
	b.storage.sort()
	return b.Cluster
}

func byName[T metav1.Object](objects []T) []T {
	return slices.SortedFunc(slices.Values(objects), func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
}

func (b builder) node(name string) *Node {
	if b.nodes[name] == nil {
		b.nodes[name] = &Node{Name: name, Deleted: !b.Snapshot.Partial["Node"]}
	}
	return b.nodes[name]
}

func (b builder) addNode(object *corev1.Node) {
	node := b.node(object.Name)
	if node.Deleted = wellknown.IsPlaceholder(object); node.Deleted {
		node.Placeholder = object
	} else {
		node.Object = object
	}
}

// newVolume returns nil for a volume that is no known cloud's disk.
func (b builder) newVolume(pv *corev1.PersistentVolume) *Volume {
	ref, err := b.disk(pv)
	if ref.Cloud == "" {
		return nil
	}
	if err != nil {
		return &Volume{Disk: ref, BadID: err.Error()}
	}
	if disk, read := b.Disk(ref); read && disk.ID != "" {
		ref.ID = disk.ID
	}
	return &Volume{Disk: ref}
}

func (b builder) addVolume(s *Storage, volume *Volume) {
	volume.Storage, s.Volume, b.storage.ByDisk[volume.Disk.String()] = s, volume, s
	b.Volumes = append(b.Volumes, volume)
}

func (b builder) addPV(pv *corev1.PersistentVolume) {
	volume := b.newVolume(pv)
	if volume == nil {
		return
	}
	b.addVolume(b.storage.ofPV(pv.Name), volume)
	if holder, noted := state.NotedHolder(pv); noted {
		b.recorded[MachineRef{volume.Disk.Cloud, holder}] = true
	}
}

// inlineStorage returns nil for a volume that is no known cloud's disk.
func (b builder) inlineStorage(pv *corev1.PersistentVolume) *Storage {
	volume := b.newVolume(pv)
	if volume == nil {
		return nil
	}
	if b.inline[volume.Disk] == nil {
		b.inline[volume.Disk] = b.storage.add(&Storage{})
		b.addVolume(b.inline[volume.Disk], volume)
	}
	return b.inline[volume.Disk]
}

func (b builder) addAttachment(object *storagev1.VolumeAttachment) {
	node := b.node(object.Spec.NodeName)
	attachment := &Attachment{VolumeAttachment: object, Cloud: b.CloudOf(object.Spec.Attacher), Node: node}
	var s *Storage
	volumeRead := false
	if source := object.Spec.Source; source.PersistentVolumeName != nil {
		s = b.storage.ofPV(*source.PersistentVolumeName)
		volumeRead = s.PV != nil
	} else if source.InlineVolumeSpec != nil {
		s, volumeRead = b.inlineStorage(&corev1.PersistentVolume{Spec: *source.InlineVolumeSpec}), true
	}
	if s != nil {
		b.storage.attach(s, object)
		attachment.Volume = s.Volume
	}
	if attachment.Cloud == "" || volumeRead && attachment.Volume == nil {
		node.OtherAttachments = append(node.OtherAttachments, object)
		return
	}
	attachment.Machine = b.machine(node)(b.NodeID(object.Spec.Attacher, object.Annotations[state.AttachmentIDAnnotation]))
	node.Attachments = append(node.Attachments, attachment)
	if volume := attachment.Volume; volume != nil {
		volume.Attachments = append(volume.Attachments, attachment)
		b.attachmentsOf[volume.Disk] = append(b.attachmentsOf[volume.Disk], attachment)
	}
}

// machine takes the result of parsing one of the node's ids.
func (b builder) machine(node *Node) func(MachineRef, error) MachineRef {
	return func(ref MachineRef, err error) MachineRef {
		if err != nil {
			node.BadIDs = appendNew(node.BadIDs, err.Error())
		}
		node.hasID = node.hasID || ref.Known() && !ref.isName()
		if machine, read := b.Machine(ref); read && machine.ID != "" {
			ref.ID = machine.ID
		}
		if ref.Known() {
			b.recorded[ref] = true
		}
		return ref
	}
}

func (b builder) addPod(object *corev1.Pod) {
	pod := &Pod{Pod: object}
	if object.Spec.NodeName != "" {
		pod.Node = b.node(object.Spec.NodeName)
		pod.Node.Pods = append(pod.Node.Pods, pod)
	}
	for _, name := range state.ClaimNames(object) {
		b.storage.use(b.storage.ofClaim(types.NamespacedName{Namespace: object.Namespace, Name: name}), pod)
	}
	for i := range object.Spec.Volumes {
		if pv := inlineAsPV(object, &object.Spec.Volumes[i]); pv != nil {
			b.storage.use(b.inlineStorage(pv), pod)
		}
	}
	b.Pods = append(b.Pods, pod)
}

func (b builder) finishNode(node *Node) {
	b.Nodes = append(b.Nodes, node)
	node.Heartbeat = safety.Heartbeat(node.Object, node.Lease)
	take := b.machine(node)
	var ids map[string]string
	if node.CSINode != nil {
		ids = map[string]string{}
		for _, driver := range node.CSINode.Spec.Drivers {
			ids[driver.Name] = driver.NodeID
		}
	} else if node.Object != nil {
		var err error
		ids, err = annotatedNodeIDs(node.Object)
		take(MachineRef{}, err)
	}
	for _, driver := range slices.Sorted(maps.Keys(ids)) {
		node.CSIIDs = appendNew(node.CSIIDs, take(b.NodeID(driver, ids[driver])))
	}
	if node.Object == nil {
		return
	}
	node.ProviderID = take(b.ProviderID(node.Object.Spec.ProviderID))
	for _, ref := range node.OwnIDs() {
		b.registeredOn[ref] = append(b.registeredOn[ref], node)
	}
}
