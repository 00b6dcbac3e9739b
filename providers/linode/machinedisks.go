package linode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
)

// fewMachines have their volumes read one machine at a time.
const fewMachines = 4

// volumeLister lists the volumes of one Linode.
type volumeLister func(providers.MachineID) (map[int64]linodego.Volume, error)

// addDisks sets Machine.Disks. It leaves them unknown to a restricted user,
// whose lists silently omit volumes.
func (c *client) addDisks(ctx context.Context, machines map[providers.MachineID]providers.Machine, blindness func() error, ofOne volumeLister) error {
	var existing []providers.MachineID
	for _, machine := range machines {
		if machine.Name != "" {
			existing = append(existing, machine.ID)
		}
	}
	if len(existing) == 0 || errors.Is(blindness(), errRestricted) {
		return nil
	}
	if err := blindness(); err != nil {
		return err
	}
	held, err := c.volumesOf(ctx, existing, ofOne)
	if err != nil {
		return fmt.Errorf("read the Linodes' volumes: %w", err)
	}
	for id, machine := range machines {
		if machine.Name == "" {
			continue
		}
		if machine.Disks, err = c.withoutBoot(ctx, machine.ID, held[machine.ID]); err != nil {
			return err
		}
		machine.DisksKnown = true
		machines[id] = machine
	}
	return nil
}

func (c *client) volumesOf(ctx context.Context, machines []providers.MachineID, ofOne volumeLister) (map[providers.MachineID][]providers.Disk, error) {
	held := map[providers.MachineID][]providers.Disk{}
	add := func(volumes map[int64]linodego.Volume, err error) error {
		for _, id := range slices.Sorted(maps.Keys(volumes)) {
			disk := toDisk(volumes[id])
			for _, holder := range disk.Holders {
				held[holder.Machine] = append(held[holder.Machine], disk)
			}
		}
		return err
	}
	if len(machines) > fewMachines {
		return held, add(c.volumes().All(ctx))
	}
	for _, machine := range slices.Compact(slices.Sorted(slices.Values(machines))) {
		if err := add(ofOne(machine)); err != nil {
			return nil, err
		}
	}
	return held, nil
}

// withoutBoot costs a call only for a machine with a volume that the driver did not make.
func (c *client) withoutBoot(ctx context.Context, machine providers.MachineID, disks []providers.Disk) (ids []providers.DiskID, err error) {
	var boot []providers.DiskID
	if slices.ContainsFunc(disks, func(disk providers.Disk) bool { return !disk.MadeByDriver }) {
		if boot, err = c.bootVolumes(ctx, machine); err != nil {
			return nil, err
		}
	}
	for _, disk := range disks {
		if !slices.Contains(boot, disk.ID) {
			ids = append(ids, disk.ID)
		}
	}
	return ids, nil
}

// bootVolumes returns the root device and the first device of each of the
// machine's configuration profiles. A volume's own record does not show either.
func (c *client) bootVolumes(ctx context.Context, machine providers.MachineID) (boot []providers.DiskID, err error) {
	profiles, err := listOf(ctx, machine, func(profile linodego.InstanceConfig) int64 { return int64(profile.ID) }, c.api.ListInstanceConfigs)
	if err != nil {
		return nil, fmt.Errorf("read the boot devices of Linode %s: %w", machine, err)
	}
	for _, profile := range profiles {
		// The SDK has a field for each of 64 slots. Their JSON names are the device names.
		var slots map[string]linodego.InstanceConfigDevice
		encoded, err := json.Marshal(profile.Devices)
		if err == nil {
			err = json.Unmarshal(encoded, &slots)
		}
		if err != nil {
			return nil, err
		}
		root := strings.TrimRight(strings.TrimPrefix(profile.RootDevice, "/dev/"), "0123456789")
		for _, slot := range []string{"sda", root} {
			if volume := slots[slot].VolumeID; volume != 0 {
				boot = append(boot, numbered.Format[providers.DiskID](int64(volume)))
			}
		}
	}
	return boot, nil
}
