package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/unmoor/unmoor/shared/report"
)

func TestTheBrakeHoldsAPlannedShutdownUntilItIsLifted(t *testing.T) {
	s := plain.with(func(s *setup) { s.NodeCount, s.Workloads = 6, slices.Repeat(s.Workloads, 6) })
	route{setup: s, faults: []faultKind{stopMany}, age: time.Minute}.follow(t, func(t *testing.T, w *world) {
		if w.sweep(); !w.reported(report.BrakeEngaged, "") || w.made(report.TaintNode) > 0 {
			t.Errorf("%d taints, and the sweep reports %v", w.made(report.TaintNode), w.lastSweep.Findings)
		}
		w.liftBrake()
		if w.sweep(); !w.runUntil(10*time.Second, w.allPodsRun) {
			t.Error("some pod does not run")
		}
	})
}

func TestTheBrakeIgnoresNodesThatStoppedLongAgoAndHoldNothing(t *testing.T) {
	inWorld(t, plain.with(func(s *setup) { s.NodeCount = 8 }), func(t *testing.T, w *world) {
		for i := 4; i < 8; i++ {
			w.inflict(fault{Kind: stop, Target: i})
		}
		w.run(3 * time.Hour)
		w.strike(stop)
		w.run(33 * time.Second)
		if w.sweep(); w.reported(report.BrakeEngaged, "") || !w.runUntil(5*time.Second, w.podRuns) {
			t.Errorf("the pod runs: %t, and the sweep reports %v", w.podRuns(), w.lastSweep.Findings)
		}
	})
}
