package report

import "slices"

// WhatIf says what would become of the pods with volumes if machines died.
type WhatIf struct {
	Version int `json:"version"`
	// Losses has one entry for each node that has such a pod, or one for the zone.
	Losses []Loss `json:"losses"`
	// NotChecked says what could not be looked at, and Commands fetch what saved files lack.
	NotChecked []string `json:"notChecked,omitempty"`
	Commands   []string `json:"commands,omitempty"`
	// CannotKnow says what no look at the cluster can tell.
	CannotKnow []string `json:"cannotKnow"`
}

// Loss is the death of a "Node", or of all nodes of a "Zone" at once.
type Loss struct {
	Object
	Pods []Prediction `json:"pods"`
}

// Prediction is what would become of one pod.
type Prediction struct {
	Pod      Object   `json:"pod"`
	Node     string   `json:"node"`
	Prospect Prospect `json:"prospect"`
	// Blockers is empty only for a pod that is Back.
	Blockers []Blocker `json:"blockers,omitempty"`
}

// Prospect says whether a pod would run again on another node.
type Prospect string

// The prospects.
const (
	ProspectBack Prospect = "back"
	// ProspectLate is back, but only when a toleration has run out.
	ProspectLate    Prospect = "late"
	ProspectUnknown Prospect = "unknown"
	ProspectDown    Prospect = "down"
)

// Blocker is one thing in a pod's way.
type Blocker struct {
	Reason  BlockerReason `json:"reason"`
	Summary string        `json:"summary"`
	Remedy  string        `json:"remedy"`
}

// BlockerReason names a kind of Blocker. docs/what-if.md describes each.
type BlockerReason string

// Reasons why unmoor would not move a pod.
const (
	BlockedByIDs         BlockerReason = "UnusableID"
	BlockedByCloud       BlockerReason = "CloudUnreadable"
	BlockedBySkip        BlockerReason = "SkipMark"
	BlockedByPause       BlockerReason = "Paused"
	BlockedByBrake       BlockerReason = "Brake"
	BlockedByLocalVolume BlockerReason = "LocalVolume"
	BlockedByToleration  BlockerReason = "Toleration"
	BlockedByIgnoring    BlockerReason = "IgnoredDriver"
)

// Reasons why a pod that unmoor has deleted would not run again.
const (
	BlockedByNoOwner       BlockerReason = "NoOwner"
	BlockedByFinalizer     BlockerReason = "Finalizer"
	BlockedByPlacement     BlockerReason = "NoNodeMatches"
	BlockedByCapacity      BlockerReason = "NoCapacity"
	BlockedBySlots         BlockerReason = "NoAttachmentSlot"
	BlockedByPodAffinity   BlockerReason = "PodAffinity"
	BlockedByAntiAffinity  BlockerReason = "PodAntiAffinity"
	BlockedBySpread        BlockerReason = "TopologySpread"
	BlockedBySharedVolume  BlockerReason = "SharedVolume"
	BlockedByCSIController BlockerReason = "LoneCSIController"
	// NotJudged is for a pod about which the input says too little.
	NotJudged BlockerReason = "NotJudged"
)

// AtRisk reports whether any pod would stay down, or come back late.
func (w WhatIf) AtRisk() bool {
	return slices.ContainsFunc(w.Losses, func(loss Loss) bool {
		return slices.ContainsFunc(loss.Pods, func(p Prediction) bool { return p.Prospect == ProspectDown || p.Prospect == ProspectLate })
	})
}
