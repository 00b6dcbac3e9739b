package lab_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/csi"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/test/lab/kubelet"
)

func TestAttacherBacksOffUntilTheAttachmentChanges(t *testing.T) {
	t.Parallel()
	c := lab.Start(t)
	hetzner := c.AddCloud(lab.Serve(hetznerfront.Start))
	hetzner.Driver.SetFaults(csi.Faults{Attach: csi.Fault{Error: "no luck"}})
	a := hetzner.AddNode("node-a")
	db := hetzner.AddStatefulSet("db", a)
	volume := db.Volumes[0]

	// Attempts come after 0, 1, 3 and 7 s, or 0, 2 and 6 s, and then not for 8 s.
	var failed time.Time
	c.WaitFor("the back-off to grow", func() bool {
		va := volume.AttachmentOn(a)
		if va == nil || va.Status.AttachError == nil {
			return false
		}
		failed = va.Status.AttachError.Time.Time
		return failed.Sub(va.CreationTimestamp.Time) >= 5*time.Second
	})
	va := volume.AttachmentOn(a)
	if !strings.Contains(va.Status.AttachError.Message, "no luck") || va.Finalizers[0] != "external-attacher/csi-hetzner-cloud" ||
		va.Annotations[csi.NodeIDAnnotation] != hetzner.Front.NodeID(a.Machine) {
		t.Fatalf("attachment = %+v", va)
	}
	hetzner.Driver.SetFaults(csi.Faults{})
	time.Sleep(time.Second)
	if len(volume.Holders()) > 0 && time.Since(failed) < 4*time.Second {
		t.Fatal("the attacher did not back off")
	}
	_, err := c.Client.StorageV1().VolumeAttachments().Patch(t.Context(), va.Name, types.MergePatchType,
		[]byte(`{"metadata":{"annotations":{"a":"b"}}}`), metav1.PatchOptions{})
	c.Must(err)
	db.WaitRunningOn(a)
}

func TestKubeletFollowsItsMachine(t *testing.T) {
	t.Parallel()
	c := lab.Start(t)
	hetzner := c.AddCloud(lab.Serve(hetznerfront.Start))
	a, b := hetzner.AddNode("node-a"), hetzner.AddNode("node-b")
	hetzner.AddCSIController(b).WaitRunningOn(b)
	db := hetzner.AddStatefulSet("db", a)
	db.WaitRunningOn(a)
	mounted := func() bool { return hetzner.Model.Mounted(db.Volumes[0].Disk.Num, a.Machine.Num) }
	nodes := c.Client.CoreV1().Nodes()

	a.CutOff()
	a.Backdate(time.Minute)
	if !mounted() || len(a.Object().Status.VolumesInUse) != 1 || time.Since(a.LastHeartbeat()) < time.Minute {
		t.Fatalf("a node that is cut off must keep its mount, and be silent:\n%s", c.Describe())
	}
	a.Stop()
	if mounted() {
		t.Fatal("a stopped machine has a mount")
	}
	a.Reconnect()
	a.Start()
	db.WaitRunningOn(a)

	// A drain: the pod ends, the volume is unmounted, and only then detached.
	_, err := nodes.Patch(t.Context(), a.Name, types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{})
	c.Must(err)
	db.Volumes[0].SetFaults(csi.Faults{UnmountFails: true})
	c.Must(c.Client.CoreV1().Pods("default").Delete(t.Context(), "db-0", metav1.DeleteOptions{}))
	c.WaitFor("the containers to end", db.Waiting)
	if !mounted() || len(a.Object().Status.VolumesInUse) != 1 || db.Pods()[0].DeletionTimestamp == nil {
		t.Fatalf("a pod whose unmount fails must stay Terminating, with its volume in use:\n%s", c.Describe())
	}
	db.Volumes[0].SetFaults(csi.Faults{})
	db.WaitRunningOn(b)

	a.Delete()
	c.WaitFor("the Lease to go with its Node", func() bool { return a.LastHeartbeat().IsZero() })
	bare, err := nodes.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: a.Name}}, metav1.CreateOptions{})
	c.Must(err)
	a.RestartKubelet()
	c.WaitFor("the kubelet to adopt the Node", func() bool { return a.Object() != nil && a.Object().Labels[corev1.LabelHostname] == a.Name })
	if adopted := a.Object(); adopted.UID != bare.UID || adopted.Spec.ProviderID != "" || adopted.Labels[lab.CloudLabel] != "" {
		t.Errorf("an adopted Node keeps its UID and gets no providerID or labels, got %+v", adopted)
	}
}

func TestLifelikeKubeletReportsAReboot(t *testing.T) {
	t.Parallel()
	c := lab.Start(t)
	hetzner := c.AddCloud(lab.Serve(hetznerfront.Start))
	began := time.Now()
	a := hetzner.AddNode("node-a", kubelet.Lifelike)
	db := hetzner.AddStatefulSet("db", a, func(spec *lab.Spec) {
		spec.Pod.Spec.InitContainers = []corev1.Container{{Name: "init", Image: "busybox"}}
	})
	db.WaitRunningOn(a)
	c.WaitFor("the first Lease", func() bool { return !a.LastHeartbeat().IsZero() })
	if first := a.LastHeartbeat().Sub(began); first < 10*time.Second {
		t.Errorf("the first Lease came after %s", first)
	}

	a.Stop()
	hetzner.Model.SetHolders(db.Volumes[0].Disk.Num)
	a.Start()
	c.WaitFor("the pod to wait", db.Waiting)
	status := db.Pods()[0].Status
	if init, main := status.InitContainerStatuses[0].State.Terminated, status.ContainerStatuses[0].State.Terminated; status.Phase != corev1.PodRunning ||
		init == nil || init.Reason != "Completed" || main == nil || main.Reason != "Unknown" {
		t.Errorf("after a reboot: %+v", status)
	}
	c.WaitFor("the FailedMount Event", func() bool {
		events, err := c.Client.CoreV1().Events("default").List(t.Context(), metav1.ListOptions{FieldSelector: "reason=FailedMount"})
		return err == nil && len(events.Items) > 0
	})
	hetzner.Model.SetHolders(db.Volumes[0].Disk.Num, a.Machine.Num)
	db.WaitRunningOn(a)
}
