package scheduling

import (
	"context"
	"maps"
	"strings"
	"sync"

	"github.com/unmoor/unmoor/providers"
)

const driver = "csi.example.com"

// cloud is a provider and its account. A machine has its node's name, and a disk its pod's.
type cloud struct {
	mu       sync.Mutex
	machines map[providers.MachineID]providers.Machine
	holders  map[providers.DiskID]providers.MachineID
	reads    int
	err      error
}

func (c *cloud) do(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *cloud) set(name string, machine providers.Machine) {
	machine.ID = providers.MachineID(name)
	c.do(func() { c.machines[machine.ID] = machine })
}

func (c *cloud) calls() (reads int) {
	c.do(func() { reads = c.reads })
	return reads
}

func (*cloud) Traits() providers.Traits {
	return providers.Traits{Name: "cloud", Drivers: []string{driver}, DetachNamesMachine: true}
}

func (*cloud) ParseProviderID(id string) (providers.MachineID, error) {
	return providers.MachineID(strings.TrimPrefix(id, "cloud://")), nil
}
func (*cloud) ParseNodeID(id string) (providers.MachineID, error) {
	return providers.MachineID(id), nil
}
func (*cloud) ParseVolumeHandle(id string) (providers.DiskID, error) {
	return providers.DiskID(id), nil
}
func (*cloud) DetachCommand(providers.DiskID, providers.MachineID) []string {
	return []string{"detach"}
}
func (c *cloud) Connect(context.Context, func()) (providers.Client, error) { return c, nil }

func (c *cloud) Read(_ context.Context, query providers.Query) (providers.Inventory, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reads++; c.err != nil {
		return providers.Inventory{}, c.err
	}
	inventory := providers.Inventory{Machines: maps.Clone(c.machines), Disks: map[providers.DiskID]providers.Disk{}}
	for _, id := range query.Disks {
		disk := providers.Disk{ID: id}
		if holder := c.holders[id]; holder != "" {
			disk.Holders = []providers.Holder{{Machine: holder}}
		}
		inventory.Disks[id] = disk
	}
	return inventory, nil
}

// Detach is accepted and never takes effect, as with a disk that is jammed.
func (*cloud) Detach(context.Context, providers.Detach) error { return nil }
