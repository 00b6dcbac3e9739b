package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unmoor/unmoor/events"
)

// setup is what stays the same throughout a history.
type setup struct {
	// Seed decides the small things: delays, the scheduler's choices, which requests fail.
	Seed      uint64
	NodeCount int
	Workloads []workloadKind

	DetachNamesMachine, CanForce bool
	// ListsTerminated makes a terminated machine "gone", and not "not found".
	ListsTerminated        bool
	AttachTime, DetachTime time.Duration
	// DriverFailsOnDead is a driver that never detaches from a dead machine.
	DriverFailsOnDead bool

	NoProviderID, NoPlaceholder, Tagged bool
	// ForceDetachOnTimeout lets Kubernetes pull a mounted disk by itself. No drawn history has it.
	ForceDetachOnTimeout bool
}

type history struct {
	setup
	faults []fault
}

func (h history) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%+v\n", h.setup)
	for _, f := range h.faults {
		fmt.Fprintf(&out, "%8s %s\n", f.At, f)
	}
	return out.String()
}

func (f fault) String() string {
	text := strings.TrimSpace(string(f.Kind)+" "+string(f.Signal)) + fmt.Sprint(" #", f.Target)
	if f.For > 0 {
		text += fmt.Sprint(" for ", f.For)
	}
	if f.Crash.Write > 0 {
		text += fmt.Sprintf(", crash %+v", f.Crash)
	}
	return text
}

// Some kinds are listed more than once, to be drawn more often.
var (
	openings = []faultKind{stop, stop, stop, stop, terminate, terminate, terminate, partition, suspend, deleteNode}
	sequels  = []faultKind{
		stop, stop, terminate, terminate, start, start, start, suspend, replace, replace, deleteNode, deleteNode, deleteNode,
		restartKubelet, taintByHand, stripByHand, deletePod, deletePod, loseDisk, jamDisk, partition, partition, pause, resume,
	}
	background = []faultKind{
		machineHidden, driverFails, driverHangs, driverSlow, cloudLags, cloudLags, cloudFails, cloudSlow, wrongAccount, detachLate, apiFails, apiSlow,
	}
	signals = []events.Kind{events.Sweep, events.Sweep, events.MachineDown, events.NodeSilent, events.NodeDeleted, events.NodeResumed, events.AttachmentFailed}
)

// draw makes the history of a seed.
func draw(seed uint64) history {
	d := &dice{}
	d.source.Seed(seed, seed*0x9e3779b97f4a7c15)
	h := history{setup: drawSetup(seed, d)}
	// Faults follow each other within a request, within a repair, or long after.
	gap := func() time.Duration {
		return d.between(0, pick(d, time.Second, 5*time.Second, 20*time.Second, 40*time.Second, 70*time.Second))
	}
	target := func() int { return pick(d, 0, 0, d.below(h.NodeCount)) }
	var at time.Duration
	for i := range 1 + d.below(7) {
		f := fault{At: at, Kind: pick(d, sequels...), Target: target()}
		if i == 0 {
			f.Kind = pick(d, openings...)
		} else if d.oneIn(100) {
			f.Kind = destroyDisk
		}
		switch f.Kind {
		case stop, terminate:
			f.For = pick(d, 0, 0, gap())
		case partition:
			f.For = d.between(time.Second, 3*time.Minute)
		}
		h.faults = append(h.faults, f)
		// Its event is lost, late or repeated, and may be of any kind.
		for range d.below(3) {
			s := fault{At: at + gap(), Kind: signal, Target: f.Target, Signal: pick(d, signals...)}
			for range pick(d, 1, 1, 1, 2, 3) {
				if s.Crash = (crash{}); d.oneIn(2) {
					s.Crash = crash{Write: 1 + d.below(pick(d, 4, 14)), After: d.oneIn(2)}
				}
				h.faults = append(h.faults, s)
				s.At += d.between(0, time.Second)
			}
		}
		at += gap()
	}
	for range d.below(5) {
		h.faults = append(h.faults, fault{At: pick(d, 0, d.between(0, at)), Kind: pick(d, background...), Target: target(), For: d.between(5*time.Second, 4*time.Minute)})
	}
	// Chance alone too seldom has a kubelet find the placeholder that a crash left.
	if d.oneIn(50) {
		h.faults = append(h.faults, fault{Kind: terminate}, fault{Kind: deleteNode},
			fault{Kind: signal, Signal: events.NodeDeleted, Crash: crash{Write: 2*min(len(h.Workloads), 2) + 1, After: true}},
			fault{At: time.Second, Kind: replace})
	}
	slices.SortStableFunc(h.faults, func(a, b fault) int { return cmp.Compare(a.At, b.At) })
	return h
}

func drawSetup(seed uint64, d *dice) setup {
	s := setup{
		Seed: seed, NodeCount: 2 + d.below(3), Workloads: []workloadKind{statefulSet},
		DetachNamesMachine: d.oneIn(2), ListsTerminated: d.oneIn(2), DriverFailsOnDead: d.oneIn(2),
		AttachTime: d.between(0, pick(d, 0, 2*time.Second, 8*time.Second)), DetachTime: d.between(0, pick(d, 0, 2*time.Second, 20*time.Second)),
		NoProviderID: d.oneIn(8), NoPlaceholder: d.oneIn(6), Tagged: d.oneIn(3),
	}
	s.CanForce = s.DetachNamesMachine && d.oneIn(2)
	for range d.below(3) {
		kind := pick(d, statefulSet, statefulSet, statefulSet, job, job, job, csiController, csiController, tolerant, restored)
		if kind != csiController || !slices.Contains(s.Workloads, kind) {
			s.Workloads = append(s.Workloads, kind)
		}
	}
	return s
}

// play runs the history to its end, and leaves the verdict in the world's audit.
func (h history) play(traced bool) *world {
	w := newWorld(h.setup, traced)
	first := time.Now()
	for _, f := range h.faults {
		w.run(time.Until(first.Add(f.At)))
		w.inflict(f)
	}
	w.awaitAll()
	if len(w.violations) == 0 {
		w.checkRecovery()
	}
	if len(w.violations) == 0 {
		w.checkLeftovers()
	}
	return w
}

func (w *world) awaitAll() {
	for _, in := range w.invocations {
		w.await(in)
	}
}

// shrink drops whatever the failure does not need.
func (h history) shrink(fails func(history) bool) history {
	for {
		simpler := h.simplifications()
		i := slices.IndexFunc(simpler, fails)
		if i < 0 {
			return h
		}
		h = simpler[i]
	}
}

func (h history) simplifications() []history {
	var all []history
	try := func(applies bool, change func(*history)) {
		if applies {
			simpler := history{h.setup, slices.Clone(h.faults)}
			change(&simpler)
			all = append(all, simpler)
		}
	}
	for i, f := range h.faults {
		try(true, func(h *history) { h.faults = slices.Delete(h.faults, i, i+1) })
		try(f.Crash.Write > 0, func(h *history) { h.faults[i].Crash = crash{} })
		try(f.For > 0, func(h *history) { h.faults[i].For = 0 })
	}
	try(len(h.Workloads) > 1, func(h *history) { h.Workloads = h.Workloads[:len(h.Workloads)-1] })
	try(h.NodeCount > 2, func(h *history) { h.NodeCount-- })
	try(h.AttachTime+h.DetachTime > 0, func(h *history) { h.AttachTime, h.DetachTime = 0, 0 })
	try(h.DriverFailsOnDead, func(h *history) { h.DriverFailsOnDead = false })
	try(h.NoProviderID, func(h *history) { h.NoProviderID = false })
	try(h.NoPlaceholder, func(h *history) { h.NoPlaceholder = false })
	return all
}
