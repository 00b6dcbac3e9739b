package model

import (
	"slices"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/safety"
)

// Census counts the nodes for the brake.
func (c *Cluster) Census() safety.Census {
	var count safety.Census
	for _, node := range c.Nodes {
		if node.Object == nil {
			continue
		}
		down := c.looksDown(node)
		if down && c.retired(node) {
			continue
		}
		count.Registered++
		if machine, _ := c.Machine(node.Machine()); down {
			count.Down++
		} else if c.Ready(node) && (!safety.LooksDead(machine) || c.Hidden(node)) {
			count.Ready++
		}
	}
	return count
}

// looksDown reports whether the node's machine is off in a way that a planned shutdown
// or blind credentials would explain. A silent node whose cloud has yet to answer may be.
func (c *Cluster) looksDown(node *Node) bool {
	ref := node.Machine()
	switch machine, _ := c.Machine(ref); machine.State {
	case providers.Stopped, providers.NotFound:
		return !c.Hidden(node) && !node.poweredOffByUs() && !safety.FateOf(c.Inventory(ref.Cloud), ref.ID, c.historyOf(node, ref)).Stated()
	default:
		return c.Snapshot.Pending[ref.Cloud] && c.Silent(node)
	}
}

// retired reports whether the node has long been silent and holds no volume.
func (c *Cluster) retired(node *Node) bool {
	holds := len(node.OtherAttachments) > 0 || slices.ContainsFunc(node.Attachments, func(a *Attachment) bool { return !a.Released() })
	return !holds && !node.Heartbeat.IsZero() && c.Silent(node) && c.Age(node.Heartbeat) > safety.NewlyDown
}
