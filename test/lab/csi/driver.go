// Package csi simulates a CSI driver's controller: the driver itself, which
// calls the cloud model, and the external-attacher beside it.
package csi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// Fault is how one kind of call to the driver goes wrong. The zero value works.
type Fault struct {
	// Error fails each call at once, with this message.
	Error string
	// Hang lets each call run into the attacher's timeout.
	Hang bool
	// Late holds each request back, after the driver has decided to send it, as
	// a cloud that throttles does.
	Late time.Duration
}

// Faults break the driver.
type Faults struct {
	Attach, Detach Fault
	// UnmountFails is the node plugin's: the volume stays in use, and its pod Terminating.
	UnmountFails bool
}

const (
	// defaultTimeout is external-attacher's, for one call to the driver.
	defaultTimeout = 15 * time.Second
	// busyRetry is the least that Linode's SDK waits before it repeats a request.
	busyRetry = 3 * time.Second
)

var errTimeout = errors.New("rpc error: code = DeadlineExceeded desc = context deadline exceeded")

// Driver is one cloud's CSI driver. Like the real ones, it does not look at a
// machine's power, and means never to take a disk from another holder.
type Driver struct {
	Name  string
	Model *cloud.Model

	front  cloud.Front
	traits providers.Traits
	// persistent is Linode's driver. It sends a detach even for a free disk, and
	// repeats a request that found the machine busy without looking at the holder again.
	persistent bool

	mu         sync.Mutex
	faults     Faults
	diskFaults map[int64]Faults
	disks      map[string]int64
}

// NewDriver returns the driver of the cloud behind a front.
func NewDriver(model *cloud.Model, front cloud.Front) *Driver {
	traits := front.Provider().Traits()
	return &Driver{
		Name: traits.Drivers[0], Model: model,
		front: front, traits: traits, persistent: traits.Name == "linode",
		diskFaults: map[int64]Faults{}, disks: map[string]int64{},
	}
}

// SetFaults applies to calls that start from now on.
func (d *Driver) SetFaults(faults Faults) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.faults = faults
}

// SetDiskFaults is SetFaults for one disk.
func (d *Driver) SetDiskFaults(disk int64, faults Faults) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.diskFaults[disk] = faults
}

func (d *Driver) faultsOf(disk int64) Faults {
	d.mu.Lock()
	defer d.mu.Unlock()
	return cmp.Or(d.diskFaults[disk], d.faults)
}

// Disk returns the disk that a volume handle names, or zero.
func (d *Driver) Disk(handle string) int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.disks[handle] == 0 {
		for _, disk := range d.Model.Disks() {
			d.disks[d.front.VolumeHandle(disk)] = disk.Num
		}
	}
	return d.disks[handle]
}

// machine returns the existing machine that a node id names, or zero. Some
// drivers use the machine's name as its id.
func (d *Driver) machine(nodeID string) int64 {
	for _, machine := range d.Model.Machines() {
		if machine.Power != cloud.Terminated && (machine.Name == nodeID || d.front.NodeID(machine) == nodeID) {
			return machine.Num
		}
	}
	return 0
}

// Unmount is the node plugin's call. It reports whether that worked.
func (d *Driver) Unmount(disk, machine int64) bool {
	if d.faultsOf(disk).UnmountFails {
		return false
	}
	d.Model.Unmount(disk, machine)
	return true
}

func (d *Driver) timeout() time.Duration { return cmp.Or(d.traits.DriverTimeout, defaultTimeout) }

func (d *Driver) publish(ctx context.Context, handle, nodeID string) error {
	disk, machine := d.Disk(handle), d.machine(nodeID)
	fault := d.faultsOf(disk).Attach
	if err := fault.apply(ctx); err != nil {
		return err
	}
	if err := d.awaitQuiet(ctx, disk); err != nil || d.holds(machine, disk) {
		return err
	}
	return d.send(ctx, "publish", fault.Late, func() (cloud.Operation, error) { return d.Model.Attach(disk, machine, cloud.Driver) })
}

func (d *Driver) unpublish(ctx context.Context, handle, nodeID string) error {
	disk, machine := d.Disk(handle), d.machine(nodeID)
	fault := d.faultsOf(disk).Detach
	if err := fault.apply(ctx); err != nil {
		return err
	}
	current, exists := d.Model.Disk(disk)
	if sendsAnyway := d.persistent && exists && len(current.Holders) == 0; !sendsAnyway {
		if !d.holds(machine, disk) {
			return nil
		}
		if err := d.awaitQuiet(ctx, disk); err != nil || !d.holds(machine, disk) {
			return err
		}
	}
	if !d.traits.DetachNamesMachine {
		machine = 0
	}
	return d.send(ctx, "unpublish", fault.Late, func() (cloud.Operation, error) { return d.Model.Detach(disk, machine, false, cloud.Driver) })
}

// send makes a request, and waits for its operation.
func (d *Driver) send(ctx context.Context, verb string, after time.Duration, request func() (cloud.Operation, error)) error {
	if after > 0 && sleep.For(ctx, after) != nil {
		return errTimeout
	}
	operation, err := request()
	switch locked := errors.Is(err, cloud.ErrLocked); {
	case locked && d.persistent:
		return d.send(ctx, verb, busyRetry, request)
	case locked:
		return fmt.Errorf("rpc error: code = Unavailable desc = failed to %s volume: server is locked", verb)
	case errors.Is(err, cloud.ErrNotAttached):
		return nil
	}
	return d.outcome(ctx, operation, err)
}

func (d *Driver) holds(machine, disk int64) bool {
	current, _ := d.Model.Disk(disk)
	return slices.Contains(current.Holders, machine)
}

// awaitQuiet waits until the cloud has no operation under way on the disk.
// Where that locks the machine, the driver does not wait and is refused.
func (d *Driver) awaitQuiet(ctx context.Context, disk int64) error {
	return await(ctx, func() bool {
		return d.traits.LocksMachine || !slices.ContainsFunc(d.Model.Pending(), func(op cloud.Operation) bool { return op.Disk == disk })
	})
}

func (d *Driver) outcome(ctx context.Context, operation cloud.Operation, err error) error {
	if err == nil {
		if err := await(ctx, func() bool {
			operation, _ = d.Model.Operation(operation.ID)
			return operation.Done
		}); err != nil {
			return err
		}
		err = operation.Err
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, cloud.ErrHeld):
		return errors.New("rpc error: code = FailedPrecondition desc = failed to publish volume: volume is attached")
	case errors.Is(err, cloud.ErrNoDisk), errors.Is(err, cloud.ErrNoMachine):
		return fmt.Errorf("rpc error: code = NotFound desc = %w", err)
	default:
		return fmt.Errorf("rpc error: code = Internal desc = %w", err)
	}
}

func (f Fault) apply(ctx context.Context) error {
	switch {
	case f.Hang:
		<-ctx.Done()
		return errTimeout
	case f.Error != "":
		return fmt.Errorf("rpc error: code = Internal desc = %s", f.Error)
	}
	return nil
}

func await(ctx context.Context, done func() bool) error {
	for !done() {
		if sleep.For(ctx, 50*time.Millisecond) != nil {
			return errTimeout
		}
	}
	return nil
}
