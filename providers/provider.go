// Package providers is the contract between the engine and a cloud. Each
// subfolder implements it for one cloud and translates its SDK at the edge.
package providers

import (
	"context"
	"errors"
)

// Provider knows one cloud's ids and how to reach its API. Only Connect does
// I/O, so saved files can be diagnosed without credentials.
type Provider interface {
	Traits() Traits

	// ParseProviderID reads a Node's spec.providerID. It returns ErrNotMine
	// for another scheme, and for machines that cannot hold this cloud's disks.
	ParseProviderID(providerID string) (MachineID, error)
	// ParseNodeID reads a CSI node id.
	ParseNodeID(nodeID string) (MachineID, error)
	// ParseVolumeHandle reads a CSI volume handle; in-tree volumes arrive
	// translated. It returns ErrNotMine for a volume with nothing to detach.
	ParseVolumeHandle(handle string) (DiskID, error)

	// DetachCommand is the argument list that a person runs to detach by hand.
	DetachCommand(disk DiskID, machine MachineID) []string

	// Connect sets up a client, which outlives ctx. It calls onCall, which is
	// never nil, once for each request that it sends to the cloud.
	Connect(ctx context.Context, onCall func()) (Client, error)
}

// Traits are the fixed facts about a cloud.
type Traits struct {
	// Name is short and lower case, such as "hetzner".
	Name string
	// Drivers are the CSI drivers whose volumes are this cloud's disks.
	Drivers []string
	// DetachNamesMachine is false where a detach hits whoever holds the disk.
	DetachNamesMachine bool
	// CanForce is true where a stuck detach can be forced.
	CanForce bool
	// Credentials tells a person what to set, such as "HCLOUD_TOKEN".
	Credentials string
}

// Client talks to one account. It is safe for concurrent use.
type Client interface {
	// Read answers from the cloud, never from a cache. Its calls grow with
	// pages for a large query, and not with the account's size for a small one.
	//
	// The inventory is keyed by the ids as asked. An id that could not be read
	// is left out, and the error says why; the rest of the inventory still holds.
	Read(ctx context.Context, query Query) (Inventory, error)

	// Detach sends one request and never repeats it. It waits, as long as ctx
	// allows, where the cloud gives an operation to wait for. Only a later Read
	// shows that the disk is off.
	//
	// An error that wraps ErrNotDone promises that nothing happened or will.
	// After any other error the request may still take effect.
	Detach(ctx context.Context, request Detach) error
}

// DetachChecker is a Client whose cloud can tell whether a detach is allowed
// without making one.
type DetachChecker interface {
	CheckDetach(ctx context.Context, request Detach) error
}

// Query says what to read. An empty query reads nothing.
type Query struct {
	Machines []MachineID
	Disks    []DiskID
	// Near are machines that are not asked about, but whose project or zone
	// completes a disk id that lacks one.
	Near []MachineID

	// The rest may cost further calls, so they are asked for.

	// Operations asks for Disk.Busy.
	Operations bool
	// MachineDisks asks for Machine.Disks.
	MachineDisks bool
	// DriverDisks adds every disk that the CSI driver made, keyed by its ID.
	DriverDisks bool
}

// Detach names a disk and the dead machine to take it from, both as just read.
type Detach struct {
	Disk    Disk
	Machine Machine
	Force   bool
}

// Errors are classed by what the caller should do.
var (
	// ErrNotMine marks a well-formed id of something that this cloud's
	// provider does not handle. Ignore it.
	ErrNotMine = errors.New("not this provider's")
	// ErrCredentials marks missing, rejected or weak credentials. Only a person
	// can help; any error without it may pass by itself.
	ErrCredentials = errors.New("credentials missing or refused")
	// ErrNotDone marks a detach that was refused or has ended without effect.
	ErrNotDone = errors.New("detach not carried out")
)
