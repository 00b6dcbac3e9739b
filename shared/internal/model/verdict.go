package model

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/proof"
)

const (
	// stoppedSilence is long enough that a power cycle moves nothing.
	stoppedSilence = 30 * time.Second
	// clockSlack allows for a kubelet's clock being a little ahead of ours.
	clockSlack = time.Second
)

// Life is what the two witnesses say of a node together.
type Life int

// Only Dead permits a write.
const (
	// Alive is a node that nothing speaks against.
	Alive Life = iota
	// Unidentified is a node with no id, or one that does not parse.
	Unidentified
	// Contested is a node whose ids cannot be trusted.
	Contested
	// Unproven is a silent node whose machine is not known to be dead.
	Unproven
	// Dying is a node whose machine is dead and whose Lease is not yet silent.
	Dying
	Dead
)

// Verdict is the judgement of one node or machine.
type Verdict struct {
	Life     Life
	Machine  MachineRef
	Fate     proof.Fate
	Evidence []string
	// SilentAt is when a Dying node becomes Dead.
	SilentAt time.Time
	// Death is set when Life is Dead.
	Death *proof.Death
}

// Silent reports whether the node is deleted or has missed a heartbeat.
func (c *Cluster) Silent(node *Node) bool {
	silentAt, known := c.silentAt(node, marks.MissedHeartbeat)
	return node.Deleted || known && c.Snapshot.Time.After(silentAt)
}

func (c *Cluster) silentAt(node *Node, silence time.Duration) (at time.Time, known bool) {
	switch {
	case node.Deleted && (node.Lease == nil || len(node.Lease.OwnerReferences) > 0):
		// Such a Lease dates from before the deletion. One that a live kubelet
		// has made since has no Node to own it.
		return time.Time{}, true
	case node.Lease != nil && !node.Heartbeat.IsZero():
		return node.Heartbeat.Add(silence), true
	case node.Object != nil && proof.ReadyCondition(node.Object).Status == corev1.ConditionUnknown:
		return node.Heartbeat.Add(silence), true
	}
	return time.Time{}, false
}

// Ready reports whether the node can take pods, as far as its kubelet goes.
func (c *Cluster) Ready(node *Node) bool {
	return node.Object != nil && proof.ReadyCondition(node.Object).Status == corev1.ConditionTrue && !c.Silent(node)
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

// Judge hears both witnesses on a node.
func (c *Cluster) Judge(node *Node) Verdict {
	ref := node.Machine()
	verdict := Verdict{Machine: ref}
	switch {
	case len(node.BadIDs) > 0 || len(node.AllIDs()) == 0:
		verdict.Life = Unidentified
		return verdict
	case !ref.Known() || c.Conflicted(node):
		verdict.Life = Contested
		return verdict
	}
	recorded := node.RecordedOn(ref)
	verdict.Fate = proof.FateOf(c.Inventory(ref.Cloud), ref.ID, recorded)
	if !verdict.Fate.Dead() && !c.Silent(node) {
		return verdict
	}
	verdict.Evidence = []string{verdict.Fate.Evidence, c.KubeletEvidence(node)}
	if !verdict.Fate.Dead() {
		verdict.Life = Unproven
		return verdict
	}
	if doubt := c.doubt(node, ref); doubt != "" {
		verdict.Life, verdict.Evidence = Contested, append(verdict.Evidence, doubt)
		return verdict
	}
	silence := marks.MissedHeartbeat
	if !verdict.Fate.Gone() {
		silence = stoppedSilence
	}
	silentAt, known := c.silentAt(node, silence)
	if !known {
		silentAt = c.Snapshot.Time.Add(time.Hour) // without a Lease, only the node controller can tell
	}
	if !c.Snapshot.Time.After(silentAt) {
		verdict.Life, verdict.SilentAt = Dying, silentAt
		return verdict
	}
	verdict.Life, verdict.Death = Dead, c.death(ref, verdict.Fate, recorded)
	verdict.Death.Node, verdict.Death.Heartbeat, verdict.Death.Seen = node.Name, node.Heartbeat, c.Snapshot.Time
	if node.Object != nil {
		verdict.Death.NodeUID = node.Object.UID
	} else if !c.Snapshot.StillDeleted.IsZero() {
		verdict.Death.Seen = c.Snapshot.StillDeleted
	}
	return verdict
}

// doubt says why a dead machine may not be this node's, or is empty.
func (c *Cluster) doubt(node *Node, ref MachineRef) string {
	seenDead, seen := c.Snapshot.SeenDead[node.Name]
	switch {
	case seen && node.Heartbeat.After(seenDead.Add(clockSlack)):
		return "the kubelet renewed its Lease after that machine was seen dead"
	case len(node.AllIDs()) > 1:
		return "an attachment of the node names another machine"
	case !c.TiedTo(node, ref):
		return "the node has no providerID, and neither its name nor its addresses match that machine"
	}
	return ""
}

// JudgeHolder judges a machine that the cloud names as a disk's holder.
func (c *Cluster) JudgeHolder(ref MachineRef) Verdict {
	if nodes := c.registeredOn[ref]; len(nodes) > 0 {
		return c.Judge(nodes[0])
	}
	fate := proof.FateOf(c.Inventory(ref.Cloud), ref.ID, nil)
	verdict := Verdict{Life: Unproven, Machine: ref, Fate: fate, Evidence: []string{fate.Evidence, "no registered node is on that machine"}}
	if fate.Dead() && !c.Snapshot.Partial["Node"] {
		verdict.Life, verdict.Death = Dead, c.death(ref, fate, nil)
	}
	return verdict
}

func (c *Cluster) death(ref MachineRef, fate proof.Fate, recorded []providers.DiskID) *proof.Death {
	machine, _ := c.Machine(ref)
	death := &proof.Death{Cloud: ref.Cloud, Machine: ref.ID, Incarnation: machine.Incarnation, State: fate.State}
	if fate.State == providers.NotFound {
		death.Recorded = recorded
	}
	return death
}
