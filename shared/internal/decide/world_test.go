package decide

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// world starts healthy: nodes a and b on machines vm-a and vm-b, and pod db/pg
// running on a with claim pg, PV pv-pg, attachment pg-on-a and disk vol-pg.
type world struct {
	state.Snapshot
	provider *plainProvider
	cloud    *state.Cloud
}

func newWorld() *world {
	w := &world{provider: newPlainProvider(), cloud: &state.Cloud{}}
	w.cloud.Machines, w.cloud.Disks = map[providers.MachineID]providers.Machine{}, map[providers.DiskID]providers.Disk{}
	w.Time, w.Clouds = time.Date(2026, 1, 1, 3, 0, 0, 0, time.UTC), map[string]*state.Cloud{"cloud": w.cloud}
	w.addNode("a")
	w.addNode("b")
	w.addDatabase("pg", "a")
	return w
}

func (w *world) build() *model.Cluster {
	return model.Build(&w.Snapshot, model.NewCatalog([]providers.Provider{w.provider}))
}

func (w *world) ago(age time.Duration) *metav1.Time { return &metav1.Time{Time: w.Time.Add(-age)} }

func (w *world) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID("uid-" + name), CreationTimestamp: *w.ago(time.Hour)}
}

func named[T metav1.Object](all []T, name string) T {
	return all[slices.IndexFunc(all, func(each T) bool { return each.GetName() == name })]
}

func remove[T metav1.Object](all *[]T, name string) {
	*all = slices.DeleteFunc(*all, func(each T) bool { return each.GetName() == name })
}

func (w *world) addNode(name string) {
	w.Nodes = append(w.Nodes, &corev1.Node{
		ObjectMeta: w.meta("", name),
		Spec:       corev1.NodeSpec{ProviderID: "cloud://vm-" + name},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	})
	w.CSINodes = append(w.CSINodes, &storagev1.CSINode{
		ObjectMeta: w.meta("", name),
		Spec:       storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: ebsDriver, NodeID: "vm-" + name}}},
	})
	w.Leases = append(w.Leases, &coordinationv1.Lease{ObjectMeta: w.meta(corev1.NamespaceNodeLease, name)})
	w.heartbeat(name, 3*time.Second)
	w.machine("vm-"+name, providers.Running)
}

func (w *world) addDatabase(name, node string) {
	pv := &corev1.PersistentVolume{ObjectMeta: w.meta("", "pv-"+name), Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound}}
	pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: ebsDriver, VolumeHandle: "vol-" + name}
	pv.Spec.ClaimRef = &corev1.ObjectReference{Namespace: "db", Name: name}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: w.meta("db", name), Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound}}
	claim.Spec.VolumeName = pv.Name
	w.Volumes, w.Claims = append(w.Volumes, pv), append(w.Claims, claim)
	w.addPod(name, node).Spec.Volumes = []corev1.Volume{{
		Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}},
	}}
	w.addAttachment(name, node).Status.Attached = true
	w.disk("vol-"+name, "vm-"+node)
}

func (w *world) addPod(name, node string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: w.meta("db", name), Spec: corev1.PodSpec{NodeName: node}, Status: corev1.PodStatus{Phase: corev1.PodRunning}}
	w.Pods = append(w.Pods, pod)
	return pod
}

func (w *world) addAttachment(database, node string) *storagev1.VolumeAttachment {
	attachment := &storagev1.VolumeAttachment{ObjectMeta: w.meta("", database+"-on-"+node)}
	attachment.Annotations = map[string]string{state.AttachmentIDAnnotation: "vm-" + node}
	attachment.Finalizers = []string{"external-attacher/ebs-csi-aws-com"}
	attachment.Spec = storagev1.VolumeAttachmentSpec{
		Attacher: ebsDriver, NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("pv-" + database)},
	}
	w.Attachments = append(w.Attachments, attachment)
	return attachment
}

func (w *world) heartbeat(node string, age time.Duration) {
	named(w.Leases, node).Spec.RenewTime = &metav1.MicroTime{Time: w.ago(age).Time}
}

func (w *world) machine(id string, state providers.State) {
	w.cloud.Machines[providers.MachineID(id)] = providers.Machine{ID: providers.MachineID(id), State: state}
}

func (w *world) machineHas(id string, disks ...providers.DiskID) {
	w.cloud.Machines[providers.MachineID(id)] = providers.Machine{ID: providers.MachineID(id), State: providers.Running, Disks: disks, DisksKnown: true}
}

func (w *world) disk(id string, holders ...string) {
	disk := providers.Disk{ID: providers.DiskID(id)}
	for _, holder := range holders {
		disk.Holders = append(disk.Holders, providers.Holder{Machine: providers.MachineID(holder)})
	}
	w.cloud.Disks[disk.ID] = disk
}

func (w *world) changeDisk(id providers.DiskID, change func(*providers.Disk)) {
	disk := w.cloud.Disks[id]
	change(&disk)
	w.cloud.Disks[id] = disk
}

func (w *world) deleteDisk(id providers.DiskID) {
	w.cloud.Disks[id] = providers.Disk{ID: id, NotFound: true}
}

// kill silences the node for a minute. A machine that is not just stopped lets go of its disks.
func (w *world) kill(node string, state providers.State) {
	w.heartbeat(node, time.Minute)
	w.machine("vm-"+node, state)
	for id, disk := range w.cloud.Disks {
		if (state == providers.Gone || state == providers.NotFound) && len(disk.Holders) > 0 && string(disk.Holders[0].Machine) == "vm-"+node {
			w.disk(string(id))
		}
	}
}

func (w *world) deleteNode(name string) {
	remove(&w.Nodes, name)
	remove(&w.CSINodes, name)
	remove(&w.Leases, name)
}

func (w *world) csiID(node, id string) { named(w.CSINodes, node).Spec.Drivers[0].NodeID = id }

// rebuild puts a node, with both its ids, on a new machine.
func (w *world) rebuild(node, machine string) {
	named(w.Nodes, node).Spec.ProviderID = "cloud://" + machine
	w.csiID(node, machine)
	w.machine(machine, providers.Running)
}

func (w *world) podWaits() { named(w.Pods, "pg").Status.Phase = corev1.PodPending }

// detachFails leaves pg-on-a deleted and failing, and its pod gone.
func (w *world) detachFails() *storagev1.VolumeAttachment {
	remove(&w.Pods, "pg")
	attachment := named(w.Attachments, "pg-on-a")
	attachment.DeletionTimestamp = w.ago(70 * time.Second)
	attachment.Status.DetachError = &storagev1.VolumeError{Time: *w.ago(time.Second), Message: "the detach fails"}
	return attachment
}

// attachFails has pg wait on a node, with a failing attachment.
func (w *world) attachFails(node string) *storagev1.VolumeAttachment {
	remove(&w.Attachments, "pg-on-a")
	w.podWaits()
	named(w.Pods, "pg").Spec.NodeName = node
	attachment := w.addAttachment("pg", node)
	attachment.Status.AttachError = &storagev1.VolumeError{Time: *w.ago(time.Second), Message: "volume is attached"}
	return attachment
}

// addCeph adds a database whose volume is no cloud's disk.
func (w *world) addCeph(name, node string) *corev1.PersistentVolume {
	w.addDatabase(name, node)
	delete(w.cloud.Disks, providers.DiskID("vol-"+name))
	pv := named(w.Volumes, "pv-"+name)
	pv.Spec.CSI.Driver, named(w.Attachments, name+"-on-"+node).Spec.Attacher = "rbd.csi.ceph.com", "rbd.csi.ceph.com"
	return pv
}
