package gcp

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/unmoor/unmoor/providers"
)

func (c *client) Read(ctx context.Context, query providers.Query) (providers.Inventory, error) {
	var (
		inventory                 providers.Inventory
		bootDisks                 map[providers.MachineID]providers.DiskID
		machineFaults, diskFaults failures
		reads                     sync.WaitGroup
	)
	reads.Go(func() { inventory.Machines, bootDisks, machineFaults = c.readMachines(ctx, query.Machines) })
	pending := c.readOperations(ctx, query)
	inventory.Disks, diskFaults = c.readDisks(ctx, query)
	reads.Wait()

	for _, disk := range inventory.Disks {
		for i, holder := range disk.Holders {
			disk.Holders[i].Boot = bootDisks[holder.Machine] == disk.ID
		}
	}
	nameCopiesAsOne(inventory)
	if query.Operations {
		diskFaults = append(diskFaults, pending.markBusy(ctx, inventory.Disks, query.Machines)...)
	}
	return inventory, errors.Join(slices.Concat(machineFaults, diskFaults)...)
}

// nameCopiesAsOne makes machines list a multi-zone disk under the id that the
// inventory gives it, rather than that of their own zone's copy.
func nameCopiesAsOne(inventory providers.Inventory) {
	for _, disk := range inventory.Disks {
		if disk.Zone != multiZone {
			continue
		}
		for _, holder := range disk.Holders {
			attached := inventory.Machines[holder.Machine].Disks
			if i := slices.Index(attached, copyFor(disk.ID, holder.Machine)); i >= 0 {
				attached[i] = disk.ID
			}
		}
	}
}

// copyFor returns the disk that a machine attaches for this id: the copy in its
// own zone if the id is multi-zone, else the same.
func copyFor(diskID providers.DiskID, machineID providers.MachineID) providers.DiskID {
	disk, _ := match(diskPath, string(diskID))
	machine, ok := match(machinePath, string(machineID))
	if !ok || disk.location != multiZone {
		return diskID
	}
	disk.location = machine.location
	return disk.diskID()
}
