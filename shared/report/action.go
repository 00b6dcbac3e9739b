package report

import "time"

// Action is one write of a repair.
type Action struct {
	Type ActionType `json:"type"`
	// Target is the object written to, as Object.String gives it.
	Target string `json:"target"`
	Result Result `json:"result"`
	// Detail says why an action was skipped or failed, or what is still open.
	Detail string `json:"detail,omitempty"`
	// At is when it was done or failed, by the API server's clock.
	At time.Time `json:"at,omitzero"`
}

// ActionType names a kind of write. It is also the reason of the Kubernetes
// Event that the write leaves.
type ActionType string

// Every write that the engine can make.
const (
	TaintNode         ActionType = "TaintNode"
	UntaintNode       ActionType = "UntaintNode"
	DeletePod         ActionType = "DeletePod"
	CreatePlaceholder ActionType = "CreatePlaceholder"
	DeletePlaceholder ActionType = "DeletePlaceholder"
	DeleteAttachment  ActionType = "DeleteAttachment"
	DetachDisk        ActionType = "DetachDisk"
	ForceDetachDisk   ActionType = "ForceDetachDisk"
	RemoveFinalizer   ActionType = "RemoveFinalizer"
	RetryAttach       ActionType = "RetryAttach"
	Reattach          ActionType = "Reattach"
	NoteHolder        ActionType = "NoteHolder"
	ForgetHolder      ActionType = "ForgetHolder"
	RemoveDetachClaim ActionType = "RemoveDetachClaim"
	RemoveAnnotation  ActionType = "RemoveAnnotation"
	RemoveLabel       ActionType = "RemoveLabel"
	DeleteRecord      ActionType = "DeleteRecord"
	UnpinClaim        ActionType = "UnpinClaim"
	PowerOffMachine   ActionType = "PowerOffMachine"
	PowerOnMachine    ActionType = "PowerOnMachine"
	CloseFence        ActionType = "CloseFence"
)

// Result is how an action ended.
type Result string

// The results of an action.
const (
	// Planned is the result in a dry run and in a diagnosis.
	Planned Result = "planned"
	Done    Result = "done"
	// Skipped means not needed any more, or not allowed any more.
	Skipped Result = "skipped"
	Failed  Result = "failed"
)
