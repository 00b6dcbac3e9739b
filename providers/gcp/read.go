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
	readMachines := func() {
		inventory.Machines, bootDisks, machineFaults = c.readMachines(ctx, query.Machines, query.Power)
	}
	// Operations are read first. One that ended between the two reads would
	// otherwise leave its disk looking free and idle, or its machine running and idle.
	if !query.Power {
		reads.Go(readMachines)
	}
	pending := c.readOperations(ctx, query)
	if query.Power {
		reads.Go(readMachines)
	}
	inventory.Disks, diskFaults = c.readDisks(ctx, query)
	reads.Wait()

	for _, disk := range inventory.Disks {
		for i, holder := range disk.Holders {
			disk.Holders[i].Boot = bootDisks[holder.Machine] == disk.ID
		}
	}
	nameCopiesAsOne(inventory)
	compareRecords(inventory)
	if query.Operations {
		diskFaults = append(diskFaults, pending.markBusyDisks(ctx, inventory.Disks, slices.Concat(query.Machines, query.Near))...)
	}
	if query.Power {
		machineFaults = append(machineFaults, pending.markBusyMachines(inventory.Machines)...)
	}
	return inventory, errors.Join(slices.Concat(machineFaults, diskFaults)...)
}

// compareRecords holds each disk's users against the machines' own lists. A user
// is only a name, which passes to the successor when a group recreates a machine.
// If that machine does not list the disk, its predecessor is still letting go. If
// it lists a disk that does not name it, it is taking the disk. Either way the
// disk is busy, and not free.
func compareRecords(inventory providers.Inventory) {
	listedBy := map[providers.DiskID][]providers.MachineID{}
	for _, machine := range inventory.Machines {
		for _, disk := range machine.Disks {
			listedBy[disk] = append(listedBy[disk], machine.ID)
		}
	}
	for id, disk := range inventory.Disks {
		if disk.NotFound {
			continue
		}
		for _, holder := range disk.Holders {
			if inventory.Machines[holder.Machine].DisksKnown && !holder.Boot && !slices.Contains(listedBy[disk.ID], holder.Machine) {
				disk.Busy = true
			}
		}
		for _, machine := range listedBy[disk.ID] {
			if !slices.ContainsFunc(disk.Holders, func(holder providers.Holder) bool { return holder.Machine == machine }) {
				disk.Holders, disk.Busy = append(disk.Holders, providers.Holder{Machine: machine}), true
			}
		}
		inventory.Disks[id] = disk
	}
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
