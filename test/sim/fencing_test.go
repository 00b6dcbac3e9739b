package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
)

func TestAHungNodeIsFencedRepairedAndStartedAgain(t *testing.T) {
	overSkews(t, fencing, served(func(t *testing.T, w *world) {
		w.strike(hang)
		w.wantPodWithin(t, time.Until(w.lastBeat["node-0"].Add(35*time.Second)))
		if !w.runUntil(time.Minute, func() bool { return w.working(w.machineOf("node-0")) && !taintedByUnmoor(w.Nodes.Get("node-0")) }) {
			t.Error("the node is not back")
		}
		w.wantNever(t, report.FenceRefused, report.BrakeEngaged)
	}))
}

// guard is a reason not to fence node-0.
type guard struct {
	name  string
	setup func(*setup)
	// play leads up to the moment at which the fence would be made. Without it, node-0 hangs.
	play func(*world)
	says string
	// evenIfAsked holds against a person too.
	evenIfAsked bool
}

func peculiar(p peculiarity) func(*setup) { return func(s *setup) { s.Peculiar = p } }

func sixNodes(s *setup) { s.NodeCount, s.Workloads = 6, slices.Repeat(s.Workloads, 3) }

var guards = []guard{
	{name: "renews", play: func(*world) {}, says: "renews its Lease", evenIfAsked: true},
	{name: "ids disagree", says: "exactly one machine", evenIfAsked: true, play: func(w *world) {
		w.publishIDs(w.machineOf("node-0"), w.Nodes.Get("node-0"), w.driversOn(&machine{id: w.idOf(w.model.AddMachine(cloud.Machine{}).Num)}))
		w.strike(hang)
	}},
	{name: "attachment names another", says: "exactly one machine", evenIfAsked: true, play: func(w *world) {
		w.Attachments.Edit("statefulset0-on-node-0", func(va *storagev1.VolumeAttachment) {
			va.Annotations[csi.NodeIDAnnotation] = w.idOf(w.model.AddMachine(cloud.Machine{}).Num)
		})
		w.strike(hang)
	}},
	{name: "only one id", says: "nothing but one id", evenIfAsked: true, setup: func(s *setup) { s.NoProviderID = true }, play: func(w *world) {
		w.model.EditMachine(w.machineOf("node-0").num, func(m *cloud.Machine) { m.Name = "gateway" })
		w.strike(loseDisk, hang)
	}},
	{name: "started since", says: "has been started since", evenIfAsked: true, play: func(w *world) { w.strike(stop, start, partition) }},
	// The new machine has the old one's disk, as in a stateful group, so the old one does not count as gone.
	{name: "recreated since", says: "created again", evenIfAsked: true, setup: func(s *setup) { s.DetachNamesMachine, s.ReusesIDs, s.HidesStartTime = true, true, true }, play: func(w *world) {
		w.strike(terminate)
		w.inflict(fault{Kind: replace, For: time.Hour})
		w.model.SetHolders(w.workloads[0].disk, w.machineOf("node-0").num)
	}},
	{name: "own machine", setup: peculiar(runsUnmoor), says: "unmoor itself runs", evenIfAsked: true},
	{name: "cannot stop", setup: peculiar(cannotStop), says: "never terminates", evenIfAsked: true},
	{name: "skipped", setup: peculiar(skipMarked), says: skipLabel, evenIfAsked: true},
	{name: "paused", says: "paused", evenIfAsked: true, play: func(w *world) { pauses(w); w.strike(hang) }},

	{name: "off by default", setup: func(s *setup) { s.FenceAfter = 0 }, says: "unmoor fence"},
	{name: "too soon", setup: func(s *setup) { s.FenceAfter = 10 * time.Minute }, says: "its kubelet gets"},
	{name: "many silent", setup: func(s *setup) { s.NodeCount = 4 }, says: "more than a third", play: func(w *world) {
		w.strike(hang)
		w.inflict(fault{Kind: hang, Target: 1})
	}},
	{name: "control plane", setup: peculiar(controlPlane), says: "control-plane node"},
	{name: "local disks", setup: peculiar(localDisks), says: "local disks"},
	{name: "nothing could move", setup: func(s *setup) { s.Workloads = []workloadKind{tolerant} }, says: "no pod with a volume that could move"},
	{name: "deleted", play: func(w *world) { w.strike(hang, deleteNode) }, says: "its Node is deleted"},
	{name: "another is being fenced", says: "only one is at a time", setup: func(s *setup) { sixNodes(s); s.StopTime = 10 * time.Minute }, play: func(w *world) {
		w.inflict(fault{Kind: hang, Target: 1})
		w.run(time.Minute)
		w.sweep()
		w.strike(hang)
	}},
	{name: "twice in an hour", says: "twice in an hour", play: func(w *world) {
		w.strike(hang)
		w.run(time.Minute)
		w.sweep()
		w.run(time.Minute)
		w.sweep()
		w.do(func() {
			w.Pods.Delete("statefulset0-0", 0)
			w.addPod(w.workloads[0], "node-0")
		})
		w.run(time.Minute)
		w.strike(hang)
	}},
}

func TestEachGuardKeepsAMachineOnAndSaysWhy(t *testing.T) {
	for _, g := range guards {
		t.Run(g.name, func(t *testing.T) {
			s := fencing
			if g.setup != nil {
				g.setup(&s)
			}
			inWorld(t, s, g.test)
		})
	}
}

func (g guard) test(t *testing.T, w *world) {
	if w.run(5 * time.Second); g.play == nil {
		w.strike(hang)
	} else {
		g.play(w)
	}
	w.run(33 * time.Second)
	before := w.lastPowerOff("node-0")
	told := fmt.Sprint(w.sweep().report)
	if w.lastPowerOff("node-0") != before {
		t.Fatal("the machine is fenced unasked")
	}
	asked := fmt.Sprint(w.await(w.fence(crash{}, "node-0")).report)
	if g.evenIfAsked {
		told = asked
	}
	if !strings.Contains(told, g.says) {
		t.Errorf("want %q in %s", g.says, told)
	}
	if fenced := w.lastPowerOff("node-0") != before; fenced == g.evenIfAsked {
		t.Errorf("fenced when asked: %t, with %s", fenced, asked)
	}
}

func TestAnOptInLiftsItsGuard(t *testing.T) {
	for _, p := range []peculiarity{controlPlane, localDisks} {
		r := hangs
		r.setup.Peculiar, r.setup.OptedIn = p, true
		r.follow(t, func(t *testing.T, w *world) {
			if w.sweep(); !w.podRuns() {
				t.Errorf("%s: the pod does not run", p)
			}
		})
	}
}

// One kubelet is slow to reconnect, and a sweep that starts afterwards has seen no request fail.
func TestNoFenceJustAfterTheAPIServerWasAway(t *testing.T) {
	inWorld(t, fencing, func(t *testing.T, w *world) {
		w.inflict(fault{Kind: apiAway, For: time.Minute})
		w.inflict(fault{Kind: partition, For: time.Minute + 45*time.Second})
		w.run(time.Minute + 6*time.Second)
		if w.sweep(); w.made(report.PowerOffMachine) > 0 {
			t.Error("the machine is fenced")
		}
	})
}

func TestOfInvocationsThatRaceOnlyOneFences(t *testing.T) {
	for seed := range uint64(10) {
		inWorld(t, fencing.with(func(s *setup) { sixNodes(s); s.Seed, s.StopTime = seed, 20*time.Second }), func(t *testing.T, w *world) {
			w.strike(hang)
			w.inflict(fault{Kind: hang, Target: 1})
			w.run(time.Minute)
			for range 3 {
				w.startSweep(crash{})
			}
			if w.run(30 * time.Second); w.made(report.PowerOffMachine) != 1 {
				t.Errorf("%d power-offs", w.made(report.PowerOffMachine))
			}
		})
	}
}

func TestAMachineThatSomethingElseStartsIsNotStoppedAgain(t *testing.T) {
	for _, after := range []report.ActionType{report.PowerOffMachine, report.NoteHolder} {
		hangs.follow(t, func(t *testing.T, w *world) {
			crashAfter(after)(w)
			w.run(2 * time.Second)
			w.strike(start, partition)
			w.run(time.Minute)
			if w.sweep(); w.made(report.PowerOffMachine) != 1 || !w.reported(report.FenceRefused, "node-0") {
				t.Errorf("%d power-offs, and the sweep reports %v", w.made(report.PowerOffMachine), w.lastSweep.Findings)
			}
		})
	}
}

func TestOnlyAReadThatShowsTheMachineOffCounts(t *testing.T) {
	r := hangs
	r.setup.StopTime = 10 * time.Minute
	r.follow(t, func(t *testing.T, w *world) {
		w.sweep()
		if w.sweep(); w.made(report.PowerOffMachine) != 1 || w.made(report.TaintNode) > 0 {
			t.Errorf("%d power-offs and %d taints", w.made(report.PowerOffMachine), w.made(report.TaintNode))
		}
		if !w.sweepsRecover(10 * time.Minute) {
			t.Error("the pod does not run")
		}
	})
}

func TestAFencedMachineStaysOffIfItsGroupOrTheUserSaysSo(t *testing.T) {
	for _, change := range []func(*setup){peculiar(inGroup), func(s *setup) { s.FenceKeepOff = true }} {
		r := hangs
		change(&r.setup)
		r.follow(t, func(t *testing.T, w *world) {
			if w.sweep(); !w.podRuns() || w.made(report.PowerOnMachine) > 0 {
				t.Errorf("the pod runs: %t, after %d power-ons", w.podRuns(), w.made(report.PowerOnMachine))
			}
		})
	}
}

func TestAnotherDriversVolumeMovesAndALocalOneStays(t *testing.T) {
	for _, death := range []faultKind{stop, hang} {
		r := route{setup: fencing.with(func(s *setup) { s.Workloads, s.FenceKeepOff = []workloadKind{otherDriver, local}, true }), faults: []faultKind{death}}
		r.follow(t, func(t *testing.T, w *world) {
			if w.sweep(); !w.podRuns() || w.workloads[1].made != 1 || !w.reported("", "local1-0") {
				t.Errorf("%s: the pod runs: %t, and the sweep reports %v", death, w.podRuns(), w.lastSweep.Findings)
			}
		})
	}
}

func TestALaggingAnswerIsNotTakenForARestart(t *testing.T) {
	overSeeds(t, fencing, fault{Kind: hang}, fault{Kind: cloudLags, For: time.Hour}, fault{At: 15 * time.Second, Kind: signal, Signal: signals[0]})
}

func TestAFencedMachineIsStartedAgainThoughItWasNotFoundAsItStopped(t *testing.T) {
	for _, blindness := range []faultKind{wrongAccount, machineHidden} {
		overSeeds(t, plain.with(func(s *setup) { s.StopTime = 100 * time.Second }),
			fault{Kind: hang}, fault{At: 25 * time.Second, Kind: fenceByHand}, fault{At: 40 * time.Second, Kind: blindness, For: time.Minute})
	}
}

func TestAFencedMachineStaysOffOnceAnotherHasItsNode(t *testing.T) {
	inWorld(t, fencing.with(func(s *setup) { s.DriverFailsOnDead = true }), func(t *testing.T, w *world) {
		w.strike(hang)
		w.run(time.Minute)
		w.intercept = func(wr write) error {
			if wr.kind == report.PowerOnMachine {
				return errRefused
			}
			return nil
		}
		w.sweep()
		w.intercept = nil
		w.strike(replace)
		w.run(10 * time.Second)
		if w.sweep(); w.made(report.PowerOffMachine) != 1 || w.made(report.PowerOnMachine) > 0 || slices.Contains(w.marksLeft(), "Lease "+fenceLease) {
			t.Errorf("%d power-offs and %d power-ons, with %v left", w.made(report.PowerOffMachine), w.made(report.PowerOnMachine), w.marksLeft())
		}
	})
}

func TestAFenceEndsOnceAGroupHasReplacedItsMachine(t *testing.T) {
	overSeeds(t, fencing.with(peculiar(inGroup)), fault{Kind: hang},
		fault{At: 13 * time.Second, Kind: signal, Signal: events.Sweep, Crash: crash{Write: 2, After: true}}, fault{At: 3 * time.Minute, Kind: signal, Signal: events.Sweep})
}

func TestAPowerOffThatGotNoAnswerCannotOutliveItsFence(t *testing.T) {
	for _, next := range []fault{{At: 29 * time.Second, Kind: start}, {At: 30 * time.Second, Kind: signal, Signal: events.NodeSilent}} {
		overSeeds(t, plain, fault{Kind: hang}, fault{Kind: powerLate, For: 3 * time.Minute}, fault{At: 20 * time.Second, Kind: fenceByHand},
			fault{At: 28 * time.Second, Kind: stop}, next, fault{At: 42 * time.Second, Kind: signal, Signal: events.Sweep}, fault{At: time.Minute, Kind: restartKubelet, Target: 1})
	}
}

func TestAFenceIsNotResumedJustAfterTheAPIServerWasAway(t *testing.T) {
	h := history{setup: plain.with(func(s *setup) { s.NodeCount, s.FenceAfter = 3, 30*time.Second }), faults: []fault{
		{At: 20 * time.Second, Kind: hang},
		{At: 50 * time.Second, Kind: signal, Signal: events.NodeSilent, Crash: crash{Write: 1, After: true}},
		{At: 88 * time.Second, Kind: apiAway, For: 81 * time.Second},
		{At: 204 * time.Second, Kind: signal, Signal: events.Sweep},
	}}
	if w := play(t, h, true); len(w.violations) > 0 || w.made(report.PowerOffMachine) == 0 {
		t.Errorf("%v, after %d power-offs", w.violations, w.made(report.PowerOffMachine))
	}
}

func TestARefusalDoesNotOutliveTheFenceThatFollowsIt(t *testing.T) {
	inWorld(t, plain, func(t *testing.T, w *world) {
		w.strike(hang)
		w.run(9500 * time.Millisecond)
		w.strike(fenceByHand)
		in := w.invocations[0]
		w.await(in)
		refused := slices.ContainsFunc(in.report.Findings, func(f report.Finding) bool { return f.Code == report.FenceRefused })
		if w.made(report.PowerOffMachine) != 1 || refused {
			t.Errorf("%d power-offs, and the report has %v", w.made(report.PowerOffMachine), in.report.Findings)
		}
	})
}
