package numbered

import (
	"context"
	"errors"
	"fmt"

	"github.com/unmoor/unmoor/providers"
)

// Machines answers for the ids as asked, and leaves out what it could not read.
func Machines[T any](
	ctx context.Context, from Collection[T], ids []providers.MachineID, translate func(T) providers.Machine,
) (map[providers.MachineID]providers.Machine, error) {
	var numeric, named []providers.MachineID
	for _, id := range ids {
		if _, isName := id.Name(); isName {
			named = append(named, id)
		} else {
			numeric = append(numeric, id)
		}
	}
	machines, listed, err := lookUp(ctx, from, numeric, len(named) > 0, translate, func(id providers.MachineID) providers.Machine {
		return providers.Machine{ID: id, State: providers.NotFound}
	})
	if err != nil {
		return machines, fmt.Errorf("read machines: %w", err)
	}
	if len(named) == 0 {
		return machines, nil
	}
	byName := map[providers.MachineID][]providers.Machine{}
	for _, item := range listed {
		machine := translate(item)
		id := providers.MachineNamed(machine.Name)
		byName[id] = append(byName[id], machine)
	}
	for _, id := range named {
		// A machine can be renamed, so an unused name is no proof of death.
		machines[id] = providers.Machine{ID: id, State: providers.Unknown, Status: fmt.Sprintf("%d machines have this name", len(byName[id]))}
		if len(byName[id]) == 1 {
			machines[id] = byName[id][0]
		}
	}
	return machines, nil
}

// Disks answers a query's Disks and DriverDisks, and leaves out what it could not read.
func Disks[T any](
	ctx context.Context, from Collection[T], query providers.Query, translate func(T) providers.Disk,
) (map[providers.DiskID]providers.Disk, error) {
	disks, listed, err := lookUp(ctx, from, query.Disks, query.DriverDisks, translate, func(id providers.DiskID) providers.Disk {
		return providers.Disk{ID: id, NotFound: true}
	})
	if query.DriverDisks {
		for _, item := range listed {
			if disk := translate(item); disk.MadeByDriver {
				disks[disk.ID] = disk
			}
		}
	}
	if err != nil {
		return disks, fmt.Errorf("read volumes: %w", err)
	}
	return disks, nil
}

func lookUp[ID ~string, T, Out any](
	ctx context.Context, from Collection[T], ids []ID, wholeList bool, translate func(T) Out, absent func(ID) Out,
) (answers map[ID]Out, listed map[int64]T, err error) {
	var (
		numbers   = make([]int64, 0, len(ids))
		valid     = make([]ID, 0, len(ids))
		malformed error
	)
	for _, id := range ids {
		if number, err := Parse(id); err != nil {
			malformed = err
		} else {
			numbers, valid = append(numbers, number), append(valid, id)
		}
	}
	found, err := from.Find(ctx, numbers, wholeList)
	answers = make(map[ID]Out, len(valid))
	for i, id := range valid {
		if item, ok := found.Items[numbers[i]]; ok {
			answers[id] = translate(item)
		} else if found.Absent[numbers[i]] {
			answers[id] = absent(id)
		}
	}
	return answers, found.Items, errors.Join(err, malformed)
}

// Activity is what is queued or running on disks. A disk with nothing is left out.
type Activity map[providers.DiskID]struct{ Detaching bool }

// Add notes one unfinished operation.
func (a Activity) Add(disk int64, isDetach bool) {
	id := Format[providers.DiskID](disk)
	a[id] = struct{ Detaching bool }{isDetach || a[id].Detaching}
}

// Mark sets Busy and Detaching. The activity must have been read before the
// disks: the other way round, an attach that ends between the two reads would
// show as a disk that is free and idle.
func (a Activity) Mark(disks map[providers.DiskID]providers.Disk) {
	for id, disk := range disks {
		if activity, busy := a[disk.ID]; busy {
			disk.Busy = true
			for i := range disk.Holders {
				disk.Holders[i].Detaching = activity.Detaching
			}
			disks[id] = disk
		}
	}
}
