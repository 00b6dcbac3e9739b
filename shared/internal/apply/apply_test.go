package apply

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/clouds"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// cloud has one machine, vm, which holds one disk.
type cloud struct {
	providers.Provider
	latency time.Duration
	refuses error

	mu     sync.Mutex
	power  providers.State
	freed  bool
	writes []string
}

func (c *cloud) Traits() providers.Traits {
	return providers.Traits{Name: "cloud", DetachNamesMachine: true}
}

func (c *cloud) Connect(context.Context, func()) (providers.Client, error) { return c, nil }

func (c *cloud) Read(ctx context.Context, _ providers.Query) (providers.Inventory, error) {
	err := sleep.For(ctx, c.latency)
	c.mu.Lock()
	defer c.mu.Unlock()
	disk := providers.Disk{ID: "disk"}
	if !c.freed {
		disk.Holders = []providers.Holder{{Machine: "vm"}}
	}
	return providers.Inventory{
		Machines: map[providers.MachineID]providers.Machine{"vm": {ID: "vm", State: c.power}},
		Disks:    map[providers.DiskID]providers.Disk{"disk": disk},
	}, err
}

// write reads once more before it sends, as the real providers do.
func (c *cloud) write(name string, notAfter time.Time, effect func()) error {
	time.Sleep(c.latency)
	if err := errors.Join(c.refuses, providers.BeforeExpiry(notAfter)); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writes = append(c.writes, name)
	effect()
	return nil
}

func (c *cloud) Detach(_ context.Context, request providers.Detach) error {
	return c.write("detach", request.NotAfter, func() { c.freed = true })
}

func (c *cloud) PowerOff(_ context.Context, request providers.Power) error {
	return c.write("off", request.NotAfter, func() { c.power = providers.Stopped })
}

func (c *cloud) PowerOn(_ context.Context, request providers.Power) error {
	return c.write("on", request.NotAfter, func() { c.power = providers.Running })
}

// world has the silent node a on the stopped machine vm, with two pods and their attachments.
type world struct {
	*fake.Clientset
	t     *testing.T
	cloud *cloud
	plan.Finding
}

func meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name)}
}

func target(kind, namespace, name string) plan.Target {
	return plan.Target{Object: report.Object{Kind: kind, Namespace: namespace, Name: name}, UID: types.UID(name)}
}

var (
	silence = safety.Silence{Node: "a", NodeUID: "a"}
	death   = &safety.Death{Cloud: "cloud", Silence: silence, Machines: []safety.DeadMachine{{ID: "vm", Fate: safety.Fate{State: providers.Stopped}}}}
	taint   = plan.Step{Type: report.TaintNode, Stage: plan.Taint, Target: target("Node", "", "a"), Death: death}
	detach  = plan.Step{Type: report.DetachDisk, Stage: plan.Release, Death: death, Volume: &plan.Volume{
		DetachCheck: safety.DetachCheck{Cloud: "cloud", Disk: "disk"}, Holder: "vm", Traits: (*cloud)(nil).Traits(),
	}}
	powerOff = plan.Step{
		Type: report.PowerOffMachine, Power: &safety.Power{Cloud: "cloud", Machine: "vm", Silence: silence},
		Fence: &plan.Fence{After: &state.Fence{Node: "a", Cloud: "cloud", Machine: "vm", Phase: state.FenceIntended}},
	}
)

func withWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, cloud: &cloud{power: providers.Stopped}, Clientset: fake.NewSimpleClientset(
			&corev1.Node{ObjectMeta: meta("", "a")}, &corev1.PersistentVolume{ObjectMeta: meta("", "pv")},
			&corev1.Pod{ObjectMeta: meta("db", "one")}, &storagev1.VolumeAttachment{ObjectMeta: meta("", "one")},
			&corev1.Pod{ObjectMeta: meta("db", "two")}, &storagev1.VolumeAttachment{ObjectMeta: meta("", "two")},
		)}
		w.Objects = []report.Object{{Kind: "Node", Name: "a"}}
		test(w)
	})
}

// apply checks the steps' results, and returns the outcome.
func (w *world) apply(steps []plan.Step, want ...report.Result) Outcome {
	w.t.Helper()
	finding := w.Finding
	finding.Steps = steps
	for _, step := range steps {
		finding.Actions = append(finding.Actions, report.Action{Type: step.Type, Result: report.Planned})
	}
	set := clouds.NewSet([]providers.Provider{w.cloud}, func(string) {})
	outcome := New(kube.New(w.Clientset), set, slog.New(slog.DiscardHandler)).Apply(w.t.Context(), finding, func() {})
	if !slices.EqualFunc(outcome.Actions, want, func(a report.Action, result report.Result) bool { return a.Result == result }) {
		w.t.Errorf("got %+v, want %v", outcome.Actions, want)
	}
	return outcome
}

func (w *world) wroteNothing() {
	w.t.Helper()
	for _, request := range w.Clientset.Actions() {
		if request.GetVerb() != "get" && request.GetResource().Resource != "events" {
			w.t.Errorf("wrote %+v", request)
		}
	}
}

func (w *world) add(object runtime.Object) {
	if err := w.Tracker().Add(object); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) fences() state.Fences {
	lease, _ := kube.New(w.Clientset).OwnLeases().Get(w.t.Context(), wellknown.FenceLease)
	fences, err := state.FencesFrom(lease)
	if err != nil {
		w.t.Fatal(err)
	}
	return fences
}

func TestTheTaintEvictsNothingByName(t *testing.T) {
	withWorld(t, func(w *world) {
		w.apply([]plan.Step{taint}, report.Done)
		node, _ := w.CoreV1().Nodes().Get(w.t.Context(), "a", metav1.GetOptions{})
		if !wellknown.OutOfService(node) || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }) {
			t.Errorf("the taints are %v", node.Spec.Taints)
		}
	})
}

func TestTheGateRefuses(t *testing.T) {
	unproven := taint
	unproven.Death = nil
	for name, test := range map[string]struct {
		step   plan.Step
		change func(*world)
		want   report.Result
	}{
		"a step that nobody has declared": {plan.Step{Type: "Reboot"}, func(*world) {}, report.Failed},
		"a step without its proof":        {unproven, func(*world) {}, report.Failed},
		"a plan that is held":             {taint, func(w *world) { w.Hold = "the brake is on" }, report.Skipped},
		"a machine that runs again":       {taint, func(w *world) { w.cloud.power = providers.Running }, report.Skipped},
		"an answer that is too old":       {taint, func(w *world) { w.cloud.latency = 11 * time.Second }, report.Skipped},
		"a pause since the plan": {taint, func(w *world) {
			w.add(&corev1.ConfigMap{ObjectMeta: meta(wellknown.Namespace, wellknown.SettingsName), Data: map[string]string{state.PausedKey: "true"}})
		}, report.Skipped},
		"a PV that was marked since the plan": {taint, func(w *world) {
			marked := &corev1.PersistentVolume{ObjectMeta: meta("", "ceph")}
			marked.Labels = map[string]string{wellknown.SkipLabel: "true"}
			w.add(marked)
			w.Affected = []plan.Target{target("PersistentVolume", "", "pv"), target("PersistentVolume", "", "ceph")}
		}, report.Skipped},
	} {
		t.Run(name, func(t *testing.T) {
			withWorld(t, func(w *world) {
				test.change(w)
				w.apply([]plan.Step{test.step}, test.want)
				w.wroteNothing()
			})
		})
	}
}

func TestAPermitsExpiryReachesTheCloudsRequest(t *testing.T) {
	for latency, want := range map[time.Duration]report.Result{4 * time.Second: report.Done, 9 * time.Second: report.Skipped} {
		withWorld(t, func(w *world) {
			w.cloud.latency = latency
			outcome := w.apply([]plan.Step{detach}, want)
			if sent := len(w.cloud.writes) > 0; sent != (want == report.Done) || outcome.Retry == sent {
				t.Errorf("at %s a call: sent %v, %+v", latency, w.cloud.writes, outcome)
			}
			if locks, _ := w.CoordinationV1().Leases(wellknown.Namespace).List(w.t.Context(), metav1.ListOptions{}); len(locks.Items) > 0 {
				t.Error("the lock is left")
			}
		})
	}
}

func TestAPodThatStaysHoldsUpOnlyItsOwnVolume(t *testing.T) {
	withWorld(t, func(w *world) {
		w.PrependReactor("patch", "pods", func(request clienttesting.Action) (bool, runtime.Object, error) {
			name := request.(clienttesting.PatchAction).GetName()
			return name == "one", nil, apierrors.NewForbidden(corev1.Resource("pods"), name, errors.New("a policy"))
		})
		var steps []plan.Step
		for _, name := range []string{"one", "two"} {
			pod := target("Pod", "db", name)
			steps = append(steps, plan.Step{Type: report.DeletePod, Stage: plan.Evict, Sequence: name, Target: pod, Death: death},
				plan.Step{Type: report.DeleteAttachment, Stage: plan.Release, Sequence: name, Target: target("VolumeAttachment", "", name), Death: death, After: []report.Object{pod.Object}})
		}
		w.apply(steps, report.Failed, report.Skipped, report.Done, report.Done)
	})
}

func TestOnlyOneFenceIsOpenAtATime(t *testing.T) {
	withWorld(t, func(w *world) {
		w.cloud.power = providers.Running
		w.apply([]plan.Step{powerOff}, report.Done)
		if fence := w.fences().Of("a"); fence == nil || fence.Phase != state.FenceOff {
			t.Errorf("the record is %+v", fence)
		}
		// Both plans date from before that record.
		w.cloud.power = providers.Running
		w.apply([]plan.Step{powerOff}, report.Skipped)
		other := powerOff
		other.Fence, w.Objects[0].Name = &plan.Fence{After: &state.Fence{Node: "b"}}, "b"
		w.apply([]plan.Step{other}, report.Skipped)
		if len(w.cloud.writes) != 1 {
			t.Errorf("sent %v", w.cloud.writes)
		}
	})
}

func TestAFencesIntentStaysOnlyIfItsRequestMayArrive(t *testing.T) {
	for refusal, stays := range map[error]bool{errors.Join(providers.ErrCredentials, providers.ErrNotDone): false, context.DeadlineExceeded: true} {
		withWorld(t, func(w *world) {
			w.cloud.power, w.cloud.refuses = providers.Running, refusal
			w.apply([]plan.Step{powerOff}, report.Failed)
			if fences := w.fences(); (len(fences) > 0) != stays {
				t.Errorf("after %v the records are %+v", refusal, fences)
			}
		})
	}
}

func TestNoPowerOffWithoutAStoredIntent(t *testing.T) {
	withWorld(t, func(w *world) {
		w.cloud.power = providers.Running
		w.PrependReactor("create", "leases", func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, apierrors.NewForbidden(corev1.Resource("leases"), "", errors.New("no right"))
		})
		w.apply([]plan.Step{powerOff}, report.Failed)
		if len(w.cloud.writes) > 0 {
			t.Errorf("sent %v", w.cloud.writes)
		}
	})
}
