package linode

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
)

func (c *client) Read(ctx context.Context, query providers.Query) (providers.Inventory, error) {
	var (
		inventory           providers.Inventory
		machineErr, diskErr error
		reads               sync.WaitGroup
	)
	// Grants can change, so they are read anew in each Read that depends on them.
	blindness := sync.OnceValue(func() error { return c.seesEverything(ctx) })
	reads.Go(func() { inventory.Machines, machineErr = c.readMachines(ctx, query, blindness) })
	reads.Go(func() { inventory.Disks, diskErr = c.readDisks(ctx, query, blindness) })
	reads.Wait()
	if err := errors.Join(machineErr, diskErr); err != nil {
		return inventory, fmt.Errorf("linode: %w", err)
	}
	return inventory, nil
}

func (c *client) readMachines(ctx context.Context, query providers.Query, blindness func() error) (map[providers.MachineID]providers.Machine, error) {
	machines, err := numbered.Machines(ctx, c.instances(), query.Machines, toMachine)
	var doubt error
	for id, machine := range machines {
		switch {
		case machine.State != providers.NotFound || blindness() == nil:
		case errors.Is(blindness(), errRestricted):
			machine.State, machine.Status = providers.Unknown, "not visible to a restricted user"
			machines[id] = machine
		default:
			delete(machines, id)
			doubt = fmt.Errorf("confirm that a Linode is missing: %w", blindness())
		}
	}
	if query.MachineDisks && doubt == nil {
		doubt = c.addDisks(ctx, machines, blindness)
	}
	return machines, errors.Join(err, doubt)
}

func (c *client) readDisks(ctx context.Context, query providers.Query, blindness func() error) (map[providers.DiskID]providers.Disk, error) {
	var activity numbered.Activity
	if query.Operations && (len(query.Disks) > 0 || query.DriverDisks) {
		var err error
		if activity, err = c.activity(ctx); err != nil {
			return nil, fmt.Errorf("read the volumes' events: %w", err)
		}
	}
	disks, err := numbered.Disks(ctx, c.volumes(), query, toDisk)
	activity.Mark(disks)
	var doubt error
	for id, disk := range disks {
		if disk.NotFound && blindness() != nil {
			delete(disks, id)
			doubt = fmt.Errorf("confirm that a volume is missing: %w", blindness())
		}
	}
	return disks, errors.Join(err, doubt)
}
