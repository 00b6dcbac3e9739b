package relay

import (
	"cmp"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/base/wellknown"
)

// heartbeats keeps a timer for each node's Lease. It runs from when the watch showed
// the last renewal, so the times that a kubelet writes there are only told apart.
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
	// silentAfter follows the period at which this kubelet renews.
	silentAfter time.Duration

	hasNode, hasLease bool
	// alive means that a renewal was seen within silentAfter.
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
		beat = &heartbeat{name: name, silentAfter: wellknown.MissedHeartbeat}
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
		beat.tainted = now != nil && wellknown.HasOurTaint(now)
		beat.untaintAsked = beat.untaintAsked && beat.tainted
		// A machine can die before its kubelet has made the first Lease.
		if now != nil && (old == nil || old.UID != now.UID) && !wellknown.IsPlaceholder(now) {
			h.arm(beat)
		}
	})
}

func (h *heartbeats) leaseChanged(old, now *coordinationv1.Lease) {
	h.edit(cmp.Or(now, old).Name, func(beat *heartbeat) {
		// A deleted Lease leaves the timer running: a live kubelet makes a new one.
		if beat.hasLease = now != nil; now == nil {
			return
		}
		beat.silentAfter = wellknown.SilentAfter(now)
		if renewed := renewTime(now); !renewed.Equal(beat.renewed) {
			// A Lease that was there before the watch may be of any age.
			beat.alive = !beat.renewed.IsZero() || beat.silent
			beat.renewed = renewed
			h.arm(beat)
		}
	})
}

func (h *heartbeats) arm(beat *heartbeat) {
	h.disarm(beat)
	var timer *time.Timer
	timer = time.AfterFunc(beat.silentAfter, func() {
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
