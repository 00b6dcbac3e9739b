package sim

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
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

// The driver frees the disk and attaches it to the next machine, while the cloud
// still shows it on the dead one. The detach would hit the next machine.
func TestNoDetachOnALaggingAnswerOnceTheDriverHasFinished(t *testing.T) {
	overSeeds(t, plain.with(func(s *setup) { s.AttachTime, s.DetachTime = 600*time.Millisecond, 2500*time.Millisecond }),
		fault{Kind: stop}, fault{Kind: cloudLags, For: time.Hour}, fault{At: 31 * time.Second, Kind: signal, Signal: events.Sweep},
		fault{At: 31 * time.Second, Kind: signal, Signal: events.NodeSilent}, fault{At: 31 * time.Second, Kind: signal, Signal: events.MachineDown})
}

// The same, where another invocation has freed the disk and hurried its next attach.
func TestNoDetachOnALaggingAnswerOnceAnotherInvocationHasFinished(t *testing.T) {
	faults := []fault{{Kind: stop}, {Kind: cloudLags, For: time.Hour}, {At: 31 * time.Second, Kind: taintByHand}, {At: 31 * time.Second, Kind: stripByHand}}
	for i := range 8 {
		faults = append(faults, fault{At: 31*time.Second + time.Duration(i+1)*300*time.Millisecond, Kind: signal, Signal: events.Sweep})
	}
	overSeeds(t, plain.with(func(s *setup) { s.AttachTime, s.DetachTime = 600*time.Millisecond, 1500*time.Millisecond }), faults...)
}

func TestACrashBeforeAForcedDetachDoesNotRuleItOut(t *testing.T) {
	detachJams.follow(t, func(t *testing.T, w *world) {
		w.intercept = func(wr write) error {
			if in := w.invocations[0]; wr.kind == report.ForceDetachDisk && !in.done {
				in.crash = crash{Write: in.writes + 1}
			}
			return nil
		}
		if !w.sweep().crashed {
			t.Fatal("no crash")
		}
		if w.sweep(); w.made(report.ForceDetachDisk) != 1 {
			t.Error("the next sweep does not force the detach")
		}
		if !w.runUntil(time.Minute, w.podRuns) {
			t.Error("the pod does not run")
		}
	})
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

// A repeated note counted as progress, and hid a repair that gets nowhere from the alerts.
func TestADetachThatStaysPendingNeedsAPerson(t *testing.T) {
	route{setup: plain, faults: []faultKind{stop, jamDisk}}.follow(t, func(t *testing.T, w *world) {
		w.sweep()
		if findings := w.sweep().report.Findings; !slices.ContainsFunc(findings, report.Finding.NeedsPerson) {
			t.Errorf("nobody is called for %v", findings)
		}
	})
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

func TestADetachWithNoAnswerKeepsItsClaimThoughTheDiskIsOff(t *testing.T) {
	route{setup: likeEC2, faults: []faultKind{stop, detachLate}}.follow(t, func(t *testing.T, w *world) {
		w.intercept = func(wr write) error {
			if wr.kind == report.DetachDisk {
				w.model.SetHolders(wr.detach.disk)
			}
			return nil
		}
		if w.sweep(); w.made(report.DetachDisk) != 1 || len(w.SystemLeases.All()) != 1 {
			t.Errorf("%d detaches and %d claims, want one of each", w.made(report.DetachDisk), len(w.SystemLeases.All()))
		}
	})
}

func TestAStuckDetachFromANamesOldMachineIsForcedAfterACrash(t *testing.T) {
	route{setup: likeEC2, faults: append([]faultKind{jamDisk}, reusedName.faults...)}.follow(t, func(t *testing.T, w *world) {
		crashAfter(report.DetachDisk)(w)
		if w.sweep(); !w.runUntil(time.Minute, w.podRuns) {
			t.Error("the pod does not run")
		}
	})
}

// The disk was attached to the dead machine a moment ago, and the cloud does not show that yet.
func TestNoFinalizerComesOffOnAnAnswerFromBeforeTheAttach(t *testing.T) {
	for seed := range uint64(10) {
		inWorld(t, brokenDriver.with(func(s *setup) { s.Seed = seed }), func(_ *testing.T, w *world) {
			w.strike(stop, loseDisk)
			w.run(33 * time.Second)
			w.strike(cloudLags)
			w.run(longestLag)
			w.model.SetHolders(w.workloads[0].disk, w.machineOf("node-0").num)
			w.sweep()
		})
	}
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

// The plain detach goes out well after the time in its claim.
func TestTheMinuteBeforeAForcedDetachCountsFromTheRequest(t *testing.T) {
	for _, crashes := range []bool{false, true} {
		detachJams.follow(t, func(t *testing.T, w *world) {
			w.slowOnce("create", "leases", 15*time.Second)
			sent := map[report.ActionType]time.Time{}
			w.intercept = func(wr write) error {
				if in := w.invocations[0]; crashes && wr.kind == report.DetachDisk {
					in.crash = crash{Write: in.writes + 1, After: true}
				}
				sent[wr.kind] = time.Now()
				return nil
			}
			if w.sweep().crashed != crashes {
				t.Fatal("want a crash:", crashes)
			}
			if w.sweep(); !w.runUntil(time.Minute, w.podRuns) {
				t.Error("the pod does not run")
			}
			if waited := sent[report.ForceDetachDisk].Sub(sent[report.DetachDisk]); waited < forceAfter {
				t.Errorf("forced %s after the plain detach", waited)
			}
		})
	}
}

// A request sent late in its claim's life could still be on its way when that ends.
func TestNoDetachOnAClaimThatTookTooLongToWrite(t *testing.T) {
	stray.follow(t, func(t *testing.T, w *world) {
		w.slowOnce("create", "leases", 15*time.Second)
		if w.sweep(); w.made(claimDetach) == 0 || w.made(report.DetachDisk) > 0 {
			t.Errorf("%d claims and %d detaches", w.made(claimDetach), w.made(report.DetachDisk))
		}
		if w.sweep(); !w.runUntil(lastRetry+5*time.Second, w.podRuns) {
			t.Error("the pod does not run")
		}
	})
}

// The attachment is deleted while the detach from the name's old machine waits out the cloud's lag.
func TestTheDriverGoesFirstThoughItsTurnComesAfterThePlan(t *testing.T) {
	reusedName.follow(t, func(t *testing.T, w *world) {
		w.strike(driverHangs)
		w.startSweep(crash{})
		w.run(2 * time.Second)
		w.do(func() { w.Attachments.Delete("statefulset0-on-node-0", 0) })
		if w.run(12 * time.Second); w.made(claimDetach) == 0 || w.made(report.DetachDisk) > 0 {
			t.Errorf("%d claims and %d detaches", w.made(claimDetach), w.made(report.DetachDisk))
		}
	})
}

// The claim's owner died before its request, and the detach that is stuck is a later one of the driver's.
func TestAClaimThatLedToNothingDatesNoDetach(t *testing.T) {
	detachJams.follow(t, func(t *testing.T, w *world) {
		crashAfter(claimDetach)(w)
		w.run(45 * time.Second)
		w.do(func() {
			w.send(&request{disk: w.workloads[0].disk, machine: w.machineOf("node-0").num, by: cloud.Driver}, 0)
		})
		if w.sweep(); w.made(report.ForceDetachDisk) != 1 {
			t.Error("the detach is not forced")
		}
	})
}

// Each invocation is cut off long before the minute is over.
func TestShortInvocationsComeToTheForcedDetach(t *testing.T) {
	detachJams.follow(t, func(t *testing.T, w *world) {
		for range 8 {
			in := w.startSweep(crash{})
			w.run(20 * time.Second)
			in.cancel()
			w.await(in)
		}
		if w.made(report.DetachDisk) != 1 || w.made(report.ForceDetachDisk) != 1 {
			t.Errorf("%d plain and %d forced detaches", w.made(report.DetachDisk), w.made(report.ForceDetachDisk))
		}
	})
}

// The disk comes off by other means while the detach is jammed, and a lagging
// cloud still shows it on the machine to a second invocation.
func TestAClaimOutlastsItsPendingDetachThoughTheDiskIsOff(t *testing.T) {
	const at = 70 * time.Second
	for _, names := range []bool{true, false} {
		for off := 500 * time.Millisecond; off <= 2*time.Second; off += 500 * time.Millisecond {
			overSeeds(t, plain.with(func(s *setup) { s.DetachNamesMachine, s.DriverFailsOnDead = names, true }),
				fault{Kind: stop}, fault{Kind: cloudLags, For: time.Hour}, fault{At: at - time.Second, Kind: jamDisk},
				fault{At: at, Kind: signal, Signal: events.NodeSilent}, fault{At: at, Kind: signal, Signal: events.Sweep}, fault{At: at + off, Kind: loseDisk})
		}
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

// A detach got no answer and its sender died. The disk comes off by other means, and the request is still on its way.
func TestNoFinalizerComesOffWhileADeadInvocationsDetachMayArrive(t *testing.T) {
	for seed := range uint64(10) {
		route{setup: brokenDriver.with(func(s *setup) { s.Seed = seed }), faults: []faultKind{stop, detachLate}}.follow(t, func(_ *testing.T, w *world) {
			// With no node for the pod, no attach comes to end the matter.
			w.Nodes.Edit("node-1", func(node *corev1.Node) { node.Spec.Unschedulable = true })
			crashAfter(report.DetachDisk)(w)
			w.strike(loseDisk)
			w.run(proofLife + time.Second)
			w.sweep()
		})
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

// An attach that was under way at its attachment's deletion succeeds nine seconds later, and a lagging cloud does not show that.
func TestNoFinalizerComesOffAnAttachThatSucceededAfterItsDeletion(t *testing.T) {
	const name = "statefulset0-on-node-0"
	for seed := range uint64(10) {
		route{setup: likeEC2.with(func(s *setup) { s.Seed = seed }), faults: []faultKind{stop, loseDisk, cloudLags, driverHangs}}.follow(t, func(t *testing.T, w *world) {
			w.do(func() { w.Attachments.Edit(name, func(va *storagev1.VolumeAttachment) { va.Status.Attached = false }) })
			in := w.startSweep(crash{})
			w.runUntil(time.Minute, func() bool { return w.Attachments.Get(name).DeletionTimestamp != nil })
			w.run(9500 * time.Millisecond)
			w.do(func() {
				w.model.SetHolders(w.workloads[0].disk, w.machineOf("node-0").num)
				w.Attachments.Edit(name, func(va *storagev1.VolumeAttachment) {
					va.Status = storagev1.VolumeAttachmentStatus{Attached: true, DetachError: &storagev1.VolumeError{Time: w.Now(), Message: errDriver.Error()}}
				})
			})
			if w.await(in); w.made(report.DetachDisk) == 0 {
				t.Error("the disk is left on the machine")
			}
		})
	}
}

// While a detach waits for a lock, a person strips its attachment, and Kubernetes makes and deletes another.
func TestTheDriverGoesFirstOnAnAttachmentThatIsNewerThanThePlan(t *testing.T) {
	for _, r := range []route{detachFails, stray} {
		r.setup.DetachNamesMachine = true
		r.follow(t, func(t *testing.T, w *world) {
			var made time.Time
			w.intercept = func(wr write) error {
				if wr.kind == claimDetach && made.IsZero() {
					made = time.Now()
					w.troubles[trouble{kind: driverHangs}] = made.Add(time.Hour)
					w.remakeDeletedAttachment("node-0")
				}
				return nil
			}
			if w.sweep(); made.IsZero() || w.made(report.DetachDisk) != 1 {
				t.Errorf("%s: %d detaches", r.name, w.made(report.DetachDisk))
			}
		})
	}
}

func (w *world) remakeDeletedAttachment(node string) {
	load := w.workloads[0]
	name := attachmentName(load, node)
	w.Attachments.Edit(name, func(va *storagev1.VolumeAttachment) { va.Finalizers = nil })
	w.Attachments.Add(&storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: []string{finalizer}, Annotations: map[string]string{csi.NodeIDAnnotation: w.machineOf(node).id}},
		Spec:       storagev1.VolumeAttachmentSpec{Attacher: driverName, NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &load.name}},
	})
	w.Attachments.Delete(name, 0)
}

// The node stays Ready for 50 s, and has the most room once the controller has left it.
func TestACSIControllerAloneOnADeadNodeIsReplacedOnce(t *testing.T) {
	overSeeds(t, plain.with(func(s *setup) { s.NodeCount, s.Workloads = 2, []workloadKind{statefulSet, csiController} }),
		fault{Kind: terminate, Target: 1}, fault{Kind: signal, Signal: events.MachineDown, Target: 1})
	overSeeds(t, plain.with(func(s *setup) { s.NodeCount, s.Workloads = 3, []workloadKind{statefulSet, job, csiController} }),
		fault{Kind: stop, Target: 1}, fault{Kind: signal, Signal: events.MachineDown, Target: 1})
}
