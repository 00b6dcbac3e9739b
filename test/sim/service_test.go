package sim

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/sim/memkube"
)

// These tests leave everything to unmoor run at its defaults. Each is over before its second sweep.

func underService(t *testing.T, s setup, test func(*testing.T, *world)) {
	t.Helper()
	inWorld(t, s, served(test))
}

func served(test func(*testing.T, *world)) func(*testing.T, *world) {
	return func(t *testing.T, w *world) {
		w.serve(defaultSweepInterval)
		w.run(15 * time.Second)
		test(t, w)
	}
}

func (w *world) wantPodWithin(t *testing.T, limit time.Duration) {
	t.Helper()
	if !w.runUntil(limit, func() bool { return w.podRuns() && w.working(w.runningOn(w.workloads[0])) }) {
		t.Errorf("the pod does not run within %s", limit)
	}
}

func (w *world) wantNever(t *testing.T, codes ...report.Code) {
	t.Helper()
	w.do(func() {
		if i := slices.IndexFunc(w.updates, func(f report.Finding) bool { return slices.Contains(codes, f.Code) }); i >= 0 {
			t.Errorf("the service reported %s: %s", w.updates[i].Code, w.updates[i].Summary)
		}
	})
}

func TestASlowShutdownIsRepairedAsSoonAsItEnds(t *testing.T) {
	underService(t, plain, func(t *testing.T, w *world) {
		w.inflict(fault{Kind: stop, For: 48 * time.Second})
		w.wantPodWithin(t, 48*time.Second+5*time.Second)
	})
}

func TestAWatchedSilenceIsNotRoundedUpToTheAPIServersSeconds(t *testing.T) {
	for death, silence := range map[faultKind]time.Duration{terminate: goneSilence, stop: stoppedSilence} {
		for seed := range uint64(4) {
			underService(t, plain.with(func(s *setup) { s.Seed, s.NodeCount = seed, 3 }), func(t *testing.T, w *world) {
				w.strike(death)
				w.wantPodWithin(t, time.Minute)
				w.do(func() {
					if late := w.taintedAt["node-0"].Sub(w.lastBeat["node-0"]) - silence; late < 0 || late > 500*time.Millisecond {
						t.Errorf("%s: the taint came %s after the silence was long enough", death, late)
					}
				})
			})
		}
	}
}

func TestAHungMachineIsRepairedSoonAfterAPersonPowersItOff(t *testing.T) {
	for _, hangs := range []time.Duration{85 * time.Second, 4 * time.Minute, 14 * time.Minute} {
		underService(t, plain, func(t *testing.T, w *world) {
			w.strike(partition)
			w.run(hangs)
			w.strike(stop)
			w.wantPodWithin(t, 12*time.Second)
		})
	}
}

func TestAPodIsNotLeftOnASecondMachineThatStoppedWithTheFirst(t *testing.T) {
	for seed := range uint64(8) {
		underService(t, plain.with(func(s *setup) { s.Seed, s.NodeCount = seed, 3 }), func(t *testing.T, w *world) {
			w.strike(stop)
			w.inflict(fault{Kind: stop, Target: 1})
			w.wantPodWithin(t, time.Minute)
		})
	}
}

func TestADiskLostInARebootIsAttachedAgainUnasked(t *testing.T) {
	underService(t, plain, func(t *testing.T, w *world) {
		w.strike(drift.faults...)
		w.run(time.Until(w.machineOf("node-0").bootedAt))
		w.wantPodWithin(t, 20*time.Second)
	})
}

func TestTheTaintComesOffThoughTheAPIServerRefusesForAMoment(t *testing.T) {
	underService(t, plain, func(t *testing.T, w *world) {
		w.strike(stop)
		w.wantPodWithin(t, time.Minute)
		w.strike(start)
		var refusals time.Time
		w.do(func() {
			w.onRequest = func(request memkube.Request) error {
				if refusals.IsZero() && request.Verb == "patch" {
					refusals = time.Now()
				}
				if time.Since(refusals) < 2500*time.Millisecond {
					return apierrors.NewForbidden(schema.GroupResource{Resource: request.Resource}, request.Name, nil)
				}
				return nil
			}
		})
		w.run(time.Until(w.machineOf("node-0").bootedAt))
		if !w.runUntil(15*time.Second, func() bool { return !taintedByUnmoor(w.Nodes.Get("node-0")) }) || refusals.IsZero() {
			t.Error("the taint stays, or nothing was refused")
		}
	})
}

func TestAnAbsentAPIServerMakesNoNodeSilent(t *testing.T) {
	for seed := range uint64(8) {
		underService(t, plain.with(func(s *setup) { s.Seed, s.NodeCount, s.RealKubelet = seed, 4, true }), func(t *testing.T, w *world) {
			w.inflict(fault{Kind: apiAway, For: 45 * time.Second})
			w.run(2 * time.Minute)
			w.wantNever(t, report.MachineStillRunning)
		})
	}
}

func TestKubeletsThatRenewSlowlyCostNoCloudCall(t *testing.T) {
	underService(t, plain.with(func(s *setup) { s.NodeCount, s.RenewEvery = 20, 30*time.Second }), func(t *testing.T, w *world) {
		var before int
		w.do(func() { before = w.cloudReads })
		w.run(3 * time.Minute)
		w.do(func() {
			if w.cloudReads > before {
				t.Errorf("%d reads of the cloud", w.cloudReads-before)
			}
		})
	})
}

func TestTheDriverGoesFirstThoughTheCacheLacksItsAttachment(t *testing.T) {
	underService(t, plain.with(func(s *setup) { s.NodeCount = 4 }), func(t *testing.T, w *world) {
		w.do(func() {
			w.stalledWatch = "volumeattachments"
			w.Nodes.Edit("node-0", func(node *corev1.Node) { node.Spec.Unschedulable = true })
		})
		w.strike(deletePod)
		w.run(time.Minute)
		w.strike(driverHangs)
		var next *machine
		w.do(func() {
			next = w.runningOn(w.workloads[0])
			w.shutDown(next, cloud.Stopped, 0)
		})
		detached := w.runUntil(90*time.Second, func() bool { return w.made(report.DetachDisk) > 0 })
		w.do(func() {
			if turn := time.Since(w.taintedAt[next.node]); !detached || turn < driversTurn {
				t.Errorf("the driver had %s; detached: %t", turn, detached)
			}
		})
		w.wantNever(t, report.AttachmentUnknownToCluster)
	})
}
