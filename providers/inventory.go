package providers

import (
	"strings"
	"time"
)

// MachineID identifies a machine within its cloud. Every spelling of one id
// parses to the same MachineID.
type MachineID string

// DiskID identifies a disk within its cloud.
type DiskID string

const namePrefix = "name:"

// MachineNamed stands in for the id of a machine that Kubernetes knows only by
// name. Read resolves it, and reports Unknown if the name is not unique.
func MachineNamed(name string) MachineID { return MachineID(namePrefix + name) }

// Name returns the name that was given to MachineNamed, if any.
func (id MachineID) Name() (string, bool) { return strings.CutPrefix(string(id), namePrefix) }

// State says whether a machine can write to its disks.
type State string

// The zero State, and any not listed here, means Unknown.
const (
	// Unknown covers transitions, suspension, hibernation and new states.
	Unknown State = "unknown"
	Running State = "running"
	// Stopped is powered off, with no memory image to resume from.
	Stopped State = "stopped"
	// Gone is a termination that the cloud states outright.
	Gone State = "gone"
	// NotFound is the API's own answer that there is no such machine. The
	// engine decides whether to believe it. Credentials that are known to see
	// only part of the account give Unknown instead.
	NotFound State = "not-found"
)

// Inventory is the answer to a Query.
type Inventory struct {
	Machines map[MachineID]Machine `json:"machines,omitempty"`
	Disks    map[DiskID]Disk       `json:"disks,omitempty"`
}

// Machine is a virtual machine as the cloud reports it.
type Machine struct {
	// ID is the id that Holder.Machine uses and that Read accepts. For a
	// machine that was not found or not resolved, it is the id as asked.
	ID    MachineID `json:"id"`
	State State     `json:"state"`
	// Status is the cloud's own word for the state, or why it is unknown.
	Status string `json:"status,omitempty"`
	// Remedy is for an Unknown machine on which the usual advice, to power it off, would mislead.
	Remedy string `json:"remedy,omitempty"`
	// Incarnation tells apart machines that reuse an ID, where that can happen.
	Incarnation string `json:"incarnation,omitempty"`
	// CreatedAt, by the cloud's clock, is when this incarnation was made. It is
	// set wherever a machine can take over another's ID or name.
	CreatedAt time.Time `json:"createdAt,omitzero"`
	// Stopping marks an Unknown machine that is on its way down, and so is worth
	// reading again within seconds.
	Stopping bool `json:"stopping,omitempty"`
	// Scope is the part of the account, such as a project, that credentials
	// see or miss as a whole. It is empty where they see only one.
	Scope     string            `json:"scope,omitempty"`
	Name      string            `json:"name,omitempty"`
	Zone      string            `json:"zone,omitempty"`
	Addresses []string          `json:"addresses,omitempty"`
	Tags      map[string]string `json:"tags,omitempty"`
	// Disks are all attached disks but the boot disk, if DisksKnown.
	Disks      []DiskID `json:"disks,omitempty"`
	DisksKnown bool     `json:"disksKnown,omitempty"`
	// DiskSlots is how many disks, beside the boot disk, fit. Zero is unknown.
	DiskSlots int `json:"diskSlots,omitempty"`

	// The rest answers Query.Power.

	// StartedAt is the latest power-on, or zero if the cloud does not tell.
	StartedAt time.Time `json:"startedAt,omitzero"`
	// CannotStop says why the machine can only be terminated, or is out of reach.
	CannotStop string `json:"cannotStop,omitempty"`
	// LocalDisks means that a stop erases disks of the machine's own.
	LocalDisks bool `json:"localDisks,omitempty"`
	// InGroup means that a group replaces the machine once it is stopped.
	InGroup bool `json:"inGroup,omitempty"`
	// Busy means that a power operation on the machine is queued or running.
	Busy bool `json:"busy,omitempty"`
}

// Disk is a block volume as the cloud reports it.
type Disk struct {
	// ID is the id that Machine.Disks uses and that Read accepts.
	ID DiskID `json:"id"`
	// NotFound is the API's own answer that there is no such disk.
	NotFound bool `json:"notFound,omitempty"`
	// Scope is as for Machine, and is set for a disk that was not found too.
	Scope string `json:"scope,omitempty"`
	Name  string `json:"name,omitempty"`
	Zone  string `json:"zone,omitempty"`
	// Holders is complete: empty means that the disk is attached to nothing.
	Holders []Holder `json:"holders,omitempty"`
	// Busy means that an operation on the disk is queued or running.
	Busy bool `json:"busy,omitempty"`
	// BusyUnknown means that the credentials may not list operations, so that Busy
	// says nothing. Holders is still complete.
	BusyUnknown bool `json:"busyUnknown,omitempty"`
	// Shareable means that several machines may hold the disk at once.
	Shareable bool `json:"shareable,omitempty"`
	// MadeByDriver means that the disk bears the CSI driver's marks.
	MadeByDriver bool `json:"madeByDriver,omitempty"`
}

// Holder is one attachment of a disk, in any stage.
type Holder struct {
	// Machine is empty when the cloud does not say who holds the disk.
	Machine MachineID `json:"machine"`
	// Boot marks the machine's boot disk. Detach refuses one even where the
	// disk's own record cannot show it.
	Boot bool `json:"boot,omitempty"`
	// Detaching means that a detach has begun and not finished.
	Detaching bool `json:"detaching,omitempty"`
}
