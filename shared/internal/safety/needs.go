package safety

import "github.com/unmoor/unmoor/shared/report"

// Needs is the set of conditions under which a kind of write may be made.
type Needs uint

const (
	// OwnRecord marks a write that only adds to unmoor's records or takes its own
	// marks away. Nothing holds it up, so that no pause leaves a taint behind.
	OwnRecord Needs = 1 << iota
	// NotPaused needs the pause to be readable, and off.
	NotPaused
	// NotSkipped needs no affected object to be marked unmoor/skip.
	NotSkipped
	// NoBrake needs the brake to be off. The planner checks it, since it takes a
	// count of the whole cluster; the gate refuses a plan that is held.
	NoBrake
	// NodeDead needs both witnesses: see Death.
	NodeDead
	// DiskHeld is MayDetach.
	DiskHeld
	// DiskOff is MayRemoveFinalizer.
	DiskOff
	// DiskMissing is MayReattach.
	DiskMissing
	// NoDetachInFlight needs no lock in force on a disk whose detach could hit its next machine.
	NoDetachInFlight
	// MachineHung needs the kubelet still silent, and Power.MayPowerOff.
	MachineHung
	// MachineEmpty needs the fence still open, no other machine under the node's name, and Power.MayPowerOn.
	MachineEmpty
)

// Writes that serve a step and are not reported as actions of their own.
const (
	TakeDetachLock   report.ActionType = "TakeDetachLock"
	UpdateDetachLock report.ActionType = "UpdateDetachLock"
	OpenFence        report.ActionType = "OpenFence"
	UpdateFence      report.ActionType = "UpdateFence"
	RecordEvent      report.ActionType = "RecordEvent"
)

const (
	repair  = NotPaused | NotSkipped
	onDeath = repair | NoBrake | NodeDead
)

var needs = map[report.ActionType]Needs{
	report.TaintNode:         onDeath,
	report.DeletePod:         onDeath,
	report.CreatePlaceholder: onDeath,
	report.DeleteAttachment:  onDeath,
	report.DetachDisk:        onDeath | DiskHeld,
	report.ForceDetachDisk:   onDeath | DiskHeld,
	report.RemoveFinalizer:   repair | DiskOff | NoDetachInFlight,
	report.Reattach:          repair | DiskMissing | NoDetachInFlight,
	report.RetryAttach:       repair | NoDetachInFlight,
	report.UnpinClaim:        repair,
	report.NoteHolder:        repair | NoBrake,
	TakeDetachLock:           repair,
	report.PowerOffMachine:   repair | NoBrake | MachineHung,
	report.PowerOnMachine:    repair | MachineEmpty,
	OpenFence:                repair,

	report.UntaintNode:       OwnRecord,
	report.DeletePlaceholder: OwnRecord,
	report.ForgetHolder:      OwnRecord,
	report.RemoveDetachClaim: OwnRecord,
	report.RemoveAnnotation:  OwnRecord,
	report.RemoveLabel:       OwnRecord,
	report.DeleteRecord:      OwnRecord,
	report.CloseFence:        OwnRecord,
	UpdateFence:              OwnRecord,
	UpdateDetachLock:         OwnRecord,
	RecordEvent:              OwnRecord,
}

// NeedsOf returns zero for a write that declares nothing, which the gate refuses.
func NeedsOf(action report.ActionType) Needs { return needs[action] }

// Has reports whether any of those conditions is among the needs.
func (n Needs) Has(conditions Needs) bool { return n&conditions != 0 }
