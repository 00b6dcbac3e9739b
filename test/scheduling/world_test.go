package scheduling

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/app/metrics"
	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/internal/command/service"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
)

var (
	nodes       = corev1.SchemeGroupVersion.WithResource("nodes")
	pods        = corev1.SchemeGroupVersion.WithResource("pods")
	leases      = coordinationv1.SchemeGroupVersion.WithResource("leases")
	attachments = storagev1.SchemeGroupVersion.WithResource("volumeattachments")
)

// world has the nodes a to f, and the StatefulSet's pod db with its disk on a.
// Tests change it through the tracker, so the clientset records only unmoor's requests.
type world struct {
	*fake.Clientset
	t     testing.TB
	cloud *cloud
	// period is that of the kubelets' renewals.
	period time.Duration

	mu       sync.Mutex
	silent   map[string]bool
	refuse   func(clienttesting.Action) error
	findings []report.Finding
}

func withWorld(t *testing.T, test func(*world)) { withKubelets(t, 10*time.Second, test) }

func withKubelets(t *testing.T, period time.Duration, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{Clientset: fake.NewSimpleClientset(), t: t, period: period, silent: map[string]bool{}}
		w.cloud = &cloud{machines: map[providers.MachineID]providers.Machine{}, holders: map[providers.DiskID]providers.MachineID{}}
		w.PrependReactor("list", "pods", w.listPods)
		w.PrependReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
			var err error
			w.do(func() {
				if w.refuse != nil {
					err = w.refuse(action)
				}
			})
			return err != nil, nil, err
		})
		for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
			w.addNode(name)
			w.add(w.lease(name))
			w.background(func(ctx context.Context) { w.kubelet(ctx, name) })
		}
		w.addVolume("db")
		w.attach("db", "a")
		w.add(newPod("db", "old", "a", true))
		test(w)
	})
}

func (w *world) do(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) add(objects ...runtime.Object) {
	for _, object := range objects {
		w.must(w.Tracker().Add(object))
	}
}

func (w *world) background(run func(context.Context)) {
	var running sync.WaitGroup
	w.t.Cleanup(running.Wait)
	running.Go(func() { run(w.t.Context()) })
}

// listPods honours the selector by node, which the fake ignores.
func (w *world) listPods(action clienttesting.Action) (bool, runtime.Object, error) {
	node, selected := action.(clienttesting.ListAction).GetListRestrictions().Fields.RequiresExactMatch("spec.nodeName")
	all, err := w.Tracker().List(pods, corev1.SchemeGroupVersion.WithKind("Pod"), action.GetNamespace())
	list := all.(*corev1.PodList)
	list.Items = slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return selected && pod.Spec.NodeName != node })
	return true, list, err
}

func meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name), CreationTimestamp: metav1.Now()}
}

func (w *world) addNode(name string) {
	w.cloud.set(name, providers.Machine{State: providers.Running})
	w.add(&corev1.Node{
		ObjectMeta: meta("", name), Spec: corev1.NodeSpec{ProviderID: "cloud://" + name},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}, &storagev1.CSINode{ObjectMeta: meta("", name), Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: driver, NodeID: name}}}})
}

func (w *world) lease(name string) *coordinationv1.Lease {
	lease := &coordinationv1.Lease{ObjectMeta: meta(corev1.NamespaceNodeLease, name)}
	lease.OwnerReferences = []metav1.OwnerReference{{Kind: "Node", Name: name}}
	lease.ManagedFields = []metav1.ManagedFieldsEntry{{Time: &metav1.Time{Time: time.Now().Truncate(time.Second)}}}
	lease.Spec = coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(4 * w.period.Seconds()))}
	return lease
}

func (w *world) kubelet(ctx context.Context, name string) {
	for sleep.For(ctx, w.period) == nil {
		w.do(func() {
			if !w.silent[name] {
				_ = w.Tracker().Update(leases, w.lease(name), corev1.NamespaceNodeLease)
			}
		})
	}
}

func (w *world) silence(silent bool, names ...string) {
	w.do(func() {
		for _, name := range names {
			w.silent[name] = silent
		}
	})
}

func (w *world) addVolume(name string) {
	w.add(&corev1.PersistentVolume{ObjectMeta: meta("", name), Spec: corev1.PersistentVolumeSpec{
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name}},
		ClaimRef:               &corev1.ObjectReference{Namespace: "apps", Name: name, UID: types.UID(name)},
	}}, &corev1.PersistentVolumeClaim{ObjectMeta: meta("apps", name), Spec: corev1.PersistentVolumeClaimSpec{VolumeName: name}})
}

func (w *world) attach(volume, node string) { w.attachVia(volume, node, node) }

func (w *world) attachVia(volume, node, machine string) {
	w.cloud.do(func() { w.cloud.holders[providers.DiskID(volume)] = providers.MachineID(machine) })
	attachment := &storagev1.VolumeAttachment{ObjectMeta: meta("", volume+"-on-"+node), Status: storagev1.VolumeAttachmentStatus{Attached: true}}
	attachment.Annotations = map[string]string{"csi.alpha.kubernetes.io/node-id": machine}
	attachment.Spec = storagev1.VolumeAttachmentSpec{Attacher: driver, NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume}}
	w.add(attachment)
}

// detach is Kubernetes and the driver letting go.
func (w *world) detach(volume, node string) {
	w.cloud.do(func() { delete(w.cloud.holders, providers.DiskID(volume)) })
	_ = w.Tracker().Delete(attachments, "", volume+"-on-"+node) // unmoor may have been first.
}

func newPod(name string, uid types.UID, node string, ready bool) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: meta("apps", name), Status: corev1.PodStatus{Phase: corev1.PodPending}}
	pod.UID, pod.OwnerReferences = uid, []metav1.OwnerReference{{Kind: "StatefulSet", Name: "db", UID: "owner", Controller: new(true)}}
	pod.Spec = corev1.PodSpec{NodeName: node, Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "db"},
	}}}}
	if ready {
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	}
	return pod
}

func (w *world) putPod(pod *corev1.Pod) {
	if w.Tracker().Update(pods, pod, pod.Namespace) != nil {
		w.add(pod)
	}
}

func (w *world) config() shared.Config {
	return shared.Config{Kube: w.Clientset, Providers: []providers.Provider{w.cloud}}
}

// run starts the service, and lets its first sweep end.
func (w *world) run() {
	w.background(func(ctx context.Context) {
		engine := &service.Engine{Config: w.config(), OnUpdate: func(update shared.Update) {
			w.do(func() { w.findings = append(w.findings, update.Report.Findings...) })
		}}
		relay := &service.Relay{Kube: w.Clientset, SweepInterval: 24 * time.Hour}
		if err := service.Run(ctx, service.Config{Relay: relay, Engine: engine, Metrics: metrics.New(), Log: slog.New(slog.DiscardHandler)}); err != nil {
			w.t.Error(err)
		}
	})
	time.Sleep(time.Second)
}

func (w *world) handle(signals ...events.Signal) (result report.Report, took time.Duration) {
	w.t.Helper()
	began := time.Now()
	result, err := shared.New(w.config()).Handle(w.t.Context(), signals...)
	w.must(err)
	return result, time.Since(began)
}

func (w *world) within(limit time.Duration, what string, done func() bool) {
	w.t.Helper()
	for began := time.Now(); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > limit {
			w.do(func() {
				w.t.Fatalf("%s took more than %s; the last findings: %+v", what, limit, w.findings[max(len(w.findings)-3, 0):])
			})
		}
	}
}

func (w *world) tainted(name string) func() bool {
	return func() bool {
		node, err := w.Tracker().Get(nodes, "", name)
		return err == nil && wellknown.HasOurTaint(node.(*corev1.Node))
	}
}

func (w *world) evicted(name string) func() bool {
	return func() bool {
		_, err := w.Tracker().Get(pods, "apps", name)
		return err != nil
	}
}

func (w *world) reported(wanted func(report.Finding) bool) (found []report.Finding) {
	w.do(func() {
		found = slices.DeleteFunc(slices.Clone(w.findings), func(f report.Finding) bool { return !wanted(f) })
	})
	return found
}

func (w *world) outcomes(outcome report.Outcome) []report.Finding {
	return w.reported(func(f report.Finding) bool { return f.Outcome == outcome && f.Code == report.DeadMachineHoldsVolume })
}

// destroy ends a machine for good.
func (w *world) destroy(name string) {
	w.silence(true, name)
	w.cloud.set(name, providers.Machine{State: providers.Gone})
}
