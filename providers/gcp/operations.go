package gcp

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/unmoor/unmoor/providers"
)

// change is what an operation does to its instance.
type change int

const (
	attaching change = iota + 1
	detaching
	powering
)

// changes has the types of operation that matter.
var changes = map[string]change{
	"attachDisk": attaching, "detachDisk": detaching,
	"stop": powering, "start": powering, "startWithEncryptionKey": powering, "reset": powering,
	"suspend": powering, "resume": powering, "delete": powering,
}

type zone struct{ project, name string }

// pendingOperations reads, once for each zone, what is being done to its machines.
type pendingOperations struct {
	client *client
	read   map[zone]error
	// under is keyed by an instance's path, and also by its numeric id.
	under map[string][]change
}

func (c *client) readOperations(ctx context.Context, query providers.Query) pendingOperations {
	pending := pendingOperations{c, map[zone]error{}, map[string][]change{}}
	var machines []providers.MachineID
	if query.Operations && len(query.Disks) > 0 {
		machines = slices.Concat(query.Machines, query.Near)
	} else if query.Power {
		machines = query.Machines
	}
	for _, id := range machines {
		// A failure is kept, and counts against the disks and machines that it concerns.
		_ = pending.load(ctx, id)
	}
	return pending
}

func (p pendingOperations) is(id providers.MachineID, doing change) bool {
	return slices.Contains(p.under[string(id)], doing)
}

// markBusyMachines sets Machine.Busy, and drops the machines for which it cannot
// be told. It goes by numeric id, so a predecessor's deletion does not count.
func (p pendingOperations) markBusyMachines(machines map[providers.MachineID]providers.Machine) failures {
	var faults failures
	for id, machine := range machines {
		if machine.Incarnation == "" {
			continue
		}
		if at, _ := zoneOf(id); p.read[at] != nil {
			faults.add(p.read[at])
			delete(machines, id)
			continue
		}
		machine.Busy = machine.Busy || slices.Contains(p.under[machine.Incarnation], powering)
		machines[id] = machine
	}
	return faults
}

// markBusyDisks sets Disk.Busy, and drops the disks for which it cannot be told.
//
// An operation names its instance and not its disk. So a disk is busy while a
// holder attaches or detaches any disk, and a free one while any disk is on its
// way to one of the query's machines in its zone.
func (p pendingOperations) markBusyDisks(ctx context.Context, disks map[providers.DiskID]providers.Disk, machines []providers.MachineID) failures {
	arriving := map[zone]bool{}
	for _, id := range machines {
		if at, ok := zoneOf(id); ok {
			arriving[at] = arriving[at] || p.is(id, attaching)
		}
	}
	var faults failures
	for id, disk := range disks {
		busy, err := p.concern(ctx, disk, arriving)
		if faults.add(err); err != nil {
			delete(disks, id)
			continue
		}
		disk.Busy = disk.Busy || busy
		disks[id] = disk
	}
	return faults
}

func (p pendingOperations) concern(ctx context.Context, disk providers.Disk, arriving map[zone]bool) (busy bool, err error) {
	for _, holder := range disk.Holders {
		if err := p.load(ctx, holder.Machine); err != nil {
			return false, err
		}
		busy = busy || p.is(holder.Machine, attaching) || p.is(holder.Machine, detaching)
	}
	if disk.NotFound || len(disk.Holders) > 0 && !disk.Shareable {
		return busy, nil
	}
	for at, expected := range arriving {
		if disk.Zone == multiZone || overlaps(disk.Zone, at.name) {
			if err := p.read[at]; err != nil {
				return false, err
			}
			busy = busy || expected
		}
	}
	return busy, nil
}

func zoneOf(id providers.MachineID) (zone, bool) {
	machine, ok := match(machinePath, string(id))
	return zone{machine.project, machine.location}, ok
}

func (p pendingOperations) load(ctx context.Context, id providers.MachineID) error {
	at, ok := zoneOf(id)
	if !ok {
		return nil
	}
	if _, done := p.read[at]; !done {
		p.read[at] = p.add(ctx, at)
	}
	return p.read[at]
}

func (p pendingOperations) add(ctx context.Context, at zone) error {
	operations, err := p.client.listPending(ctx, at)
	if err != nil {
		return fmt.Errorf("list operations in %s of project %s: %w", at.name, at.project, translate(err))
	}
	for _, operation := range operations {
		target := linkPath(operation.TargetLink)
		if _, named := match(machinePath, target); !named {
			// The link may repeat the numeric id to which a request was sent.
			if target, err = p.client.nameOf(ctx, at, operation.TargetId); err != nil {
				return err
			}
		}
		for _, key := range []string{target, strconv.FormatUint(operation.TargetId, 10)} {
			p.under[key] = append(p.under[key], changes[operation.OperationType])
		}
	}
	return nil
}
