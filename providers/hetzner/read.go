package hetzner

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
)

const volumesPerServer = 16

func (c *client) Read(ctx context.Context, query providers.Query) (providers.Inventory, error) {
	var (
		inventory           providers.Inventory
		machineErr, diskErr error
		reads               sync.WaitGroup
	)
	reads.Go(func() {
		inventory.Machines, machineErr = numbered.Machines(ctx, c.servers(), query.Machines, toMachine)
	})
	reads.Go(func() { inventory.Disks, diskErr = c.readDisks(ctx, query) })
	reads.Wait()
	if err := errors.Join(machineErr, diskErr); err != nil {
		return inventory, fmt.Errorf("hetzner: %w", err)
	}
	return inventory, nil
}

func (c *client) readDisks(ctx context.Context, query providers.Query) (map[providers.DiskID]providers.Disk, error) {
	activity := numbered.Activity{}
	if query.Operations && (len(query.Disks) > 0 || query.DriverDisks) {
		actions, err := c.runningActions().All(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the volumes' running actions: %w", err)
		}
		for _, action := range actions {
			for _, resource := range action.Resources {
				if resource.Type == hcloud.ActionResourceTypeVolume {
					activity.Add(resource.ID, action.Command == "detach_volume")
				}
			}
		}
	}
	disks, err := numbered.Disks(ctx, c.volumes(), query, toDisk)
	activity.Mark(disks)
	return disks, err
}

func toMachine(server *hcloud.Server) providers.Machine {
	machine := providers.Machine{
		ID:         numbered.Format[providers.MachineID](server.ID),
		State:      providers.Unknown,
		Status:     string(server.Status),
		Name:       server.Name,
		Tags:       server.Labels,
		DisksKnown: true,
		DiskSlots:  volumesPerServer,
	}
	switch {
	case server.Status == hcloud.ServerStatusRunning:
		machine.State = providers.Running
	case server.Status == hcloud.ServerStatusOff && server.Locked:
		// Hetzner is at work on it, and may start it again.
		machine.Status = "off, locked"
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
