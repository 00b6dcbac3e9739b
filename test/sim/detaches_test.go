package sim

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
)

// These keep the races between a detach, its finalizer, the driver and a lagging cloud.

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

// A repeated note counted as progress, and hid a repair that gets nowhere from the alerts.
func TestADetachThatStaysPendingNeedsAPerson(t *testing.T) {
	route{setup: plain, faults: []faultKind{stop, jamDisk}}.follow(t, func(t *testing.T, w *world) {
		w.sweep()
		if findings := w.sweep().report.Findings; !slices.ContainsFunc(findings, report.Finding.NeedsPerson) {
			t.Errorf("nobody is called for %v", findings)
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

// The pod has only just come to a second dead node. One answer shows its disk there, and the next, from before the attach, does not.
func TestOurDetachDoesNotVouchForTheNextAnswer(t *testing.T) {
	for seed := range uint64(40) {
		slow := brokenDriver.with(func(s *setup) { s.Seed, s.NodeCount, s.DetachNamesMachine = seed, 3, true })
		route{setup: slow, faults: []faultKind{stop}}.follow(t, func(t *testing.T, w *world) {
			w.do(func() {
				w.Nodes.Edit("node-2", func(node *corev1.Node) { node.Spec.Unschedulable = true })
				w.shutDown(w.machineOf("node-1"), cloud.Stopped, 0)
			})
			w.run(27 * time.Second)
			w.strike(cloudLags)
			w.startSweep(crash{})
			w.runUntil(time.Minute, func() bool { return w.holds(w.machineOf("node-1").num, w.workloads[0].disk) })
			w.do(func() { w.model.SetBehaviour(cloud.Behaviour{DetachTime: 15 * time.Second}) })
			if w.sweep(); w.made(report.TaintNode) != 2 {
				t.Errorf("%d taints", w.made(report.TaintNode))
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
