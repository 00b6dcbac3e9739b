package relay

import (
	"cmp"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/marks"
)

const silentAfter = marks.MissedHeartbeat

// heartbeats keeps a timer for each node's Lease.
type heartbeats struct {
	Config
	mu    sync.Mutex
	nodes map[string]*heartbeat
	// overdue are the nodes whose timer has fired, until a read confirms it.
	overdue    map[string]bool
	hasOverdue chan struct{}
}

type heartbeat struct {
	name    string
	timer   *time.Timer
	renewed time.Time

	hasNode, hasLease bool
	// alive means that a renewal is known to be younger than silentAfter.
	alive bool
	// silent means that NodeSilent was sent, and NodeResumed not yet.
	silent  bool
	tainted bool
	// untaintAsked means that NodeResumed was sent for the present taint.
	untaintAsked bool
}

func newHeartbeats(config Config) *heartbeats {
	return &heartbeats{
		Config:     config,
		nodes:      map[string]*heartbeat{},
		overdue:    map[string]bool{},
		hasOverdue: make(chan struct{}, 1),
	}
}

func (h *heartbeats) edit(name string, change func(*heartbeat)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	beat := h.nodes[name]
	if beat == nil {
		beat = &heartbeat{name: name}
		h.nodes[name] = beat
	}
	change(beat)

	if beat.alive && (beat.silent || beat.tainted && !beat.untaintAsked) {
		beat.silent, beat.untaintAsked = false, beat.tainted
		h.Send(events.Signal{Kind: events.NodeResumed, Node: name})
	}
	if !beat.hasNode && !beat.hasLease {
		h.disarm(beat)
		delete(h.nodes, name)
	}
}

func (h *heartbeats) nodeChanged(old, now *corev1.Node) {
	h.edit(cmp.Or(now, old).Name, func(beat *heartbeat) {
		beat.hasNode = now != nil
		beat.tainted = now != nil && marks.HasOurTaint(now)
		beat.untaintAsked = beat.untaintAsked && beat.tainted
	})
}

func (h *heartbeats) leaseChanged(old, now *coordinationv1.Lease) {
	h.edit(cmp.Or(now, old).Name, func(beat *heartbeat) {
		// A deleted Lease leaves the timer running: a live kubelet makes a new one.
		if beat.hasLease = now != nil; now == nil {
			return
		}
		switch renewed := renewTime(now); {
		case beat.timer == nil:
			h.found(beat, renewed)
		case renewed.After(beat.renewed):
			// Seen as it happens, so our own clock serves, however wrong the node's is.
			beat.renewed, beat.alive = renewed, true
			h.arm(beat, silentAfter)
		case renewed.Before(beat.renewed):
			beat.renewed = renewed
			h.arm(beat, time.Until(renewed.Add(silentAfter)))
		}
	})
}

// found takes in a renewal that nobody saw happen. One that is already too old
// gets a whole period: after an outage of the API server every Lease is, and
// the sweep at start-up looks at those nodes anyway.
func (h *heartbeats) found(beat *heartbeat, renewed time.Time) {
	left := min(time.Until(renewed.Add(silentAfter)), silentAfter)
	beat.renewed, beat.alive = renewed, left > 0
	if !beat.alive {
		left = silentAfter
	}
	h.arm(beat, left)
}

func (h *heartbeats) arm(beat *heartbeat, after time.Duration) {
	h.disarm(beat)
	var timer *time.Timer
	timer = time.AfterFunc(after, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.nodes[beat.name] != beat || beat.timer != timer {
			return
		}
		beat.alive = false
		h.overdue[beat.name] = true
		select {
		case h.hasOverdue <- struct{}{}:
		default:
		}
	})
	beat.timer = timer
}

func (h *heartbeats) disarm(beat *heartbeat) {
	if beat.timer != nil {
		beat.timer.Stop()
	}
	delete(h.overdue, beat.name)
}

func renewTime(lease *coordinationv1.Lease) time.Time {
	if lease.Spec.RenewTime == nil {
		return time.Time{}
	}
	return lease.Spec.RenewTime.Time
}
