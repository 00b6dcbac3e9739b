package incidents

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
	"github.com/unmoor/unmoor/test/lab/fronts/azurefront"
	"github.com/unmoor/unmoor/test/lab/fronts/gcpfront"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/test/lab/fronts/linodefront"
	"github.com/unmoor/unmoor/test/lab/fronts/openstackfront"
	"github.com/unmoor/unmoor/test/lab/fronts/vspherefront"
)

var vendors = map[string]lab.Vendor{
	"aws": lab.Serve(awsfront.Start), "azure": lab.Serve(azurefront.Start), "gcp": lab.Serve(gcpfront.Start),
	"hetzner": lab.Serve(hetznerfront.Start), "linode": lab.Serve(linodefront.Start), "openstack": lab.Serve(openstackfront.Start),
	"vsphere": lab.Serve(vspherefront.Start),
}

const className = "standard"

// world is Kubernetes objects that stand still, beside a simulated cloud. It starts
// healthy: nodes a and b, and database pg running on a.
type world struct {
	t       *testing.T
	now     time.Time
	model   *cloud.Model
	front   cloud.Front
	driver  string
	objects []runtime.Object

	a, b *node
	pg   *database
}

type node struct {
	*corev1.Node
	csi     *storagev1.CSINode
	lease   *coordinationv1.Lease
	machine cloud.Machine
}

type database struct {
	pod        *corev1.Pod
	claim      *corev1.PersistentVolumeClaim
	pv         *corev1.PersistentVolume
	attachment *storagev1.VolumeAttachment
	disk       cloud.Disk
}

func newWorld(t *testing.T, vendor string) *world {
	t.Helper()
	w := &world{t: t, now: time.Now().Truncate(time.Second), model: cloud.New(4_100_000)}
	var err error
	w.front, err = vendors[vendor](w.model)
	must(t, err)
	t.Cleanup(w.front.Close)
	w.driver = w.front.Provider().Traits().Drivers[0]
	add(w, &storagev1.StorageClass{ObjectMeta: w.meta("", className), Provisioner: w.driver, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)})
	w.a, w.b = w.addNode("node-a"), w.addNode("node-b")
	w.pg = w.addDatabase("pg", w.a)
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func add[T runtime.Object](w *world, object T) T {
	w.objects = append(w.objects, object)
	return object
}

func (w *world) remove(objects ...runtime.Object) {
	w.objects = slices.DeleteFunc(w.objects, func(object runtime.Object) bool { return slices.Contains(objects, object) })
}

func (w *world) ago(age time.Duration) metav1.Time { return metav1.NewTime(w.now.Add(-age)) }

func uuid(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

func (w *world) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: name, UID: types.UID(uuid(fmt.Sprint(name, len(w.objects)))), ResourceVersion: "1", CreationTimestamp: w.ago(72 * time.Hour),
	}
}

func (w *world) addNode(name string) *node {
	n := &node{Node: add(w, &corev1.Node{ObjectMeta: w.meta("", name)}), machine: w.model.AddMachine(cloud.Machine{Name: name, Created: w.ago(73 * time.Hour).Time})}
	n.Labels = map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: "zone-1"}
	n.Spec.ProviderID = w.front.ProviderID(n.machine)
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: w.ago(0)}}
	n.csi = add(w, &storagev1.CSINode{ObjectMeta: w.meta("", name)})
	w.setCSIID(n, w.front.NodeID(n.machine))
	// Nobody renews the Lease, so it is dated ahead, to stay fresh on a slow machine.
	n.lease = add(w, &coordinationv1.Lease{ObjectMeta: w.meta(corev1.NamespaceNodeLease, name)})
	n.lease.Spec.RenewTime = new(metav1.NewMicroTime(w.now.Add(5 * time.Minute)))
	return n
}

func (w *world) setCSIID(n *node, id string) {
	n.csi.Spec.Drivers = []storagev1.CSINodeDriver{{Name: w.driver, NodeID: id}}
	n.Annotations = map[string]string{"csi.volume.kubernetes.io/nodeid": fmt.Sprintf("{%q:%q}", w.driver, id)}
}

func (w *world) silence(n *node) {
	n.lease.Spec.RenewTime = new(metav1.NewMicroTime(w.ago(10 * time.Minute).Time))
	n.Status.Conditions[0].Status, n.Status.Conditions[0].LastHeartbeatTime = corev1.ConditionUnknown, w.ago(10*time.Minute)
}

func (w *world) deleteNode(n *node) { w.remove(n.Node, n.csi, n.lease) }

func (w *world) addClaim(name string) *corev1.PersistentVolumeClaim {
	claim := add(w, &corev1.PersistentVolumeClaim{ObjectMeta: w.meta("db", name)})
	claim.Spec.AccessModes, claim.Status.Phase = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, corev1.ClaimPending
	claim.Spec.StorageClassName = new(className)
	return claim
}

// addVolume makes a bound claim that nothing uses.
func (w *world) addVolume(name string, template cloud.Disk) *database {
	template.Name, template.MadeByDriver = "pvc-"+uuid(name), true
	d := &database{disk: w.model.AddDisk(template), claim: w.addClaim("data-" + name + "-0")}
	d.pv = add(w, &corev1.PersistentVolume{ObjectMeta: w.meta("", template.Name), Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound}})
	d.pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: w.driver, VolumeHandle: w.front.VolumeHandle(d.disk)}
	d.pv.Spec.AccessModes, d.pv.Spec.ClaimRef = d.claim.Spec.AccessModes, &corev1.ObjectReference{Namespace: "db", Name: d.claim.Name}
	d.claim.Spec.VolumeName, d.claim.Status.Phase = d.pv.Name, corev1.ClaimBound
	return d
}

func (w *world) addDatabase(name string, on *node) *database {
	d := w.addVolume(name, cloud.Disk{Holders: []int64{on.machine.Num}})
	d.pod, d.attachment = w.addPod(name+"-0", d.claim, on), w.addAttachment(d, on)
	return d
}

func (w *world) addPod(name string, claim *corev1.PersistentVolumeClaim, on *node) *corev1.Pod {
	pod := add(w, &corev1.Pod{ObjectMeta: w.meta("db", name), Status: corev1.PodStatus{Phase: corev1.PodRunning}})
	pod.Spec.NodeName, pod.Spec.Containers = on.Name, []corev1.Container{{Name: "main", Image: "postgres"}}
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
	}}}
	return pod
}

func (w *world) addAttachment(d *database, on *node) *storagev1.VolumeAttachment {
	name := fmt.Sprintf("csi-%x", sha256.Sum256([]byte(d.pv.Spec.CSI.VolumeHandle+w.driver+on.Name)))
	a := add(w, &storagev1.VolumeAttachment{ObjectMeta: w.meta("", name), Status: storagev1.VolumeAttachmentStatus{Attached: true}})
	a.Annotations = map[string]string{"csi.alpha.kubernetes.io/node-id": on.csi.Spec.Drivers[0].NodeID}
	a.Finalizers = []string{"external-attacher/" + strings.ReplaceAll(w.driver, ".", "-")}
	a.Spec = storagev1.VolumeAttachmentSpec{Attacher: w.driver, NodeName: on.Name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &d.pv.Name}}
	return a
}

func (w *world) waits(pod *corev1.Pod, on *node, age time.Duration) {
	pod.CreationTimestamp, pod.Spec.NodeName, pod.Status = w.ago(age), on.Name, corev1.PodStatus{Phase: corev1.PodPending}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: corev1.ContainerState{
		Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"},
	}}}
}

func (w *world) unschedulable(pod *corev1.Pod, message string) {
	pod.CreationTimestamp, pod.Spec.NodeName = w.ago(stuckFor), ""
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message, LastTransitionTime: w.ago(stuckFor),
	}}}
}

const stuckFor = 25 * time.Minute

// attachFails has the database wait on a node, with a new attachment that fails.
func (w *world) attachFails(d *database, on *node, message string) {
	w.remove(d.attachment)
	w.waits(d.pod, on, stuckFor)
	d.attachment = w.addAttachment(d, on)
	d.attachment.CreationTimestamp = w.ago(stuckFor)
	d.attachment.Status = storagev1.VolumeAttachmentStatus{AttachError: &storagev1.VolumeError{Time: w.ago(0), Message: message}}
}

// detachFails leaves the attachment deleted and failing, and the pod waiting for it on b.
func (w *world) detachFails(d *database, message string) {
	w.waits(d.pod, w.b, stuckFor)
	d.attachment.DeletionTimestamp = new(w.ago(stuckFor))
	d.attachment.Status.DetachError = &storagev1.VolumeError{Time: w.ago(0), Message: message}
}

// move has the database running on another node, as after a move that went well.
func (w *world) move(d *database, to *node) {
	w.remove(d.attachment)
	w.model.SetHolders(d.disk.Num, to.machine.Num)
	d.pod.Spec.NodeName, d.attachment = to.Name, w.addAttachment(d, to)
}

func (w *world) warn(kind string, object metav1.Object, reason, message string) {
	add(w, &corev1.Event{
		ObjectMeta:     w.meta(object.GetNamespace(), fmt.Sprint(object.GetName(), ".", len(w.objects))),
		InvolvedObject: corev1.ObjectReference{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()},
		Type:           corev1.EventTypeWarning, Reason: reason, Message: message, LastTimestamp: w.ago(20 * time.Second),
	})
}

func vendorNames() []string { return slices.Sorted(maps.Keys(vendors)) }
