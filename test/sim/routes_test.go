package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/report"
)

// plain is one StatefulSet on node-0, in a cloud that answers at once, only says
// "not found", and whose detach cannot name the machine.
var plain = setup{NodeCount: 2, Workloads: []workloadKind{statefulSet}}

func (s setup) with(change func(*setup)) setup {
	change(&s)
	return s
}

var (
	brokenDriver = plain.with(func(s *setup) { s.DriverFailsOnDead = true })
	fencing      = plain.with(func(s *setup) { s.NodeCount, s.FenceAfter = 3, 30*time.Second })
	likeEC2      = brokenDriver.with(func(s *setup) { s.DetachNamesMachine, s.CanForce, s.ListsTerminated = true, true, true })
)

// route is a way to strand node-0's volume.
type route struct {
	name   string
	setup  setup
	faults []faultKind
	// age is how long Kubernetes is left alone, beyond the silence that a stopped machine needs.
	age time.Duration
}

var (
	nodeStays         = route{name: "node stays", setup: plain, faults: []faultKind{terminate}}
	nodeDeleted       = route{name: "node deleted", setup: brokenDriver, faults: []faultKind{terminate, deleteNode}}
	stopped           = route{name: "stopped", setup: plain, faults: []faultKind{stop}}
	stoppedAndDeleted = route{name: "stopped and deleted", setup: brokenDriver, faults: []faultKind{stop, deleteNode}}
	detachFails       = route{name: "detach fails", setup: brokenDriver, faults: []faultKind{stop}}
	detachJams        = route{name: "detach jams", setup: likeEC2, faults: []faultKind{stop, jamDisk}}
	drift             = route{name: "drift", setup: plain, faults: []faultKind{stop, loseDisk, start}}
	stray             = route{name: "stray", setup: plain, faults: []faultKind{stop, taintByHand, stripByHand}, age: 10 * time.Minute}
	reusedName        = route{name: "reused name", setup: plain, faults: []faultKind{stop, deleteNode, replace}}
	hangs             = route{name: "hangs", setup: fencing, faults: []faultKind{hang}}

	routes = []route{nodeStays, nodeDeleted, stopped, stoppedAndDeleted, detachFails, detachJams, drift, stray, reusedName, hangs}
)

// follow runs a test once the faults have aged, and fails it on any violation.
func (r route) follow(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	inWorld(t, r.setup, func(t *testing.T, w *world) {
		w.strike(r.faults...)
		w.run(33*time.Second + r.age)
		test(t, w)
	})
}

func inWorld(t *testing.T, s setup, test func(*testing.T, *world)) {
	t.Helper()
	inBubble(t, func(t *testing.T) {
		w := newWorld(s, true)
		defer func() {
			w.stopService()
			w.awaitAll()
			for _, violation := range w.violations {
				t.Error(violation)
			}
			if t.Failed() {
				t.Log(strings.Join(w.trace, "\n"))
			}
		}()
		test(t, w)
	})
}

func (w *world) strike(kinds ...faultKind) {
	for _, kind := range kinds {
		f := fault{Kind: kind}
		if kind != stop && kind != terminate && kind != replace {
			f.For = time.Hour
		}
		w.inflict(f)
	}
}

func (w *world) startSweep(at crash) *invocation {
	return w.handle(at, events.Signal{Kind: events.Sweep})
}

func (w *world) made(kind report.ActionType) int { return w.counts[string(kind)] }

// podRuns reports whether the first pod runs, on a machine that does not hang.
func (w *world) podRuns() bool {
	m := w.runningOn(w.workloads[0])
	return m != nil && !m.hung
}

func (w *world) allPodsRun() bool {
	return !slices.ContainsFunc(w.workloads, func(load *workload) bool { return w.runningOn(load) == nil })
}

func TestOneSweepFinishesAfterACrashAtAnyWrite(t *testing.T) {
	for _, r := range routes {
		var writes int
		if r.follow(t, func(_ *testing.T, w *world) { writes = w.sweep().writes }); writes == 0 {
			t.Errorf("%s makes no write", r.name)
		}
		for n := 1; n <= writes; n++ {
			for _, after := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s/write %d/after %t", r.name, n, after), func(t *testing.T) {
					r.follow(t, func(t *testing.T, w *world) {
						if !w.await(w.startSweep(crash{Write: n, After: after})).crashed {
							t.Error("no crash")
						}
						w.sweep()
						// Kubernetes may be in its own back-off, which is shorter than the attacher's.
						if !w.runUntil(lastRetry+5*time.Second, w.podRuns) {
							t.Error("the pod does not run")
						}
						w.checkLeftovers()
					})
				})
			}
		}
	}
}
