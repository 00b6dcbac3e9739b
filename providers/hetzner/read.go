package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
)

const (
	volumesPerServer = 16
	offLocked        = "off, locked"
)

func (c *client) Read(ctx context.Context, query providers.Query) (providers.Inventory, error) {
	var (
		inventory           providers.Inventory
		machineErr, diskErr error
		reads               sync.WaitGroup
	)
	if pause := c.budget.Pause(ctx); pause > 0 && (len(query.Machines)+len(query.Disks) > 0 || query.DriverDisks) {
		if err := sleep.For(ctx, pause); err != nil {
			return inventory, fmt.Errorf("hetzner: %w", err)
		}
	}
	running := sync.OnceValues(func() ([]numbered.Operation, error) { return c.runningVolumeActions(ctx) })
	reads.Go(func() { inventory.Machines, machineErr = c.readMachines(ctx, query, running) })
	reads.Go(func() { inventory.Disks, diskErr = c.readDisks(ctx, query, running) })
	reads.Wait()
	if err := errors.Join(machineErr, diskErr); err != nil {
		return inventory, fmt.Errorf("hetzner: %w", err)
	}
	return inventory, nil
}

func (c *client) readMachines(
	ctx context.Context, query providers.Query, running func() ([]numbered.Operation, error),
) (map[providers.MachineID]providers.Machine, error) {
	var needActions []providers.MachineID
	if query.Power {
		needActions = query.Machines
	}
	actionsOf, wait := numbered.Ahead(needActions, func(id providers.MachineID) ([]*hcloud.Action, error) { return c.serverActions(ctx, id) })
	defer wait()

	machines, err := numbered.Machines(ctx, c.servers(), query, toMachine)
	complete := func(machine *providers.Machine) error {
		if machine.Status == offLocked {
			// A server runs one action at a time. If that one moves a volume, nothing is starting it.
			operations, err := running()
			if err != nil {
				return err
			}
			if slices.ContainsFunc(operations, func(op numbered.Operation) bool { return op.Machine == machine.ID && (op.Attach || op.Detach) }) {
				machine.State, machine.Status, machine.Stopping = providers.Stopped, string(hcloud.ServerStatusOff), false
			}
		}
		if query.Power && machine.Name != "" {
			actions, err := actionsOf(machine.ID)
			if err != nil {
				return fmt.Errorf("read the actions of server %s: %w", machine.ID, err)
			}
			addPower(machine, actions)
		}
		return nil
	}
	for asked, machine := range machines {
		if failed := complete(&machine); failed != nil {
			err = cmp.Or(err, failed)
			delete(machines, asked)
			continue
		}
		machines[asked] = machine
	}
	return machines, err
}

func (c *client) readDisks(
	ctx context.Context, query providers.Query, running func() ([]numbered.Operation, error),
) (map[providers.DiskID]providers.Disk, error) {
	read := func(ctx context.Context, query providers.Query) (map[providers.DiskID]providers.Disk, error) {
		return numbered.Disks(ctx, c.volumes(), query, toDisk)
	}
	if !query.Operations || len(query.Disks) == 0 && !query.DriverDisks {
		return read(ctx, query)
	}
	return c.busy.Read(ctx, query, func() ([]numbered.Operation, error) { return c.volumeActions(ctx, running) }, read)
}

func toMachine(server *hcloud.Server) providers.Machine {
	machine := providers.Machine{
		ID:         numbered.Format[providers.MachineID](server.ID),
		State:      providers.Unknown,
		Status:     string(server.Status),
		Name:       server.Name,
		CreatedAt:  server.Created,
		Tags:       server.Labels,
		DisksKnown: true,
		DiskSlots:  volumesPerServer,
	}
	switch {
	case server.Status == hcloud.ServerStatusRunning:
		machine.State = providers.Running
	case server.Status == hcloud.ServerStatusOff && server.Locked:
		// Hetzner is at work on it, and may start it again. More often it is finishing a stop.
		machine.Status, machine.Stopping = offLocked, true
	case server.Status == hcloud.ServerStatusStopping, server.Status == hcloud.ServerStatusDeleting:
		machine.Stopping = true
	case server.Status == hcloud.ServerStatusOff:
		machine.State = providers.Stopped
	}
	if server.Location != nil {
		machine.Zone = server.Location.Name
	}
	if !server.PublicNet.IPv4.IsUnspecified() {
		machine.Addresses = append(machine.Addresses, server.PublicNet.IPv4.IP.String())
	}
	for _, network := range server.PrivateNet {
		machine.Addresses = append(machine.Addresses, network.IP.String())
	}
	for _, volume := range server.Volumes {
		machine.Disks = append(machine.Disks, numbered.Format[providers.DiskID](volume.ID))
	}
	return machine
}

func toDisk(volume *hcloud.Volume) providers.Disk {
	disk := providers.Disk{
		ID:           numbered.Format[providers.DiskID](volume.ID),
		Name:         volume.Name,
		Busy:         volume.Status != hcloud.VolumeStatusAvailable,
		MadeByDriver: volume.Labels["managed-by"] == "csi-driver",
	}
	if volume.Location != nil {
		disk.Zone = volume.Location.Name
	}
	if volume.Server != nil {
		disk.Holders = []providers.Holder{{Machine: numbered.Format[providers.MachineID](volume.Server.ID)}}
	}
	return disk
}
