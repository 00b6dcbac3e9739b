package model

import (
	"cmp"
	"slices"
	"time"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/safety"
)

// NodeState is what the cloud and the kubelet's Lease say of a node together.
type NodeState int

// Only Dead permits a repair.
const (
	// Alive is a node that nothing speaks against.
	Alive NodeState = iota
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
	State NodeState
	// Machine and Fate are, of several dead machines, those of the one nearest to life.
	Machine  MachineRef
	Fate     safety.Fate
	Evidence []string
	// SilentAt is when a Dying node becomes Dead.
	SilentAt time.Time
	// Death is set when State is Dead.
	Death *safety.Death
}

// Judge hears both witnesses on a node. Where its ids name several machines, as
// after a new one has taken the Node over, every one of them has to be dead.
func (c *Cluster) Judge(node *Node) Verdict {
	candidates := node.AllIDs()
	switch {
	case len(node.BadIDs) > 0 || len(candidates) == 0:
		return Verdict{State: Unidentified, Machine: node.Machine()}
	case len(c.Sharers(node)) > 0:
		return Verdict{State: Contested, Machine: node.Machine()}
	}
	death := &safety.Death{Cloud: candidates[0].Cloud}
	for _, ref := range candidates {
		machine := c.judgeMachine(ref, c.historyOf(node, ref))
		if !machine.Fate.Dead() || ref.Cloud != death.Cloud {
			return c.notAllDead(node)
		}
		death.Machines = append(death.Machines, machine)
	}
	nearest := slices.MinFunc(death.Machines, func(a, b safety.DeadMachine) int { return distanceFromLife(a.Fate) - distanceFromLife(b.Fate) })
	verdict := Verdict{Machine: MachineRef{death.Cloud, nearest.ID}, Fate: nearest.Fate}
	for _, machine := range death.Machines {
		verdict.Evidence = append(verdict.Evidence, machine.Fate.Evidence)
	}
	verdict.Evidence = append(verdict.Evidence, c.KubeletEvidence(node))
	if doubt := c.doubt(node, candidates); doubt != "" {
		verdict.State, verdict.Evidence = Contested, append(verdict.Evidence, doubt)
		return verdict
	}
	if verdict.SilentAt = c.deadAt(node, verdict); !c.Snapshot.Time.After(verdict.SilentAt) {
		verdict.State = Dying
		return verdict
	}
	death.Silence = c.Silence(node)
	verdict.State, verdict.Death = Dead, death
	return verdict
}

func distanceFromLife(fate safety.Fate) int {
	switch {
	case fate.State == providers.Stopped:
		return 0
	case fate.Replaced:
		return 1
	}
	return 2
}

// notAllDead judges a node of which some machine may be alive.
func (c *Cluster) notAllDead(node *Node) Verdict {
	verdict := Verdict{Machine: node.Machine()}
	if !verdict.Machine.Known() {
		verdict.State = Contested
		return verdict
	}
	verdict.Fate = c.judgeMachine(verdict.Machine, c.historyOf(node, verdict.Machine)).Fate
	switch {
	case verdict.Fate.Dead():
		verdict.State, verdict.Evidence = Contested, []string{verdict.Fate.Evidence, c.KubeletEvidence(node), "an attachment of the node names another machine"}
	case c.Silent(node):
		verdict.State, verdict.Evidence = Unproven, []string{verdict.Fate.Evidence, c.KubeletEvidence(node)}
	}
	return verdict
}

// doubt says why the node may be on none of those dead machines, or is empty.
func (c *Cluster) doubt(node *Node, dead []MachineRef) string {
	seenDead, seen := c.Snapshot.SeenDead[node.Name]
	switch {
	case seen && node.Lease != nil && node.Heartbeat.After(seenDead.Add(c.Snapshot.Uncertainty+safety.TimestampStep)):
		return "the kubelet renewed its Lease after that machine was seen dead"
	case !slices.ContainsFunc(dead, func(ref MachineRef) bool { return c.TiedTo(node, ref) }):
		return "the node has no providerID, and neither its name nor its addresses match that machine"
	}
	return ""
}

// deadAt is when the kubelet of a dead machine has been silent for long enough.
func (c *Cluster) deadAt(node *Node, verdict Verdict) time.Time {
	silence := safety.StoppedSilence
	// A machine that we have powered off is not in a power cycle.
	if verdict.Fate.Gone() || node.poweredOffByUs() {
		silence = safety.MissedHeartbeat
	}
	if at, known := c.SilentAt(node, silence); known {
		return at
	}
	return c.Snapshot.Time.Add(time.Hour) // without a Lease, only the node controller can tell
}

// Silence is what the gate must find unchanged on a node that is silent now.
func (c *Cluster) Silence(node *Node) safety.Silence {
	silence := safety.Silence{Node: node.Name, Stamps: safety.StampsOf(node.Object, node.Lease), ReadAt: c.Snapshot.ReadAt}
	if node.Object != nil {
		silence.NodeUID, silence.OutOfService = node.Object.UID, wellknown.OutOfService(node.Object)
	} else {
		silence.ReadAt = cmp.Or(c.Snapshot.StillDeleted, c.Snapshot.ReadAt)
	}
	return silence
}

// JudgeHolder judges a machine that the cloud names as a disk's holder.
func (c *Cluster) JudgeHolder(ref MachineRef) Verdict {
	if nodes := c.registeredOn[ref]; len(nodes) > 1 || len(nodes) == 1 && !c.movedFrom(nodes[0], ref) {
		return c.Judge(nodes[0])
	}
	machine := c.judgeMachine(ref, safety.History{})
	verdict := Verdict{State: Unproven, Machine: ref, Fate: machine.Fate, Evidence: []string{machine.Fate.Evidence, "no registered node is on that machine"}}
	if machine.Fate.Dead() && !c.Snapshot.Partial["Node"] {
		verdict.State, verdict.Death = Dead, &safety.Death{Cloud: ref.Cloud, Machines: []safety.DeadMachine{machine}}
	}
	return verdict
}

// movedFrom reports whether another machine has taken the Node over, so that its
// heartbeats say nothing of the one in its providerID, which no kubelet can change.
func (c *Cluster) movedFrom(node *Node, old MachineRef) bool {
	ids := distinct(node.CSIIDs)
	if len(ids) != 1 || ids[0] == old || len(node.BadIDs) > 0 || len(c.Sharers(node)) > 0 {
		return false
	}
	machine, _ := c.Machine(ids[0])
	return machine.State == providers.Running && c.Resembles(node, ids[0])
}

func (c *Cluster) judgeMachine(ref MachineRef, history safety.History) safety.DeadMachine {
	read, _ := c.Machine(ref)
	machine := safety.DeadMachine{ID: ref.ID, Incarnation: read.Incarnation, Fate: safety.FateOf(c.Inventory(ref.Cloud), ref.ID, history)}
	// Any other fate is proven again by a read of the machine alone, which is cheaper.
	if machine.Fate.State == providers.NotFound || machine.Fate.Replaced {
		machine.History = history
		if !machine.Fate.Remembered {
			machine.History.Peer = ""
		}
	}
	return machine
}
