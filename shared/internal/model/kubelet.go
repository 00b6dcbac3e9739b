package model

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/internal/safety"
)

// Silent reports whether the node is deleted or has missed a heartbeat.
func (c *Cluster) Silent(node *Node) bool {
	silentAt, known := c.SilentAt(node, safety.MissedHeartbeat)
	return node.Deleted || known && c.Snapshot.Time.After(silentAt)
}

// SilentAt is when, by the snapshot's clock, the node will have been silent for that long.
func (c *Cluster) SilentAt(node *Node, atLeast time.Duration) (at time.Time, known bool) {
	switch {
	case node.Deleted && (node.Lease == nil || len(node.Lease.OwnerReferences) > 0):
		// Such a Lease dates from before the deletion. A kubelet makes none while its
		// Node is missing, so the cloud is in effect a deleted Node's only witness.
		return time.Time{}, true
	case node.Lease == nil && c.Snapshot.Partial["Lease"]:
		return time.Time{}, node.Object != nil && safety.Unreachable(node.Object)
	}
	return c.Snapshot.SilentAt(node.Object, node.Lease, atLeast)
}

// Ready reports whether the node can take pods, as far as its kubelet goes.
func (c *Cluster) Ready(node *Node) bool {
	return node.Object != nil && safety.ReadyCondition(node.Object).Status == corev1.ConditionTrue && !c.Silent(node)
}

// KubeletEvidence says what Kubernetes knows of the node's kubelet.
func (c *Cluster) KubeletEvidence(node *Node) string {
	switch {
	case node.Deleted:
		return fmt.Sprintf("node %s is deleted", node.Name)
	case node.Heartbeat.IsZero():
		return fmt.Sprintf("node %s has no heartbeat on record", node.Name)
	}
	return fmt.Sprintf("the last heartbeat of node %s was %s ago", node.Name, c.Age(node.Heartbeat))
}

// Age is the time from then to the snapshot, in whole seconds.
func (c *Cluster) Age(then time.Time) time.Duration {
	return max(c.Snapshot.Time.Sub(then), 0).Truncate(time.Second)
}
