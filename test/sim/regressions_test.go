package sim

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/sim/memkube"
)

// Each test here keeps a fault that the engine once had, or a moment that few histories hit.

// overSeeds plays one history with many different delays and choices.
func overSeeds(t *testing.T, s setup, faults ...fault) {
	for s.Seed = range 40 {
		h := history{s, faults}
		if w := play(t, h, false); len(w.violations) > 0 {
			t.Fatal(explain(t, h, w))
		}
	}
}

// The Lease is read in time, but the answer takes so long that a new machine has
// the node's name and runs its pods by then.
func TestASlowAnswerAboutTheLeaseIsNotActedOn(t *testing.T) {
	nodeStays.follow(t, func(t *testing.T, w *world) {
		w.slowAnswer = func(request memkube.Request) time.Duration {
			if request.Verb != "get" || request.Resource != "leases" || len(w.machines) > w.NodeCount {
				return 0
			}
			w.addMachine("node-0")
			return 40 * time.Second
		}
		if w.sweep(); w.made(report.TaintNode) > 0 {
			t.Error("the live node was tainted")
		}
	})
}

// The attacher never tried the attachment, as its node had no id left.
func TestAnUntriedAttachmentDoesNotHideADeadHolder(t *testing.T) {
	inWorld(t, plain.with(func(s *setup) { s.Tagged = true }), func(t *testing.T, w *world) {
		w.strike(stop, stripByHand)
		w.addPod(w.workloads[0], "node-0")
		w.run(30 * time.Second)
		w.strike(deleteNode)
		w.run(3 * time.Minute)
		if va := w.Attachments.Get("statefulset0-on-node-0"); va == nil || len(va.Finalizers) > 0 {
			t.Fatalf("want an untried attachment, got %v", va)
		}
		if w.sweep(); !w.runUntil(2*lastRetry, w.podRuns) {
			t.Error("the pod does not run")
		}
	})
}

func TestTheHolderIsNotedThoughItsDiskCannotBeRead(t *testing.T) {
	for seed := range uint64(40) {
		inWorld(t, plain.with(func(s *setup) { s.Seed = seed }), func(t *testing.T, w *world) {
			w.strike(stop, deleteNode, cloudFails)
			w.intercept = func(wr write) error {
				if wr.kind == failPod && w.made(report.NoteHolder) == 0 {
					t.Error("the repair begins without a note")
				}
				return nil
			}
			w.sweep()
		})
	}
}

func TestTheNextAttachIsHurriedAfterACrash(t *testing.T) {
	stray.follow(t, func(t *testing.T, w *world) {
		crashAfter(report.RemoveDetachClaim)(w)
		if w.sweep(); !w.runUntil(2*time.Second, func() bool { return w.holderOf(w.workloads[0]) != nil }) {
			t.Error("the pod waits for the attacher's back-off")
		}
	})
}

func TestTheTaintGoesAtTheFirstHeartbeatWhileAStepWaits(t *testing.T) {
	detachJams.follow(t, func(t *testing.T, w *world) {
		in := w.startSweep(crash{})
		w.run(5 * time.Second)
		tainted := func() bool { return wellknown.HasOurTaint(w.Nodes.Get("node-0")) }
		w.do(func() {
			if !tainted() {
				t.Error("no taint")
			}
		})
		w.strike(replace)
		if !w.runUntil(3*time.Second, func() bool { return !tainted() || in.done }) || tainted() {
			t.Error("the taint stays on a live node")
		}
	})
}

func TestTheTaintGoesDuringAPauseAndSomebodyElsesStays(t *testing.T) {
	stopped.follow(t, func(t *testing.T, w *world) {
		machineReturns(w)
		theirs := corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "theirs", Effect: corev1.TaintEffectPreferNoSchedule}
		w.editNode(func(node *corev1.Node) { node.Spec.Taints = append(node.Spec.Taints, theirs) })
		pauses(w)
		w.sweep()
		if taints := w.Nodes.Get("node-0").Spec.Taints; !slices.Equal(taints, []corev1.Taint{theirs}) {
			t.Errorf("the taints are %v", taints)
		}
	})
}

func TestARepairThatAnotherInvocationMadeWakesNobody(t *testing.T) {
	nodeStays.follow(t, func(t *testing.T, w *world) {
		held := false
		w.slowAnswer = func(request memkube.Request) time.Duration {
			if held || !readsThePause(request) {
				return 0
			}
			held = true
			return 8 * time.Second
		}
		late := w.startSweep(crash{})
		w.run(time.Second)
		w.sweep()
		findings := w.await(late).report.Findings
		if len(findings) != 1 || findings[0].Code != report.DeadMachineHoldsVolume || findings[0].Severity != report.Info {
			t.Errorf("the late invocation reports %v", findings)
		}
	})
}

// slowOnce holds up the first answer to one kind of request.
func (w *world) slowOnce(verb, resource string, delay time.Duration) {
	w.slowAnswer = func(request memkube.Request) time.Duration {
		if request.Verb != verb || request.Resource != resource {
			return 0
		}
		w.slowAnswer = nil
		return delay
	}
}

// The API server's clock is known only to a second, so one invocation taints a node that another does not yet find silent.
func TestTheTaintStaysThoughAnotherInvocationPlacesTheSilenceLater(t *testing.T) {
	for ahead := time.Duration(0); ahead < time.Second; ahead += busyTick {
		for offset := time.Duration(0); offset < 1500*time.Millisecond; offset += busyTick {
			inWorld(t, plain.with(func(s *setup) { s.ServerAhead = ahead }), func(t *testing.T, w *world) {
				w.strike(terminate)
				w.run(8400 * time.Millisecond)
				w.startSweep(crash{})
				w.run(offset + 500*time.Millisecond)
				if w.sweep(); w.made(report.UntaintNode) > 0 {
					t.Error("the taint came off a dead node")
				}
			})
		}
	}
}

// The pod has moved on to a second dead node, whose attach fails, while the disk cannot be read.
func TestAGuessAtTheHolderDoesNotReplaceItsNote(t *testing.T) {
	inWorld(t, plain.with(func(s *setup) { s.NodeCount, s.DriverFailsOnDead = 3, true }), func(t *testing.T, w *world) {
		w.strike(stop)
		w.run(time.Minute)
		w.intercept = func(wr write) error {
			if wr.kind == report.DetachDisk {
				return errRefused
			}
			return nil
		}
		w.sweep()
		note := func() string { return w.Volumes.Get("statefulset0").Annotations[wellknown.HolderAnnotation] }
		first, next := note(), w.machineOf(w.podOf(w.workloads[0]).Spec.NodeName)
		w.do(func() { w.shutDown(next, cloud.Stopped, 0) })
		w.run(time.Minute)
		w.disksUnread = true
		if w.sweep(); first == "" || note() != first || w.made(report.TaintNode) != 2 {
			t.Errorf("the note %s became %s, after %d taints", first, note(), w.made(report.TaintNode))
		}
	})
}

// The node stays Ready for 50 s, and has the most room once the controller has left it.
func TestACSIControllerAloneOnADeadNodeIsReplacedOnce(t *testing.T) {
	overSeeds(t, plain.with(func(s *setup) { s.NodeCount, s.Workloads = 2, []workloadKind{statefulSet, csiController} }),
		fault{Kind: terminate, Target: 1}, fault{Kind: signal, Signal: events.MachineDown, Target: 1})
	overSeeds(t, plain.with(func(s *setup) { s.NodeCount, s.Workloads = 3, []workloadKind{statefulSet, job, csiController} }),
		fault{Kind: stop, Target: 1}, fault{Kind: signal, Signal: events.MachineDown, Target: 1})
}
