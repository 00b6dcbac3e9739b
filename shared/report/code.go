package report

// Code names a kind of finding. docs/findings.md describes each.
type Code string

// Findings that can have a repair.
const (
	DeadMachineHoldsVolume     Code = "DeadMachineHoldsVolume"
	DetachStuck                Code = "DetachStuck"
	AttachmentMissingInCloud   Code = "AttachmentMissingInCloud"
	AttachmentUnknownToCluster Code = "AttachmentUnknownToCluster"
	ClaimPinnedToMissingNode   Code = "ClaimPinnedToMissingNode"
	// NodeRecovered is a node that is alive and still has unmoor's taint.
	NodeRecovered Code = "NodeRecovered"
	// Leftover is a mark of unmoor's that has served its purpose.
	Leftover Code = "Leftover"
)

// Refusals: reasons not to repair.
const (
	MachineStillRunning  Code = "MachineStillRunning"
	NodeIDMismatch       Code = "NodeIDMismatch"
	HeldByForeignMachine Code = "HeldByForeignMachine"
	CloudUnavailable     Code = "CloudUnavailable"
	// UnreadableID is a providerID, node id or volume handle that does not parse.
	UnreadableID Code = "UnreadableID"
	// BrakeEngaged is so many dead nodes that it looks planned, or like blind credentials.
	BrakeEngaged Code = "BrakeEngaged"
	// PlaceholderAdopted is a placeholder Node that a kubelet has taken over.
	PlaceholderAdopted Code = "PlaceholderAdopted"
)

// Explanations.
const (
	VolumeGone             Code = "VolumeGone"
	DriverCannotReachCloud Code = "DriverCannotReachCloud"
	PodUnschedulable       Code = "PodUnschedulable"
	RolloutDeadlock        Code = "RolloutDeadlock"
	VolumeInUseElsewhere   Code = "VolumeInUseElsewhere"
	AttachLimitReached     Code = "AttachLimitReached"
	BoundButUnused         Code = "BoundButUnused"
	OrphanVolume           Code = "OrphanVolume"
	Unexplained            Code = "Unexplained"
)
