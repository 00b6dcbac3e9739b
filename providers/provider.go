// Package providers is the contract between the engine and a cloud. Each
// subfolder implements it for one cloud and translates its SDK at the edge.
package providers

import (
	"context"
	"errors"
	"fmt"
	"time"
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
	// LocksMachine is true where a machine takes one attach or detach at a time,
	// so that its disks have to come off one after another.
	LocksMachine bool
	// DriverTimeout is how long one call of the CSI driver may live, and so still
	// reach the cloud: its attacher's --timeout. Zero means the default of 15 s.
	DriverTimeout time.Duration
	// DriverDetachesBlindly is true where the driver sends and repeats a detach
	// without a fresh look at the holder, so that a late one can hit the next machine.
	DriverDetachesBlindly bool
	// AttachTakesDisk is true where the driver, asked to attach a disk that another
	// machine holds, first detaches it from that machine, running or not.
	AttachTakesDisk bool
	// FreesDisksUnseen is true where the cloud can drop a machine from its records, and
	// show its disks as free, while it still runs. Such a machine must read as Unknown.
	FreesDisksUnseen bool
	// DriverBusy are parts of the driver's errors that only say that it waits
	// for its turn at the machine. After one of these it is still at work.
	DriverBusy []string
	// ReadLag is how far behind the cloud's answers may be. Zero means 5 s.
	ReadLag time.Duration
	// HiddenNodeLabels mark the Nodes whose machines no credentials can see, so
	// that "not found" says nothing of them. Any one of the labels is enough.
	HiddenNodeLabels []string
	// HiddenNodes is what the cloud calls such nodes.
	HiddenNodes string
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

// PowerController is a Client that can fence a machine. Both calls are like
// Detach: one request, never repeated, whose effect only a later Read shows.
// They return once the cloud has accepted the request.
type PowerController interface {
	// PowerOff cuts the power as abruptly as the cloud allows. It never
	// terminates, hibernates or suspends, and never hits another incarnation.
	PowerOff(ctx context.Context, request Power) error
	// PowerOn starts a stopped machine.
	PowerOn(ctx context.Context, request Power) error
}

// PowerChecker is a Client whose cloud can tell whether the credentials may
// stop and start a machine, without doing either.
type PowerChecker interface {
	CheckPower(ctx context.Context, request Power) error
}

// Query says what to read. An empty query reads nothing.
type Query struct {
	Machines []MachineID
	Disks    []DiskID
	// Near are machines that need no answer of their own, but on which the disks
	// may be or be arriving. Their project or zone completes a disk id that lacks
	// one, and Disk.Busy covers their operations as it does those of Machines.
	Near []MachineID

	// The rest may cost further calls, so they are asked for.

	// Operations asks for Disk.Busy.
	Operations bool
	// MachineDisks asks for Machine.Disks.
	MachineDisks bool
	// DriverDisks adds every disk that the CSI driver made, keyed by its ID.
	DriverDisks bool
	// Power asks for what fencing has to know: Machine.StartedAt, CannotStop,
	// LocalDisks, InGroup and Busy.
	Power bool
}

// Detach names a disk and the dead machine to take it from, both as just read.
type Detach struct {
	Disk    Disk
	Machine Machine
	Force   bool
	// NotAfter, if set, is when the proof behind the request expires. Past it the
	// provider sends nothing and returns ErrExpired, however long its own reads took.
	NotAfter time.Time
}

// Power names a machine to stop or start, as just read with Query.Power.
type Power struct {
	Machine Machine
	// NotAfter is as in Detach.
	NotAfter time.Time
}

// Errors are classed by what the caller should do.
var (
	// ErrNotMine marks a well-formed id of something that this cloud's
	// provider does not handle. Ignore it.
	ErrNotMine = errors.New("not this provider's")
	// ErrCredentials marks missing, rejected or weak credentials. Only a person
	// can help; any error without it may pass by itself.
	ErrCredentials = errors.New("credentials missing or refused")
	// ErrNoCredentials is the ErrCredentials of a cloud for which nothing is configured.
	ErrNoCredentials = fmt.Errorf("%w", ErrCredentials)
	// ErrNotDone marks a write that was refused or has ended without effect.
	ErrNotDone = errors.New("not carried out")
	// ErrBusy is an ErrNotDone that passes by itself: another operation has locked
	// the machine or the disk. Wait, and read again.
	ErrBusy = fmt.Errorf("%w: another operation is under way", ErrNotDone)
	// ErrExpired is the ErrNotDone of a request whose NotAfter has passed.
	ErrExpired = fmt.Errorf("%w: its proof expired before it could be sent", ErrNotDone)
)

// BeforeExpiry returns ErrExpired once notAfter has passed. A provider calls it
// last before a write, after any wait for its own rate limit.
func BeforeExpiry(notAfter time.Time) error {
	if !notAfter.IsZero() && time.Now().After(notAfter) {
		return ErrExpired
	}
	return nil
}
