// Package plan is what the rules decide, as plain data.
package plan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// Plan is the rules' answer to one snapshot.
type Plan struct {
	Findings []Finding
	// Requeue holds the nodes whose state may soon allow more.
	Requeue map[string]Requeue
}

// Requeue asks for another pass over a node.
type Requeue struct {
	// At goes by the snapshot's clock. Zero leaves the pace to the scheduler.
	At time.Time
	// Dying means that the machine is dead, and only the kubelet's silence is awaited.
	Dying bool
}

// Finding is a finding with its repair.
type Finding struct {
	report.Finding
	Repair
}

// Repair is what to do about a finding.
type Repair struct {
	// Node is the node to reconcile again after the repair, if any.
	Node string
	// Steps are in order of Stage. Finding.Actions has one entry for each.
	Steps []Step
	// Hold says why the steps must not be taken.
	Hold string
	// Affected are the objects whose unmoor/skip mark would hold the steps.
	Affected []Target
	// Stays says, for each pod that the repair leaves on a dead node, why.
	Stays map[report.Object]string
	// Transient findings stand only until their node is reconciled again.
	Transient bool
	// NeedsRecheck marks a finding that sets Kubernetes' view against the cloud's,
	// and so is false if an attachment changed between the two reads.
	NeedsRecheck bool
}

// Needs reports whether any step needs any of those conditions.
func (r Repair) Needs(conditions safety.Needs) bool {
	return slices.ContainsFunc(r.Steps, func(step Step) bool { return safety.NeedsOf(step.Type).Has(conditions) })
}

// Undoes reports whether the finding only takes unmoor's own marks away.
func (f Finding) Undoes() bool { return f.Code == report.NodeRecovered || f.Code == report.Leftover }

// Stage orders a repair. A stage starts when the one before has ended.
type Stage int

// The stages of a repair.
const (
	Note Stage = iota
	Taint
	Evict
	Placeholder
	Release
)

// Step is one write, with what the gate must prove again before it.
type Step struct {
	Type  report.ActionType
	Stage Stage
	// Sequence is the same for steps that run in order. Sequences run side by side.
	Sequence string
	Target   Target
	// After are the pods that must be gone first. Where one could not be deleted,
	// only the steps that name it here wait.
	After []report.Object

	// Death is the proof that the step rests on, if any.
	Death *safety.Death
	// Volume is set for the steps that move a cloud's disk.
	Volume *Volume
	// Power is set for the steps that stop or start a machine, and Fence for those that change its record.
	Power *safety.Power
	Fence *Fence
	// Mark is the annotation or label that RemoveAnnotation or RemoveLabel removes.
	Mark string
	// ControllerFirst means that Kubernetes is about to do the same by itself, and gets its turn.
	ControllerFirst bool
}

// Fence is a change to a node's stored fence. Nil is no record.
type Fence struct{ Before, After *state.Fence }

// Target is an object as it was seen.
type Target struct {
	report.Object
	UID types.UID
}

// Volume is one disk on its way off one machine.
type Volume struct {
	safety.DetachCheck
	// HolderUnlikely means that the disk is unread, and its attach to Holder never finished.
	HolderUnlikely bool
	Traits         providers.Traits
	// Holder is the dead machine that has the disk, for a detach and its note.
	Holder providers.MachineID
	// PV is empty for an inline volume, or when the PV is gone.
	PV Target
	// Attachment is empty when there is none.
	Attachment Target
	// AwaitDriver means that the attachment is, or will be, deleted.
	AwaitDriver bool
	// Deleted are the volume's attachments that were being deleted already.
	Deleted []types.UID
	// AttachIsOld means that the attach dates from before the machine's death.
	AttachIsOld bool
	// MachineGone means that nothing can be attached to the machine any more.
	MachineGone bool
	// Finalizer is the attacher's own.
	Finalizer string
	// Waiting means that another attachment already waits for the disk.
	Waiting bool

	// Pods wait for the disk on Node, whose machine is Home, for Reattach.
	Pods []Target
	Node Target
	Home providers.MachineID
}
