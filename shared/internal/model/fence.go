package model

import (
	"slices"
	"time"

	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// FenceAsked reports whether a person is asking for the node's fence, and has not had it yet.
func (c *Cluster) FenceAsked(node *Node) bool {
	policy := c.Snapshot.Policy.Fence
	return policy.Node == node.Name && (node.Fence == nil || node.Fence.Request != policy.Request)
}

// FenceDueAt is when a silent node may be fenced unasked. Its Lease must be old
// enough, and this process must have watched it stand still while the API server answered.
func (c *Cluster) FenceDueAt(node *Node) (at time.Time, ever bool) {
	after, watch := c.Snapshot.Policy.Fence.After, c.Snapshot.Watch
	silentAt, known := c.SilentAt(node, after)
	if after == 0 || node.Object == nil || !known {
		return time.Time{}, false
	}
	watchedSince, watched := watch.SilentSince[node.Name]
	if !watched || watchedSince.Before(node.Heartbeat) {
		watchedSince = c.Snapshot.Time
	}
	return slices.MaxFunc([]time.Time{silentAt, watchedSince.Add(safety.FenceWatch), watch.OutageAt.Add(safety.FenceAfterOutage)}, time.Time.Compare), true
}

// FenceDue reports whether a fence of the node is asked for, or its time has come.
func (c *Cluster) FenceDue(node *Node) bool {
	at, ever := c.FenceDueAt(node)
	return c.Silent(node) && (c.FenceAsked(node) || ever && !c.Snapshot.Time.Before(at))
}

// FenceOpen reports whether the node's machine is being fenced, or awaits its power-on.
func (n *Node) FenceOpen() bool { return n.Fence != nil && n.Fence.Open() }

// FencedMachine is the machine of the node's fence.
func (n *Node) FencedMachine() MachineRef { return MachineRef{n.Fence.Cloud, n.Fence.Machine} }

// poweredOffByUs reports whether a fence explains why the node's machine is stopped.
func (n *Node) poweredOffByUs() bool {
	return n.Fence != nil && n.FencedMachine() == n.Machine() && (n.Fence.Open() || n.Fence.KeepOff && n.Heartbeat.Before(n.Fence.Since))
}

func (b builder) addFences() {
	var fences state.Fences
	fences, b.FencesErr = b.Snapshot.Fences()
	for i, fence := range fences {
		b.node(fence.Node).Fence = &fences[i]
	}
	b.Fences = fences
}
