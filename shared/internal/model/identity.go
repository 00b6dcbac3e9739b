package model

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// OwnIDs are the machines that the node's providerID and CSI ids name.
func (n *Node) OwnIDs() []MachineRef {
	return distinct(append([]MachineRef{n.ProviderID}, n.CSIIDs...))
}

// AllIDs adds the machines that the node's attachments name.
func (n *Node) AllIDs() []MachineRef { return distinct(n.Spellings()) }

// Spellings are all of the node's references to machines, names included.
func (n *Node) Spellings() []MachineRef {
	refs := appendNew(slices.Clone(n.CSIIDs), n.ProviderID)
	for _, attachment := range n.Attachments {
		refs = appendNew(refs, attachment.Machine)
	}
	return refs
}

// distinct drops names that the cloud did not resolve, if there is a real id:
// a node's name need not be its machine's.
func distinct(refs []MachineRef) []MachineRef {
	var ids, names []MachineRef
	for _, ref := range refs {
		if ref.isName() {
			names = appendNew(names, ref)
		} else {
			ids = appendNew(ids, ref)
		}
	}
	if len(ids) > 0 {
		return ids
	}
	return names
}

// Machine is the machine that the node is on, if its ids agree on one. An
// attachment's id counts only when the node has none of its own.
func (n *Node) Machine() MachineRef {
	ids := n.OwnIDs()
	if len(ids) == 0 {
		ids = n.AllIDs()
	}
	if len(ids) != 1 || len(n.BadIDs) > 0 {
		return MachineRef{}
	}
	return ids[0]
}

// Targets are all the machines that the attachment may have put its disk on.
// It is empty when they cannot be identified.
func (a *Attachment) Targets() []providers.MachineID {
	if len(a.Node.BadIDs) > 0 {
		return nil
	}
	var ids []providers.MachineID
	for _, ref := range distinct(append(a.Node.OwnIDs(), a.Machine)) {
		if ref.Cloud == a.Cloud && !ref.isName() {
			ids = append(ids, ref.ID)
		}
	}
	return ids
}

// Sharers are the other registered nodes that claim one of the node's machines.
func (c *Cluster) Sharers(node *Node) []*Node {
	ids := node.OwnIDs()
	if node.Object == nil {
		ids = node.AllIDs()
	}
	var others []*Node
	for _, ref := range ids {
		for _, other := range c.registeredOn[ref] {
			if other != node {
				others = append(others, other)
			}
		}
	}
	return others
}

// Conflicted reports whether the node's own ids disagree, or are another node's too.
func (c *Cluster) Conflicted(node *Node) bool {
	return len(node.OwnIDs()) > 1 || len(c.Sharers(node)) > 0
}

// TiedTo reports whether something beside the CSI id ties a registered
// node to its machine: that id alone is known to be wrong behind NAT.
func (c *Cluster) TiedTo(node *Node, ref MachineRef) bool {
	if node.Object == nil || node.ProviderID.Known() {
		return true
	}
	// A machine that is gone has no name or address left.
	machine, _ := c.Machine(ref)
	return c.Resembles(node, ref) || machine.State != providers.Stopped && node.RanOn(ref)
}

// Resembles reports whether the machine has the node's name or one of its addresses.
func (c *Cluster) Resembles(node *Node, ref MachineRef) bool {
	machine, _ := c.Machine(ref)
	return strings.EqualFold(machine.Name, node.Name) || ref.ID == providers.MachineNamed(node.Name) ||
		node.Object != nil && slices.ContainsFunc(node.Object.Status.Addresses, func(a corev1.NodeAddress) bool { return slices.Contains(machine.Addresses, a.Address) })
}

// RanOn reports whether a pod ran here on a disk attached under that id, which
// shows that the id was that of the node's last kubelet.
func (n *Node) RanOn(ref MachineRef) bool {
	return slices.ContainsFunc(n.Attachments, func(a *Attachment) bool { return a.Machine == ref && a.used() })
}

func (a *Attachment) used() bool {
	return a.Status.Attached && a.Volume != nil &&
		slices.ContainsFunc(a.Volume.Pods, func(pod *Pod) bool { return pod.Node == a.Node && state.SurelyStarted(pod.Pod) })
}

// AttachedWhileAlive reports whether a pod has run on the disk since this attachment was made.
func (a *Attachment) AttachedWhileAlive() bool {
	return a.used() && (a.Node.Heartbeat.IsZero() || !a.CreationTimestamp.After(a.Node.Heartbeat))
}
