package model

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// historyOf gathers what Kubernetes, and earlier reads, know of one of the node's machines.
func (c *Cluster) historyOf(node *Node, ref MachineRef) safety.History {
	history := safety.History{LastAlive: node.LastAlive(), Hidden: c.Hidden(node)}
	for _, a := range node.Attachments {
		if disk := a.Disk(); disk.Cloud == ref.Cloud {
			history.Disks = appendNew(history.Disks, disk.ID)
			if a.Status.Attached && (a.Machine == ref || !a.Machine.Known() || a.madeByNameTo(ref)) {
				history.Attached = appendNew(history.Attached, disk.ID)
				if a.Volume != nil && slices.ContainsFunc(a.Volume.PodsOn(node), (*Pod).Waiting) {
					history.Awaited = appendNew(history.Awaited, disk.ID)
				}
			}
			if ref.isName() {
				history.Others = append(history.Others, c.nextMachines(a)...)
			}
		}
	}
	cloud := c.Snapshot.Clouds[ref.Cloud]
	history.ProvenDead = node.ProvenDead() && slices.Contains(node.OwnIDs(), ref)
	if history.ProvenDead || cloud != nil && cloud.Sighted[ref.ID] && !c.attachMayNotShow(node, ref) {
		history.Peer = c.peerOf(ref)
	}
	return history
}

// attachMayNotShow reports whether a pod with a disk has only just been placed here. Its
// pending attach would show the machine to exist, once the cloud's reads have caught up.
func (c *Cluster) attachMayNotShow(node *Node, ref MachineRef) bool {
	lag := safety.LagWait(c.Provider(ref.Cloud).Traits())
	return slices.ContainsFunc(node.Pods, func(pod *Pod) bool {
		placed := state.PodCondition(pod.Pod, corev1.PodScheduled).LastTransitionTime
		return len(pod.Volumes) > 0 && pod.Waiting() && c.Age(placed.Time) < lag
	})
}

// TaintedAt is zero unless unmoor has tainted the node.
func (n *Node) TaintedAt() time.Time {
	if n.Object != nil {
		for _, taint := range n.Object.Spec.Taints {
			if wellknown.IsOurTaint(taint) && taint.TimeAdded != nil {
				return taint.TimeAdded.Time
			}
		}
	}
	return time.Time{}
}

// ProvenDead reports whether unmoor has tainted the node, and no kubelet has shown life
// since. The disks that bore that proof out may have left, while a scheduler that lags
// has placed the next pod here.
func (n *Node) ProvenDead() bool {
	alive := n.LastAlive()
	return !alive.IsZero() && n.TaintedAt().After(alive)
}

// madeByNameTo reports whether an attachment that names its machine only as the node
// was made while that name stood for this machine: a Node's providerID never changes.
func (a *Attachment) madeByNameTo(ref MachineRef) bool {
	node := a.Node
	return node.Object != nil && ref == node.ProviderID && a.Machine == MachineRef{ref.Cloud, providers.MachineNamed(node.Name)} &&
		!a.CreationTimestamp.Before(&node.Object.CreationTimestamp)
}

// nextMachines are those of other registered nodes to which Kubernetes has attached the
// same disk. They are not the machine of an attachment that has only a name to go by.
func (c *Cluster) nextMachines(a *Attachment) (ids []providers.MachineID) {
	for _, other := range c.AttachmentsOf(a.Disk()) {
		if other.Node != a.Node && other.Node.Object != nil && other.Status.Attached && !c.Conflicted(other.Node) {
			ids = append(ids, other.Targets()...)
		}
	}
	return ids
}

// peerOf returns a running machine of a Ready node, in the same part of the account.
func (c *Cluster) peerOf(ref MachineRef) providers.MachineID {
	missing, _ := c.Machine(ref)
	for _, node := range c.Nodes {
		other := node.Machine()
		if peer, _ := c.Machine(other); other.Cloud == ref.Cloud && peer.State == providers.Running && peer.Scope == missing.Scope && c.Ready(node) {
			return other.ID
		}
	}
	return ""
}

// LastAlive is a time at which the node's last machine already existed, or zero if
// there is none to be sure of. A machine that is known only by name has none: it may
// have been renamed, and live on beside its namesake.
func (n *Node) LastAlive() time.Time {
	times := []time.Time{{}}
	switch {
	case !n.hasID:
	case n.Object != nil && n.Lease != nil:
		// A new kubelet may post the Node's status before it renews. Both stamps are by a
		// kubelet's clock, so only how far the status is ahead of the Lease counts.
		alive := n.Heartbeat
		if stamps := safety.StampsOf(n.Object, n.Lease); !stamps.Lease.IsZero() && stamps.Status.After(stamps.Lease) {
			alive = alive.Add(stamps.Status.Sub(stamps.Lease) + safety.TimestampStep)
		}
		times = append(times, alive.Add(safety.TimestampStep), n.Object.CreationTimestamp.Add(safety.TimestampStep))
	case n.Deleted:
		for _, a := range n.Attachments {
			times = append(times, a.CreationTimestamp.Add(safety.TimestampStep))
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// Hidden reports whether the node's cloud never shows its machine.
func (c *Cluster) Hidden(node *Node) bool {
	provider := c.Provider(node.Machine().Cloud)
	return provider != nil && node.Object != nil && slices.ContainsFunc(provider.Traits().HiddenNodeLabels, func(label string) bool {
		_, labelled := node.Object.Labels[label]
		return labelled
	})
}
