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
)

// These tests have what is particular to one cloud.

var (
	likeHetzner = plain.with(func(s *setup) { s.LocksMachine = true })
	likeLinode  = plain.with(func(s *setup) { s.DriverRetries = true })
	likeGKE     = plain.with(func(s *setup) { s.DetachNamesMachine, s.ReusesIDs = true, true })
)

// The provider's own last read of the holder outlasts the proof, and the machine starts meanwhile.
func TestNoDetachIsSentAfterItsProofHasExpired(t *testing.T) {
	for startsAfter := time.Duration(0); startsAfter < 60*time.Second; startsAfter += 3 * time.Second {
		stray.follow(t, func(_ *testing.T, w *world) {
			w.readsTake = 6 * time.Second
			w.startSweep(crash{})
			w.run(startsAfter)
			w.strike(start)
		})
	}
}

// The driver has looked at the holder, and its request is still being repeated when unmoor has freed the disk.
func TestTheNextAttachWaitsOutABlindDriversCall(t *testing.T) {
	overSeeds(t, likeLinode, fault{Kind: stop}, fault{Kind: driverSlow, For: time.Hour}, fault{At: 32 * time.Second, Kind: signal, Signal: signals[0]})
}

// The driver's early calls fail. A later one is still repeating its detach when the finalizer could come off.
func TestTheFinalizerStaysDuringABlindDriversCall(t *testing.T) {
	for seed := range uint64(20) {
		route{setup: likeLinode.with(func(s *setup) { s.Seed = seed }), faults: []faultKind{stop, driverSlow}}.follow(t, func(t *testing.T, w *world) {
			// The pod has no node yet, so the disk stays free and the driver sends its detach.
			cordon := func(is bool) { w.Nodes.Edit("node-1", func(node *corev1.Node) { node.Spec.Unschedulable = is }) }
			cordon(true)
			w.inflict(fault{Kind: driverFails, For: 10 * time.Second})
			w.intercept = func(wr write) error {
				if wr.kind == report.RemoveFinalizer && slices.ContainsFunc(w.requests, (*request).inTransit) {
					t.Error("the finalizer comes off while the driver's detach is on its way")
				}
				return nil
			}
			w.sweep()
			if cordon(false); !w.runUntil(time.Minute, w.podRuns) {
				t.Error("the pod does not run")
			}
		})
	}
}

// The credentials cannot see the machine, whose kubelet is cut off, and no disk is on it yet.
func TestAnInvisibleMachineWithAnAttachPendingIsNotGone(t *testing.T) {
	inWorld(t, plain.with(func(s *setup) { s.AttachTime = 10 * time.Minute }), func(t *testing.T, w *world) {
		w.Nodes.Delete("node-1", 0)
		w.strike(deletePod)
		if !w.runUntil(time.Minute, func() bool { return w.pendingOn(w.workloads[0].disk) }) {
			t.Fatal("no attach is pending")
		}
		w.machineOf("node-1").registered = false
		w.strike(partition, hiddenInAttach)
		w.run(time.Minute)
		if w.sweep(); len(w.repairWrites()) > 0 {
			t.Errorf("unmoor made %v", w.repairWrites())
		}
	})
}

// The same, where the attach has just finished, and the cloud's answers are from before that.
func TestAnInvisibleMachineIsNotGoneThoughItsAttachHasJustFinished(t *testing.T) {
	for seed := range uint64(20) {
		inWorld(t, plain.with(func(s *setup) { s.Seed, s.AttachTime = seed, 12*time.Second }), func(t *testing.T, w *world) {
			w.Nodes.Edit("node-0", func(node *corev1.Node) { node.Spec.Unschedulable = true })
			w.inflict(fault{Kind: partition, Target: 1, For: time.Hour})
			w.inflict(fault{Kind: hiddenInAttach, Target: 1, For: time.Hour})
			w.strike(deletePod, cloudLags)
			attached := w.runUntil(3*time.Minute, func() bool {
				va := w.Attachments.Get("statefulset0-on-node-1")
				return va != nil && va.Status.Attached
			})
			if w.sweep(); !attached || len(w.repairWrites()) > 0 {
				t.Errorf("attached: %t, and unmoor made %v", attached, w.repairWrites())
			}
		})
	}
}

// The same, for a process that has seen the machine alive.
func TestASightedMachineWithAnAttachPendingIsNotGone(t *testing.T) {
	inWorld(t, plain.with(func(s *setup) { s.AttachTime = 10 * time.Minute }), served(func(t *testing.T, w *world) {
		w.inflict(fault{Kind: partition, Target: 1, For: time.Hour})
		w.inflict(fault{Kind: hiddenInAttach, Target: 1, For: time.Hour})
		w.strike(deletePod)
		if w.run(3 * time.Minute); !w.pendingOn(w.workloads[0].disk) || len(w.repairWrites()) > 0 {
			t.Errorf("unmoor made %v", w.repairWrites())
		}
	}))
}

func TestOneSweepFreesEveryDiskOfAMachineThatLocks(t *testing.T) {
	for _, driverWorks := range []bool{false, true} {
		s := likeHetzner.with(func(s *setup) {
			s.Workloads, s.OneNode, s.DriverFailsOnDead, s.DetachTime = slices.Repeat(s.Workloads, 4), true, !driverWorks, 3*time.Second
		})
		route{setup: s, faults: []faultKind{stop}}.follow(t, func(t *testing.T, w *world) {
			if in := w.sweep(); in.report.Failed() {
				t.Error("an action failed:", in.told(false))
			}
			for _, load := range w.workloads {
				if w.holderOf(load) == w.machineOf("node-0") {
					t.Errorf("the disk of %s is still on the machine", load.name)
				}
			}
			if !w.runUntil(time.Minute, w.allPodsRun) {
				t.Error("some pod does not run")
			}
		})
	}
}

// An instance group has made a new machine under the old id, and no read fell into the gap.
func TestAMachineIsGoneOnceItsSuccessorShows(t *testing.T) {
	for _, power := range []cloud.Power{cloud.Starting, cloud.Running} {
		t.Run(string(power), func(t *testing.T) {
			overSkews(t, likeGKE, func(t *testing.T, w *world) {
				w.inflict(fault{Kind: stop, For: time.Minute})
				w.run(40 * time.Second)
				w.strike(terminate)
				w.inflict(fault{Kind: replace, For: 2 * time.Minute})
				w.setPower(w.machineOf("node-0"), power)
				w.sweep()
				if w.reported(report.MachineStillRunning, "") || !w.runUntil(5*time.Second, w.podRuns) {
					t.Errorf("the pod runs: %t, and the sweep reports %v", w.podRuns(), w.lastSweep.Findings)
				}
			})
		})
	}
}

// After an outage of the API server, the scheduler may not have heard of the taint yet.
func TestAPodThatIsPlacedOnARepairedNodeMovesAgain(t *testing.T) {
	for _, signal := range []events.Signal{{Kind: events.Sweep}, {Kind: events.NodeSilent, Node: "node-0"}} {
		nodeStays.follow(t, func(t *testing.T, w *world) {
			w.sweep()
			w.do(func() {
				w.Pods.Delete("statefulset0-0", 0)
				w.addPod(w.workloads[0], "node-0")
				clear(w.replaced)
			})
			w.run(time.Minute)
			if w.await(w.handle(crash{}, signal)); !w.runUntil(2*time.Minute, w.podRuns) {
				t.Errorf("the pod does not run after %s", signal.Kind)
			}
		})
	}
}

func TestATaintFromBeforeTheLastHeartbeatProvesNothing(t *testing.T) {
	inWorld(t, plain.with(func(s *setup) { s.Workloads, s.DetachNamesMachine = []workloadKind{otherDriver}, true }), func(t *testing.T, w *world) {
		w.editNode(func(node *corev1.Node) {
			node.Spec.Taints = wellknown.Taints()
			for i := range node.Spec.Taints {
				node.Spec.Taints[i].TimeAdded = new(w.Now())
			}
		})
		w.run(time.Minute)
		w.strike(terminate)
		w.run(time.Minute)
		w.intercept = func(wr write) error {
			if wr.kind == report.UntaintNode {
				return errRefused
			}
			return nil
		}
		if w.sweep(); w.made(failPod) > 0 {
			t.Error("the pod was deleted on a bare \"not found\"")
		}
	})
}
