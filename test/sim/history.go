package sim

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/report"
)

// setup is what stays the same throughout a history.
type setup struct {
	// Seed decides the small things: delays, the scheduler's choices, which requests fail.
	Seed      uint64
	NodeCount int
	Workloads []workloadKind
	// Crowd is how many other pods the first node carries. OneNode puts every workload there.
	Crowd   int
	OneNode bool

	// RealKubelet has a real one's delays. Otherwise it does everything at once.
	RealKubelet bool
	// InitContainers and CleanExits change what a pod's status says after a reboot.
	InitContainers, CleanExits bool
	// RenewEvery lengthens the time between a kubelet's heartbeats.
	RenewEvery time.Duration
	// KubeletAhead is a kubelet's clock against the API server's, and ServerAhead that against unmoor's.
	KubeletAhead, ServerAhead time.Duration

	DetachNamesMachine, CanForce bool
	// ListsTerminated makes a terminated machine "gone", and not "not found".
	ListsTerminated        bool
	AttachTime, DetachTime time.Duration
	// DriverFailsOnDead is a driver that never detaches from a dead machine.
	DriverFailsOnDead bool
	// DriverRetries is like Linode's driver: a call lives 30 s, looks at the holder
	// once, and may send its detach at any time after that, even for a free disk.
	DriverRetries bool
	// LocksMachine is like Hetzner: a machine takes one operation at a time.
	LocksMachine bool
	// ReusesIDs is like a GCE instance group: a new machine takes the old one's id.
	ReusesIDs bool

	// FenceAfter and FenceKeepOff are unmoor's settings. OptedIn labels every Node for fencing.
	FenceAfter            time.Duration
	FenceKeepOff, OptedIn bool
	Peculiar              peculiarity
	// StopTime is how long a power-off takes. HidesStartTime is a cloud that does not say when a machine started.
	StopTime       time.Duration
	HidesStartTime bool

	// Service has unmoor run watch the cluster throughout, beside any other invocations.
	Service                             bool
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
	fields := reflect.ValueOf(h.setup)
	for i := range fields.NumField() {
		if field := fields.Field(i); !field.IsZero() {
			fmt.Fprintf(&out, "%s:%v ", fields.Type().Field(i).Name, field)
		}
	}
	out.WriteString("\n")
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
	if f.Crash != (crash{}) {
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
		hiddenInAttach, unmountFails, apiAway, webhookHangs, webhookHangsOpen,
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
			if f.Kind = pick(d, openings...); h.NodeCount > 4 && d.oneIn(2) {
				f.Kind = stopMany
			}
		} else if d.oneIn(100) {
			f.Kind = destroyDisk
		}
		switch f.Kind {
		case stop, terminate, replace:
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
	if h.Service && d.oneIn(2) {
		h.faults = append(h.faults, fault{At: pick(d, 0, d.between(0, at)), Kind: watchLags, For: d.between(5*time.Second, 4*time.Minute)})
	}
	if h.Service && d.oneIn(3) {
		h.faults = append(h.faults, fault{At: d.between(0, at), Kind: crashService, Crash: crash{Write: 1 + d.below(8), After: d.oneIn(2)}})
	}
	if d.oneIn(6) {
		h.addFencing(d, at)
	}
	// Chance alone too seldom has a kubelet find the placeholder that a crash left.
	if d.oneIn(50) {
		h.faults = append(h.faults, fault{Kind: terminate}, fault{Kind: deleteNode},
			fault{Kind: signal, Signal: events.NodeDeleted, Crash: crash{Kind: report.CreatePlaceholder, After: true}},
			fault{At: time.Second, Kind: replace})
	}
	slices.SortStableFunc(h.faults, func(a, b fault) int { return cmp.Compare(a.At, b.At) })
	return h
}

// addFencing turns the first death into a hang or a partition, and adds what can go wrong with a fence.
func (h *history) addFencing(d *dice, span time.Duration) {
	h.FenceAfter, h.FenceKeepOff = pick(d, 0, 30*time.Second, 30*time.Second, 30*time.Second, 50*time.Second), d.oneIn(6)
	h.StopTime, h.HidesStartTime = d.between(0, pick(d, 0, 5*time.Second, 2*time.Minute)), h.LocksMachine
	if d.oneIn(3) {
		h.Peculiar, h.OptedIn = pick(d, controlPlane, localDisks, cannotStop, inGroup, runsUnmoor, skipMarked), d.oneIn(3)
	}
	// With more nodes, two can be silent and still be no more than a third.
	h.NodeCount = max(h.NodeCount, pick(d, 2, 3, 3, 3, 4, 6))
	h.faults[0].Kind, h.faults[0].For = pick(d, hang, hang, hang, partition, partitionMost, apiAway), d.between(10*time.Second, 3*time.Minute)
	soon := func() time.Duration { return d.between(0, pick(d, time.Minute, max(span, time.Minute))) }
	for range d.below(4) {
		kind := pick(d, hang, hang, partition, partitionMost, apiAway, unmoorCutOff, powerRefused, powerLate, powerLate, watchdog, watchdog, start)
		h.faults = append(h.faults, fault{At: pick(d, 0, soon()), Kind: kind, Target: pick(d, 0, 1), For: d.between(5*time.Second, 3*time.Minute)})
	}
	for range 1 + d.below(3) {
		f := fault{At: soon(), Kind: signal, Signal: pick(d, events.Sweep, events.NodeSilent), Target: pick(d, 0, 0, 1)}
		if h.FenceAfter == 0 || d.oneIn(5) {
			f.Kind, f.Signal = fenceByHand, ""
		}
		if d.oneIn(3) {
			f.Crash = crash{Write: 1 + d.below(pick(d, 4, 12)), After: d.oneIn(2)}
		}
		h.faults = append(h.faults, f)
	}
}

func drawSetup(seed uint64, d *dice) setup {
	s := setup{
		Seed: seed, NodeCount: 2 + d.below(3), Workloads: []workloadKind{statefulSet},
		DetachNamesMachine: d.oneIn(2), ListsTerminated: d.oneIn(2), DriverFailsOnDead: d.oneIn(2),
		AttachTime: d.between(0, pick(d, 0, 2*time.Second, 8*time.Second)), DetachTime: d.between(0, pick(d, 0, 2*time.Second, 20*time.Second)),
		NoProviderID: d.oneIn(8), NoPlaceholder: d.oneIn(6), Tagged: d.oneIn(3),
	}
	if s.DetachNamesMachine {
		s.CanForce = d.oneIn(2)
		s.ReusesIDs = !s.CanForce && !s.ListsTerminated && !s.NoProviderID && d.oneIn(2)
	} else {
		s.LocksMachine = d.oneIn(3)
		s.DriverRetries = !s.LocksMachine && d.oneIn(2)
	}
	s.RealKubelet, s.InitContainers, s.CleanExits = !d.oneIn(3), d.oneIn(3), d.oneIn(3)
	skew := func() time.Duration {
		return pick(d, 0, 0, d.between(0, pick(d, time.Second, 30*time.Second, 10*time.Minute))) * pick[time.Duration](d, 1, -1)
	}
	s.KubeletAhead, s.ServerAhead = skew(), skew()
	s.Service = d.oneIn(12)
	if d.oneIn(20) {
		s.RenewEvery = 30 * time.Second
	}
	// Crowds and large clusters cost more to play, so they are rarer.
	if d.oneIn(6) {
		s.Crowd = pick(d, 1, 1, 1, 2, 2, 12)
	}
	if d.oneIn(25) {
		s.NodeCount, s.Workloads = 5+d.below(2), slices.Repeat(s.Workloads, 5)
		return s
	}
	for range d.below(3) {
		kind := pick(d, statefulSet, statefulSet, statefulSet, job, job, job, csiController, csiController, tolerant, restored, otherDriver, local)
		if kind != csiController || !slices.Contains(s.Workloads, kind) {
			s.Workloads = append(s.Workloads, kind)
		}
	}
	return s
}

// play runs the history to its end, and leaves the verdict in the world's audit.
func (h history) play(traced bool) *world {
	w := newWorld(h.setup, traced)
	if h.Service {
		w.serve(sweepEvery)
		defer w.stopService()
	}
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
		if !in.serves {
			w.await(in)
		}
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
		try(f.Crash != (crash{}), func(h *history) { h.faults[i].Crash = crash{} })
		try(f.For > 0, func(h *history) { h.faults[i].For = 0 })
	}
	try(len(h.Workloads) > 1, func(h *history) { h.Workloads = h.Workloads[:len(h.Workloads)-1] })
	try(h.NodeCount > 2, func(h *history) { h.NodeCount-- })
	// Each other part of the setup is tried at its zero value.
	fields := reflect.ValueOf(h.setup)
	for i := range fields.NumField() {
		if field := fields.Field(i); !field.IsZero() && !slices.Contains(essentials, fields.Type().Field(i).Name) {
			try(true, func(h *history) { reflect.ValueOf(&h.setup).Elem().Field(i).SetZero() })
		}
	}
	return all
}

// essentials are kept in shrinking. Without DetachNamesMachine, some setups would be no cloud's.
var essentials = []string{"Seed", "NodeCount", "Workloads", "DetachNamesMachine"}
