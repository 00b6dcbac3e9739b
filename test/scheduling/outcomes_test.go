package scheduling

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
)

func unschedulable() *corev1.Pod {
	pod := newPod("db", "new", "", false)
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "Insufficient memory"}}
	return pod
}

// onEviction plays the controllers, once unmoor has deleted db.
func (w *world) onEviction(then func()) {
	w.background(func(ctx context.Context) {
		for !w.evicted("db")() {
			if sleep.For(ctx, 100*time.Millisecond) != nil {
				return
			}
		}
		w.detach("db", "a")
		then()
	})
}

func (w *world) sweepAfterDeath() (report.Finding, time.Duration) {
	w.t.Helper()
	w.destroy("a")
	time.Sleep(20 * time.Second)
	result, took := w.handle(events.Signal{Kind: events.Sweep})
	return result.Findings[0], took
}

func TestARepairEndsWhenItsPodIsReady(t *testing.T) {
	withWorld(t, func(w *world) {
		w.onEviction(func() {
			w.putPod(newPod("db", "new", "b", false))
			time.Sleep(20 * time.Second)
			w.putPod(newPod("db", "new", "b", true))
		})
		finding, took := w.sweepAfterDeath()
		if finding.Outcome != report.Repaired || len(finding.Pods) != 1 || took < 20*time.Second || took > 22*time.Second {
			w.t.Fatalf("after %s: %+v", took, finding)
		}
		if pod := finding.Pods[0]; !pod.Ready || pod.Node != "b" || pod.DownSeconds < 40 || pod.DownSeconds > 42 {
			w.t.Errorf("the pod: %+v", pod)
		}
	})
}

func replica(name string, ready bool) *corev1.Pod {
	pod := newPod(name, types.UID(name), "b", ready)
	pod.OwnerReferences[0].Kind = "ReplicaSet"
	return pod
}

func (w *world) makeDBAReplica() {
	old := newPod("db", "old", "a", true)
	old.OwnerReferences[0].Kind = "ReplicaSet"
	w.putPod(old)
}

func TestADeploymentsPodIsFollowedToItsReplacement(t *testing.T) {
	withWorld(t, func(w *world) {
		w.makeDBAReplica()
		w.onEviction(func() { w.putPod(replica("db-x7", true)) })
		if finding, _ := w.sweepAfterDeath(); finding.Outcome != report.Repaired || finding.Pods[0].Replacement != "db-x7" {
			w.t.Errorf("%+v", finding)
		}
	})
}

func TestAnotherReadyReplicaIsNoAllClear(t *testing.T) {
	for name, play := range map[string]func(*world){
		"one that ran before": func(w *world) {
			sibling := replica("db-k2", true)
			sibling.Spec.Volumes[0].PersistentVolumeClaim.ClaimName = "other"
			w.putPod(sibling)
			w.onEviction(func() {})
		},
		"one that came after a replacement which still waits": func(w *world) {
			w.onEviction(func() {
				w.putPod(replica("db-x7", false))
				time.Sleep(2 * time.Second)
				w.putPod(replica("db-k2", true))
			})
		},
	} {
		withWorld(t, func(w *world) {
			w.makeDBAReplica()
			play(w)
			if finding, _ := w.sweepAfterDeath(); finding.Outcome != report.PodsDown {
				w.t.Errorf("%s: %+v", name, finding)
			}
		})
	}
}

func TestASweepNamesAPodThatStaysDownAndDoesNotHangAround(t *testing.T) {
	for reason, test := range map[string]struct {
		replacement func() *corev1.Pod
		limit       time.Duration
	}{
		"Insufficient memory":   {unschedulable, 15 * time.Second},
		"has not replaced it":   {func() *corev1.Pod { return newPod("other", "new", "b", true) }, 15 * time.Second},
		"waits for its volumes": {func() *corev1.Pod { return newPod("db", "new", "b", false) }, 65 * time.Second},
	} {
		withWorld(t, func(w *world) {
			w.onEviction(func() { w.putPod(test.replacement()) })
			finding, took := w.sweepAfterDeath()
			if finding.Outcome != report.PodsDown || !finding.NeedsPerson() || !strings.Contains(finding.Obstacle(), reason) || took > test.limit {
				w.t.Errorf("want %q; after %s: %+v", reason, took, finding)
			}
		})
	}
}

func TestRunReportsAPodDownOnceAndThenItsRecovery(t *testing.T) {
	withWorld(t, func(w *world) {
		w.run()
		w.onEviction(func() { w.putPod(unschedulable()) })
		w.destroy("a")
		if time.Sleep(10 * time.Minute); len(w.outcomes(report.PodsDown)) != 1 || len(w.outcomes(report.Repaired)) != 0 {
			w.t.Fatalf("findings: %+v", w.findings)
		}
		w.putPod(newPod("db", "new", "b", true))
		if time.Sleep(time.Minute); len(w.outcomes(report.Repaired)) != 1 {
			w.t.Errorf("findings: %+v", w.findings)
		}
	})
}

// beginDetach deletes db's attachment, which the attacher's finalizer then keeps.
func (w *world) beginDetach() error {
	object, err := w.Tracker().Get(attachments, "", "db-on-a")
	if err != nil {
		return err
	}
	attachment := object.(*storagev1.VolumeAttachment)
	attachment.DeletionTimestamp, attachment.Finalizers = new(metav1.Now()), []string{"external-attacher/csi-example-com"}
	return w.Tracker().Update(attachments, attachment, "")
}

func TestAStalledRepairIsNotRepaired(t *testing.T) {
	withWorld(t, func(w *world) {
		// The driver never finishes, and the cloud's detach takes no effect.
		w.PrependReactor("delete", "volumeattachments", func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, w.beginDetach()
		})
		w.silence(true, "a")
		w.cloud.set("a", stopped)
		time.Sleep(time.Minute)
		result, _ := w.handle(events.Signal{Kind: events.NodeSilent, Node: "a"})
		finding := result.Findings[0]
		if !finding.Has(report.Done) || !finding.NeedsPerson() || finding.Obstacle() == "" || !result.Retry {
			w.t.Errorf("retry %t: %+v", result.Retry, finding)
		}
	})
}

func TestASignalIsSettledWhenItsNodeIsOrGivenUpAfterTenMinutesOfFailure(t *testing.T) {
	withWorld(t, func(w *world) {
		scheduler, settled := shared.New(w.config()).NewScheduler(nil), map[string]error{}
		w.background(func(ctx context.Context) { scheduler.Run(ctx, func(shared.Update) {}) })
		w.destroy("a")
		w.silence(true, "b")
		time.Sleep(20 * time.Second)
		w.do(func() {
			w.refuse = func(action clienttesting.Action) error {
				if action.GetResource() != pods || action.GetVerb() == "get" || action.GetVerb() == "list" {
					return nil
				}
				return apierrors.NewForbidden(pods.GroupResource(), "db", errors.New("a policy"))
			}
		})
		for _, node := range []string{"a", "b", "c"} {
			scheduler.Submit(events.Signal{Kind: events.NodeSilent, Node: node}, func(err error) { w.do(func() { settled[node] = err }) })
		}
		expect := func(after time.Duration, count int) {
			time.Sleep(after)
			w.do(func() {
				if len(settled) != count || settled["b"] != nil || settled["c"] != nil {
					w.t.Fatalf("want %d settled: %v", count, settled)
				}
			})
		}
		expect(9*time.Minute, 1)
		w.silence(false, "b")
		if expect(3*time.Minute, 3); settled["a"] == nil || !strings.Contains(settled["a"].Error(), "a policy") {
			w.t.Errorf("a was given up for: %v", settled["a"])
		}
		w.do(func() { w.refuse = nil })
		w.within(5*time.Minute+time.Second, "the eviction", w.evicted("db"))
	})
}
