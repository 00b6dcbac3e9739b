// Package plan is what the rules decide, as plain data.
package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/proof"
	"github.com/unmoor/unmoor/shared/report"
)

// DriverPatience is how long the CSI driver gets to detach. It is also the
// attacher's timeout for one call.
const DriverPatience = 15 * time.Second

// Plan is the rules' answer to one snapshot.
type Plan struct {
	Findings []Finding
	// Dying maps a node whose machine is dead to when its Lease will be silent.
	Dying map[string]time.Time
	// LookAgain and Retry are as in report.Report.
	LookAgain []string
	Retry     bool
}

// Finding is a finding with its repair.
type Finding struct {
	report.Finding
	// Node is the node to look at again after the repair, if any.
	Node string
	// Steps are in order of Stage. Finding.Actions has one entry for each.
	Steps []Step
	// Hold says why the steps must not be taken.
	Hold string
	// Provisional findings stand only until their node is looked at again.
	Provisional bool
	// Compares marks a finding that sets Kubernetes' view against the cloud's,
	// and so is false if an attachment changed between the two reads.
	Compares bool
}

// Key is the same for the same finding in a later snapshot.
func (f Finding) Key() string {
	if f.Code == report.BrakeEngaged {
		return string(f.Code)
	}
	return string(f.Code) + " " + f.Objects[0].String()
}

// Undoes reports whether the steps only take unmoor's own marks away, which
// neither a pause nor the brake holds up.
func (f Finding) Undoes() bool { return f.Code == report.NodeRecovered || f.Code == report.Leftover }

// Stage orders a repair. A stage starts when the one before has succeeded.
type Stage int

// The stages of a repair.
const (
	Note Stage = iota
	Taint
	Evict
	Placeholder
	Release
)

// Step is one write, with what must be proven again before it.
type Step struct {
	Type  report.ActionType
	Stage Stage
	// Lane is the same for steps that run in order. Lanes run side by side.
	Lane   string
	Target Target

	// Death is the proof that the step rests on, if any.
	Death *proof.Death
	// Volume is set for the steps that move a volume.
	Volume *Volume
	// Mark is the annotation or label that RemoveAnnotation or RemoveLabel removes.
	Mark string
	// Prompted means that a taint or placeholder should make the step needless.
	Prompted bool
}

// Target is an object as it was seen.
type Target struct {
	report.Object
	UID types.UID
}

// Volume is one disk's way off one machine.
type Volume struct {
	proof.Holding
	Traits providers.Traits
	// PV is empty for an inline volume, or when the PV is gone.
	PV Target
	// Attachment is empty when there is none.
	Attachment Target
	// AwaitDriver means that the attachment is, or will be, deleted.
	AwaitDriver bool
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
