package numbered

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/unmoor/unmoor/providers"
)

// Machines answers a query's Machines, and leaves out what it could not read.
func Machines[T any](
	ctx context.Context, from Collection[T], query providers.Query, toMachine func(T) providers.Machine,
) (map[providers.MachineID]providers.Machine, error) {
	translate := func(item T) providers.Machine {
		machine := toMachine(item)
		if query.Power {
			// The creation is the first start. The provider adds the later ones.
			machine.StartedAt = machine.CreatedAt
		}
		return machine
	}
	var numeric, named []providers.MachineID
	for _, id := range query.Machines {
		if _, isName := id.Name(); isName {
			named = append(named, id)
		} else {
			numeric = append(numeric, id)
		}
	}
	// A number is never reused, so only a machine asked for by name can be a successor.
	byNumber := func(item T) providers.Machine {
		machine := translate(item)
		machine.CreatedAt = time.Time{}
		return machine
	}
	machines, listed, err := lookUp(ctx, from, numeric, len(named) > 0, byNumber, func(id providers.MachineID) providers.Machine {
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
