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
	// MachineFenced is a hung machine that unmoor powers off, or on again.
	MachineFenced Code = "MachineFenced"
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
	// FenceRefused is a machine that was to be fenced and was not, or did not stay off.
	FenceRefused Code = "FenceRefused"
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

	ClaimMissing          Code = "ClaimMissing"
	ClaimCannotBind       Code = "ClaimCannotBind"
	SourceNotReady        Code = "SourceNotReady"
	DriverNotRunning      Code = "DriverNotRunning"
	StorageAccessDenied   Code = "StorageAccessDenied"
	StorageLimitReached   Code = "StorageLimitReached"
	StorageUnavailable    Code = "StorageUnavailable"
	VolumeMisconfigured   Code = "VolumeMisconfigured"
	NodeMisconfigured     Code = "NodeMisconfigured"
	AttachmentRecordWrong Code = "AttachmentRecordWrong"
	FilesystemDamaged     Code = "FilesystemDamaged"
	OwnershipChangeSlow   Code = "OwnershipChangeSlow"
	NodeDown              Code = "NodeDown"
	UnmountStuck          Code = "UnmountStuck"
	PodKeptByFinalizer    Code = "PodKeptByFinalizer"
	ResizeStuck           Code = "ResizeStuck"
	DeletionStuck         Code = "DeletionStuck"
	// PodNotReady is a pod with a volume that is down, where nothing points at storage.
	PodNotReady Code = "PodNotReady"
)
