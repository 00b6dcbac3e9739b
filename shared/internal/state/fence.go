package state

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
)

// FencePhase is how far a fence has come.
type FencePhase string

// The phases of a fence, in order.
const (
	// FenceIntended is stored before the call, which may or may not have followed.
	FenceIntended FencePhase = "intended"
	// FenceSent means that the cloud has accepted the power-off.
	FenceSent FencePhase = "sent"
	// FenceOff means that a read has shown the machine off.
	FenceOff FencePhase = "off"
	// FenceEnded is kept so that the node is not fenced again too soon.
	FenceEnded FencePhase = "ended"
)

// Fence is the stored record of one machine's power-off, from which any later invocation resumes.
type Fence struct {
	Node        string              `json:"node"`
	Cloud       string              `json:"cloud"`
	Machine     providers.MachineID `json:"machine"`
	Incarnation string              `json:"incarnation,omitempty"`
	Phase       FencePhase          `json:"phase"`
	// Since, by the API server's clock, is when the power-off was last about to be sent.
	Since time.Time `json:"since"`
	// Request identifies the `unmoor fence` that asked for it, and is empty if nobody did.
	Request string `json:"request,omitempty"`
	// Disks have to leave the machine before it is powered on again.
	Disks []providers.DiskID `json:"disks,omitempty"`
	// KeepOff means that a group replaces the machine, or that the user wants it left off.
	KeepOff bool `json:"keepOff,omitempty"`
}

// Open reports whether the machine may still be going down, or be waiting to be powered on.
func (f Fence) Open() bool { return f.Phase != FenceEnded }

// Fences are a cluster's records, at most one for each node. All share one Lease,
// so that of two invocations only one can open the next.
type Fences []Fence

const fencesVersion = 1

type storedFences struct {
	Version int    `json:"version"`
	Fences  Fences `json:"fences"`
}

// FencesFrom reads the Lease, which may be nil.
func FencesFrom(lease *coordinationv1.Lease) (Fences, error) {
	if lease == nil {
		return nil, nil
	}
	var stored storedFences
	err := json.Unmarshal([]byte(lease.Annotations[wellknown.FencesAnnotation]), &stored)
	if err != nil || stored.Version != fencesVersion {
		return nil, fmt.Errorf("the Lease %s/%s is damaged, or was written by a newer unmoor", wellknown.Namespace, wellknown.FenceLease)
	}
	return stored.Fences, nil
}

// String is the annotation's value.
func (all Fences) String() string {
	value, _ := json.Marshal(storedFences{fencesVersion, all}) // strings and times always encode
	return string(value)
}

// Of returns the node's record, or nil.
func (all Fences) Of(node string) *Fence {
	if i := slices.IndexFunc(all, func(f Fence) bool { return f.Node == node }); i >= 0 {
		return &all[i]
	}
	return nil
}

// OpenBeside returns a fence that is under way on any other node, or nil.
func (all Fences) OpenBeside(node string) *Fence {
	if i := slices.IndexFunc(all, func(f Fence) bool { return f.Open() && f.Node != node }); i >= 0 {
		return &all[i]
	}
	return nil
}

// Without leaves out the node's record.
func (all Fences) Without(node string) Fences {
	return slices.DeleteFunc(slices.Clone(all), func(f Fence) bool { return f.Node == node })
}

// Fences returns the records among the snapshot's own Leases.
func (s *Snapshot) Fences() (Fences, error) {
	for _, lease := range s.OwnLeases {
		if lease.Name == wellknown.FenceLease {
			return FencesFrom(lease)
		}
	}
	return nil, nil
}

// FencePolicy says which machines may be powered off. The zero value is none.
type FencePolicy struct {
	// After is how long a node must be silent to be fenced unasked. Zero is never.
	After time.Duration
	// Node is the one that a person has asked to fence, and Request identifies the asking.
	Node, Request string
	KeepOff       bool
	// Self is the machine that unmoor runs on.
	Self Self
}

// Self is what a process can tell of where it runs.
type Self struct {
	// Node is its pod's node, if it was told.
	Node string
	// Hostname is that of its machine or, in a cluster, its pod's name.
	Hostname  string
	Addresses []string
}

// Watch is what this process has seen for itself, by the API server's clock. A Lease's
// age cannot tell a node that hangs from an API server that nobody could reach.
type Watch struct {
	// SilentSince is when a pass first found each node silent.
	SilentSince map[string]time.Time
	// OutageAt is the last sign that the control plane was away.
	OutageAt time.Time
}

// ReplacedBy reports whether another machine now has the fenced one's id.
func (f Fence) ReplacedBy(machine providers.Machine) bool {
	return machine.Incarnation != "" && machine.Incarnation != f.Incarnation
}
