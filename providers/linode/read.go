package linode

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
)

func (c *client) Read(ctx context.Context, query providers.Query) (providers.Inventory, error) {
	var (
		inventory           providers.Inventory
		machineErr, diskErr error
		reads               sync.WaitGroup
	)
	// Grants can change, so each Read asks anew whether its "not found" can be believed.
	// It asks at once, since waiting to see if anything is missing costs a round trip.
	blindness := sync.OnceValue(func() error { return c.seesEverything(ctx) })
	if len(query.Machines)+len(query.Disks) > 0 {
		reads.Go(func() { _ = blindness() })
	}
	reads.Go(func() { inventory.Machines, machineErr = c.readMachines(ctx, query, blindness) })
	reads.Go(func() { inventory.Disks, diskErr = c.readDisks(ctx, query, blindness) })
	reads.Wait()
	if err := errors.Join(machineErr, diskErr); err != nil {
		return inventory, fmt.Errorf("linode: %w", err)
	}
	return inventory, nil
}

func (c *client) readMachines(ctx context.Context, query providers.Query, blindness func() error) (map[providers.MachineID]providers.Machine, error) {
	var ahead sync.WaitGroup
	defer ahead.Wait()
	askPower := query.Power && len(query.Machines) > 0
	powerEvents := sync.OnceValues(func() ([]linodego.Event, error) { return c.events(ctx, powerActions...) })
	if askPower {
		ahead.Go(func() { _, _ = powerEvents() })
	}
	var needVolumes []providers.MachineID
	if query.MachineDisks && len(query.Machines) <= fewMachines {
		needVolumes = query.Machines
	}
	volumesOf, wait := numbered.Ahead(needVolumes, func(id providers.MachineID) (map[int64]linodego.Volume, error) {
		return listOf(ctx, id, volumeID, c.api.ListInstanceVolumes)
	})
	defer wait()

	machines, err := numbered.Machines(ctx, c.instances(), query, toMachine)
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
		doubt = c.addDisks(ctx, machines, blindness, volumesOf)
	}
	if askPower {
		err = errors.Join(err, addPower(machines, powerEvents))
	}
	return machines, errors.Join(err, doubt)
}

func (c *client) readDisks(ctx context.Context, query providers.Query, blindness func() error) (map[providers.DiskID]providers.Disk, error) {
	disks, err := c.readVolumes(ctx, query)
	var doubt error
	for id, disk := range disks {
		if disk.NotFound && blindness() != nil {
			delete(disks, id)
			doubt = fmt.Errorf("confirm that a volume is missing: %w", blindness())
		}
	}
	return disks, errors.Join(err, doubt)
}

func (c *client) readVolumes(ctx context.Context, query providers.Query) (map[providers.DiskID]providers.Disk, error) {
	read := func(ctx context.Context, query providers.Query) (map[providers.DiskID]providers.Disk, error) {
		return numbered.Disks(ctx, c.volumes(), query, toDisk)
	}
	if !query.Operations || len(query.Disks) == 0 && !query.DriverDisks {
		return read(ctx, query)
	}
	var noEvents bool
	disks, err := c.busy.Read(ctx, query, func() ([]numbered.Operation, error) {
		operations, err := c.volumeOperations(ctx)
		if noEvents = errors.Is(err, errNoEvents); noEvents {
			return nil, nil
		}
		return operations, err
	}, read)
	for id, disk := range disks {
		disk.BusyUnknown = noEvents && !disk.NotFound
		disks[id] = disk
	}
	return disks, err
}
