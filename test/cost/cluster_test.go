package cost

import (
	"fmt"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

const driver = "csi.hetzner.cloud"

// cluster is a healthy cluster in memory, each of whose volumes is in use.
type cluster struct {
	*fake.Clientset
	t *testing.T
}

func newCluster(t *testing.T, model *cloud.Model, front cloud.Front) *cluster {
	var objects []runtime.Object
	for i := range nodeCount {
		machine := model.AddMachine(cloud.Machine{Name: fmt.Sprint("node-", i)})
		objects = append(objects, newLease(machine.Name), &corev1.Node{
			ObjectMeta: meta("", machine.Name),
			Spec:       corev1.NodeSpec{ProviderID: front.ProviderID(machine)},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}, &storagev1.CSINode{
			ObjectMeta: meta("", machine.Name),
			Spec:       storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: driver, NodeID: front.NodeID(machine)}}},
		})
		for range volumesPerNode {
			disk := model.AddDisk(cloud.Disk{MadeByDriver: true, Holders: []int64{machine.Num}})
			objects = append(objects, volumeInUse(disk.Name, front.VolumeHandle(disk), machine.Name)...)
		}
	}
	return &cluster{Clientset: fake.NewSimpleClientset(objects...), t: t}
}

func volumeInUse(name, handle, node string) []runtime.Object {
	return []runtime.Object{
		&corev1.PersistentVolume{ObjectMeta: meta("", name), Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: handle}},
			ClaimRef:               &corev1.ObjectReference{Namespace: "db", Name: name, UID: types.UID(name)},
		}},
		&corev1.PersistentVolumeClaim{ObjectMeta: meta("db", name), Spec: corev1.PersistentVolumeClaimSpec{VolumeName: name}},
		&storagev1.VolumeAttachment{
			ObjectMeta: meta("", "csi-"+name),
			Spec: storagev1.VolumeAttachmentSpec{
				Attacher: driver, NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &name},
			},
			Status: storagev1.VolumeAttachmentStatus{Attached: true},
		},
		&corev1.Pod{
			ObjectMeta: meta("db", name),
			Spec: corev1.PodSpec{NodeName: node, Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
			}}}},
			Status: corev1.PodStatus{Phase: corev1.PodRunning},
		},
	}
}

func meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name)}
}

func newLease(node string) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: meta(corev1.NamespaceNodeLease, node),
		Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())},
	}
}

// beat lets time pass, while all kubelets but the first few renew their Leases in turn.
func (c *cluster) beat(duration time.Duration, silent int) {
	const period = 10 * time.Second
	leases := coordinationv1.SchemeGroupVersion.WithResource("leases")
	for range duration / period {
		for i := range nodeCount {
			if time.Sleep(period / nodeCount); i >= silent {
				must(c.t, c.Tracker().Update(leases, newLease(nodeName(i)), corev1.NamespaceNodeLease))
			}
		}
	}
}
