package gcp

import (
	"context"
	"fmt"

	"google.golang.org/api/compute/v1"

	"github.com/unmoor/unmoor/providers"
)

type zone struct{ project, name string }

// pendingOperations reads, once for each zone, which machines are changing their disks.
type pendingOperations struct {
	client    *client
	read      map[zone]error
	attaching map[providers.MachineID]bool
	detaching map[providers.MachineID]bool
}

// readOperations comes before the disks are read, or an attach that ends
// between the two would leave its disk looking free and idle.
func (c *client) readOperations(ctx context.Context, query providers.Query) pendingOperations {
	pending := pendingOperations{c, map[zone]error{}, map[providers.MachineID]bool{}, map[providers.MachineID]bool{}}
	if query.Operations && len(query.Disks) > 0 {
		for _, id := range query.Machines {
			// A failure is kept, and counts against the disks that it concerns.
			_ = pending.load(ctx, id)
		}
	}
	return pending
}

// markBusy sets Disk.Busy, and drops the disks for which it cannot be told.
//
// An operation names its instance and not its disk. So a disk is busy while a
// holder attaches or detaches any disk, and a free one while any disk is on its
// way to one of the query's machines in its zone.
func (p pendingOperations) markBusy(ctx context.Context, disks map[providers.DiskID]providers.Disk, machines []providers.MachineID) failures {
	arriving := map[zone]bool{}
	for _, id := range machines {
		if at, ok := zoneOf(id); ok {
			arriving[at] = arriving[at] || p.attaching[id]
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
		busy = busy || p.attaching[holder.Machine] || p.detaching[holder.Machine]
	}
	if disk.NotFound || len(disk.Holders) > 0 && !disk.Shareable {
		return busy, nil
	}
	for at, attaching := range arriving {
		if disk.Zone == multiZone || overlaps(disk.Zone, at.name) {
			if err := p.read[at]; err != nil {
				return false, err
			}
			busy = busy || attaching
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
		p.read[at] = nil
		if err := p.list(ctx, at); err != nil {
			p.read[at] = fmt.Errorf("list operations in %s of project %s: %w", at.name, at.project, translate(err))
		}
	}
	return p.read[at]
}

func (p pendingOperations) list(ctx context.Context, at zone) error {
	for token := ""; ; {
		reply, err := retryRead(ctx, func(ctx context.Context) (*compute.OperationList, error) {
			return p.client.api.ZoneOperations.List(at.project, at.name).Fields("kind,nextPageToken,items(operationType,targetLink)").
				Context(ctx).Do(listOptions(`status ne "DONE"`, token)...)
		})
		if err != nil {
			return err
		}
		if reply.Kind != "compute#operationList" {
			return errUnexpectedReply
		}
		for _, operation := range reply.Items {
			switch target := providers.MachineID(linkPath(operation.TargetLink)); operation.OperationType {
			case "attachDisk":
				p.attaching[target] = true
			case "detachDisk":
				p.detaching[target] = true
			}
		}
		if token = reply.NextPageToken; token == "" {
			return nil
		}
	}
}
