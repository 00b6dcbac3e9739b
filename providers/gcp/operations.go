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

// markBusy sets Disk.Busy, and drops the disks for which it cannot be told.
//
// An operation names its instance and not its disk. So a disk is busy while a
// holder attaches or detaches any disk, and a free one while any disk is on its
// way to a machine of the query that does not run.
func (c *client) markBusy(ctx context.Context, inventory providers.Inventory) failures {
	pending := pendingOperations{c, map[zone]error{}, map[providers.MachineID]bool{}, map[providers.MachineID]bool{}}
	var halted []providers.Machine
	for _, machine := range inventory.Machines {
		if machine.State != providers.Running && machine.Incarnation != "" {
			halted = append(halted, machine)
		}
	}
	var faults failures
	for id, disk := range inventory.Disks {
		busy, err := pending.concern(ctx, disk, halted)
		if faults.add(err); err != nil {
			delete(inventory.Disks, id)
			continue
		}
		disk.Busy = disk.Busy || busy
		inventory.Disks[id] = disk
	}
	return faults
}

func (p pendingOperations) concern(ctx context.Context, disk providers.Disk, halted []providers.Machine) (busy bool, err error) {
	for _, holder := range disk.Holders {
		if err := p.load(ctx, holder.Machine); err != nil {
			return false, err
		}
		busy = busy || p.attaching[holder.Machine] || p.detaching[holder.Machine]
	}
	if len(disk.Holders) > 0 || disk.NotFound {
		return busy, nil
	}
	for _, machine := range halted {
		if disk.Zone != multiZone && !overlaps(disk.Zone, machine.Zone) {
			continue
		}
		if err := p.load(ctx, machine.ID); err != nil {
			return false, err
		}
		busy = busy || p.attaching[machine.ID]
	}
	return busy, nil
}

func (p pendingOperations) load(ctx context.Context, id providers.MachineID) error {
	machine, ok := match(machinePath, string(id))
	if !ok {
		return nil
	}
	at := zone{machine.project, machine.location}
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
