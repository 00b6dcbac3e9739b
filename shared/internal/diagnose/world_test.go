package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

const driver = "disk.acme.example"

// world is untrimmed objects of a driver that unmoor does not know. It starts healthy:
// nodes a and b, the driver's pods, class fast, and StatefulSet pod db/pg-0 running on a.
type world struct {
	state.Snapshot
	a, b       *corev1.Node
	class      *storagev1.StorageClass
	controller *corev1.Pod
	pg         database
}

type database struct {
	pod        *corev1.Pod
	claim      *corev1.PersistentVolumeClaim
	pv         *corev1.PersistentVolume
	attachment *storagev1.VolumeAttachment
}

const stuckFor = 20 * time.Minute

func newWorld() *world {
	w := &world{}
	w.Time, w.Survey = time.Date(2026, 1, 1, 3, 0, 0, 0, time.UTC), true
	w.Listed, w.PluginsOf = map[string]bool{"StorageClass": true, "CSIDriver": true}, map[string]bool{}
	w.a, w.b = w.addNode("a"), w.addNode("b")
	w.class = add(&w.Classes, &storagev1.StorageClass{ObjectMeta: w.meta("", "fast"), Provisioner: driver})
	add(&w.Drivers, &storagev1.CSIDriver{ObjectMeta: w.meta("", driver)})
	w.controller = add(&w.Pods, w.runningPod("acme", "acme-controller", "b", "csi-provisioner", "csi-attacher", "csi-resizer"))
	w.pg = w.addDatabase("pg", "a")
	return w
}

func add[T any](all *[]*T, object *T) *T {
	*all = append(*all, object)
	return object
}

func remove[T any](all *[]*T, object *T) {
	*all = slices.DeleteFunc(*all, func(each *T) bool { return each == object })
}

func (w *world) ago(age time.Duration) metav1.Time { return metav1.NewTime(w.Time.Add(-age)) }

func (w *world) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID("uid-" + name), CreationTimestamp: w.ago(time.Hour)}
}

func size(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(amount)}
}

func modes(mode corev1.PersistentVolumeAccessMode) []corev1.PersistentVolumeAccessMode {
	return []corev1.PersistentVolumeAccessMode{mode}
}

func (w *world) addNode(name string) *corev1.Node {
	node := add(&w.Nodes, &corev1.Node{ObjectMeta: w.meta("", name)})
	node.Labels = map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: "zone-" + name}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	add(&w.CSINodes, &storagev1.CSINode{ObjectMeta: w.meta("", name)}).Spec.Drivers = []storagev1.CSINodeDriver{{Name: driver, NodeID: name}}
	add(&w.Leases, &coordinationv1.Lease{ObjectMeta: w.meta(corev1.NamespaceNodeLease, name)}).Spec.RenewTime = &metav1.MicroTime{Time: w.Time}
	add(&w.Plugins, w.runningPod("acme", "acme-node-"+name, name, "plugin", "node-driver-registrar"))
	w.PluginsOf[name] = true
	return node
}

func (w *world) runningPod(namespace, name, node string, containers ...string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: w.meta(namespace, name), Spec: corev1.PodSpec{NodeName: node}}
	for _, container := range containers {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: container, Image: "images.example/" + container + ":1"})
	}
	w.setState(pod, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	return pod
}

// setState leaves the pod Ready only if it runs.
func (w *world) setState(pod *corev1.Pod, phase corev1.PodPhase, container corev1.ContainerState) {
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: w.ago(stuckFor)}
	if container.Running != nil {
		ready.Status = corev1.ConditionTrue
	}
	pod.Status = corev1.PodStatus{Phase: phase, Conditions: []corev1.PodCondition{ready}, ContainerStatuses: []corev1.ContainerStatus{{Name: "main", State: container}}}
}

func waiting(reason string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
}

func ended(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: reason, Message: message}}
}

func claimVolume(name, claim string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}
}

func (w *world) addDatabase(name, node string) database {
	db := database{pod: add(&w.Pods, w.runningPod("db", name+"-0", node, "main"))}
	db.pod.OwnerReferences = []metav1.OwnerReference{{Kind: "StatefulSet", Name: name, Controller: new(true)}}
	db.claim = add(&w.Claims, &corev1.PersistentVolumeClaim{ObjectMeta: w.meta("db", "data-"+name+"-0")})
	db.pod.Spec.Volumes = []corev1.Volume{claimVolume("data", db.claim.Name)}
	db.claim.Spec = corev1.PersistentVolumeClaimSpec{VolumeName: "pv-" + name, StorageClassName: new("fast"), AccessModes: modes(corev1.ReadWriteOnce)}
	db.claim.Spec.Resources.Requests, db.claim.Status = size("10Gi"), corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: size("10Gi")}
	db.pv = add(&w.Volumes, &corev1.PersistentVolume{ObjectMeta: w.meta("", "pv-"+name), Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound}})
	db.pv.Spec = corev1.PersistentVolumeSpec{
		Capacity: size("10Gi"), AccessModes: modes(corev1.ReadWriteOnce), StorageClassName: "fast", PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
		ClaimRef: &corev1.ObjectReference{Namespace: "db", Name: db.claim.Name, UID: db.claim.UID},
	}
	db.pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: "vol-" + name}
	db.attachment = w.attach(db.pv, node)
	return db
}

func (w *world) attach(pv *corev1.PersistentVolume, node string) *storagev1.VolumeAttachment {
	a := add(&w.Attachments, &storagev1.VolumeAttachment{ObjectMeta: w.meta("", pv.Name+"-on-"+node), Status: storagev1.VolumeAttachmentStatus{Attached: true}})
	a.Spec = storagev1.VolumeAttachmentSpec{Attacher: driver, NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &pv.Name}}
	a.Annotations, a.Finalizers = map[string]string{state.AttachmentIDAnnotation: node}, []string{attacherFinalizer(a)}
	return a
}

func (w *world) event(kind string, on metav1.Object, reason string, age time.Duration, said string) *corev1.Event {
	return add(&w.Events, &corev1.Event{
		ObjectMeta: w.meta(on.GetNamespace(), fmt.Sprint("event-", len(w.Events))), Type: corev1.EventTypeWarning, Reason: reason, Message: said, LastTimestamp: w.ago(age),
		InvolvedObject: corev1.ObjectReference{Kind: kind, Namespace: on.GetNamespace(), Name: on.GetName()},
	})
}

func (w *world) waits(pod *corev1.Pod) {
	w.setState(pod, corev1.PodPending, waiting("ContainerCreating"))
}

func (w *world) mountFails(age time.Duration, said string) {
	w.waits(w.pg.pod)
	w.event("Pod", w.pg.pod, "FailedMount", age, `MountVolume.MountDevice failed for volume "pv-pg" : `+said)
}

func (w *world) attachFails(said string) {
	w.waits(w.pg.pod)
	w.pg.attachment.Status = storagev1.VolumeAttachmentStatus{AttachError: &storagev1.VolumeError{Message: said}}
}

// moved has pg's pod wait on b, while the volume stays on a.
func (w *world) moved() {
	w.waits(w.pg.pod)
	w.pg.pod.Spec.NodeName = "b"
}

func (w *world) unschedulable(says string) {
	remove(&w.Attachments, w.pg.attachment)
	w.pg.pod.Spec.NodeName, w.pg.pod.Status = "", corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "0/2 nodes are available: " + says},
	}}
}

// unbound takes pg's volume away, and leaves its claim and pod pending.
func (w *world) unbound() {
	w.unschedulable("pod has unbound immediate PersistentVolumeClaims.")
	remove(&w.Volumes, w.pg.pv)
	w.pg.claim.Spec.VolumeName, w.pg.claim.Status = "", corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}
}

func (w *world) provisioning(provisioner string) {
	w.unbound()
	w.class.Provisioner, w.pg.claim.Annotations = provisioner, map[string]string{state.ProvisionerAnnotation: provisioner}
	w.event("PersistentVolumeClaim", w.pg.claim, "ExternalProvisioning", time.Second, "Waiting for a volume to be created").Type = corev1.EventTypeNormal
}

// static leaves pg's claim pending beside its volume, which is free and matches.
func (w *world) static() {
	w.unbound()
	add(&w.Volumes, w.pg.pv)
	w.class.Provisioner, w.pg.pv.Spec.ClaimRef, w.pg.pv.Status.Phase = noProvisioner, nil, corev1.VolumeAvailable
}

func tie(pv *corev1.PersistentVolume, key, value string) {
	pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
	}}}}
}

func (w *world) deleted(object metav1.Object, age time.Duration, finalizers ...string) {
	object.SetDeletionTimestamp(new(w.ago(age)))
	object.SetFinalizers(append(object.GetFinalizers(), finalizers...))
}

func (w *world) silence(node *corev1.Node) {
	node.Status.Conditions[0].Status = corev1.ConditionUnknown
	w.Leases[slices.Index(w.Nodes, node)].Spec.RenewTime.Time = w.ago(stuckFor).Time
}

func (w *world) addStatefulSet(count, ready int32) *appsv1.StatefulSet {
	set := add(&w.StatefulSets, &appsv1.StatefulSet{ObjectMeta: w.meta("db", "pg"), Status: appsv1.StatefulSetStatus{Replicas: ready, ReadyReplicas: ready}})
	set.Spec.Replicas, set.Spec.VolumeClaimTemplates = &count, []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}}
	set.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = new("fast")
	return set
}

// asFiles makes the snapshot one that a person saved, in which any object may be missing.
func (w *world) asFiles() {
	w.FromFiles, w.Listed, w.PluginsOf, w.Partial = true, nil, nil, map[string]bool{}
	for _, kind := range []string{"Node", "Pod", "PersistentVolume", "PersistentVolumeClaim", "VolumeAttachment", "Event"} {
		w.Partial[kind] = true
	}
}

func trimmed[T any](all []*T, trim func(*T) *T) (kept []*T) {
	for _, object := range all {
		if object = trim(object); object != nil {
			kept = append(kept, object)
		}
	}
	return kept
}

// cluster holds only what the trimming keeps, as the rules would see it.
func (w *world) cluster() *model.Cluster {
	s := w.Snapshot
	s.Nodes, s.Pods, s.Plugins = trimmed(s.Nodes, state.TrimNode), trimmed(s.Pods, state.TrimPod), trimmed(s.Plugins, state.TrimPlugin)
	s.Claims, s.Volumes, s.Attachments = trimmed(s.Claims, state.TrimClaim), trimmed(s.Volumes, state.TrimVolume), trimmed(s.Attachments, state.TrimAttachment)
	s.Events, s.Classes, s.Drivers = trimmed(s.Events, state.TrimEvent), trimmed(s.Classes, state.TrimClass), trimmed(s.Drivers, state.TrimDriver)
	s.StatefulSets, s.Deployments = trimmed(s.StatefulSets, state.TrimStatefulSet), trimmed(s.Deployments, state.TrimDeployment)
	return model.Build(&s, model.NewCatalog(nil))
}

func (w *world) explain() (all []report.Finding) {
	for _, draft := range Explain(w.cluster(), nil) {
		all = append(all, draft.Finish())
	}
	return all
}

func describe(all ...report.Finding) (out string) {
	for _, f := range all {
		out += fmt.Sprintf("%s %s: %s\n  %s\n  %s\n  %s\n", f.Severity, f.Code, f.Summary, strings.Join(f.Evidence, "\n  "), f.Remedy, strings.Join(f.Commands, "\n  "))
	}
	return out
}
