package gcp

import (
	"context"
	"slices"
	"strconv"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/unmoor/unmoor/providers"
)

// readMachines also returns each machine's boot disk, which a disk's own record cannot show.
func (c *client) readMachines(ctx context.Context, ids []providers.MachineID, power bool) (
	machines map[providers.MachineID]providers.Machine, bootDisks map[providers.MachineID]providers.DiskID, faults failures,
) {
	machines = make(map[providers.MachineID]providers.Machine, len(ids))
	bootDisks = make(map[providers.MachineID]providers.DiskID, len(ids))
	var wanted []resource
	for _, id := range ids {
		if r, err := parseMachine(string(id)); err != nil {
			machines[id] = providers.Machine{ID: id, State: providers.Unknown, Status: err.Error()}
		} else {
			wanted = append(wanted, r)
		}
	}
	results := c.instances().lookUp(ctx, wanted)
	for _, r := range wanted {
		id, found := r.machineID(), results[r]
		if err := found.incomplete(); err != nil {
			faults.add(err)
			continue
		}
		if len(found.matches) == 0 {
			machines[id] = providers.Machine{ID: id, State: providers.NotFound, Status: "not found", Scope: r.project, Name: r.name, Zone: r.location}
			continue
		}
		machine, bootDisk := toMachine(found.matches[0])
		if power {
			addPower(&machine, found.matches[0].item)
		}
		machines[id], bootDisks[machine.ID] = machine, bootDisk
	}
	return machines, bootDisks, faults
}

func toMachine(instance located[compute.Instance]) (machine providers.Machine, bootDisk providers.DiskID) {
	machine = providers.Machine{
		ID:          instance.machineID(),
		State:       stateOf(instance.item),
		Status:      instance.item.Status,
		Incarnation: incarnationOf(instance.item),
		CreatedAt:   timeOf(instance.item.CreationTimestamp),
		Stopping:    slices.Contains([]string{"PENDING_STOP", "STOPPING", "DEPROVISIONING"}, instance.item.Status),
		Scope:       instance.project,
		Name:        instance.name,
		Zone:        instance.location,
		Tags:        instance.item.Labels,
		DisksKnown:  true,
	}
	for _, nic := range instance.item.NetworkInterfaces {
		machine.Addresses = append(machine.Addresses, nic.NetworkIP, nic.Ipv6Address)
		for _, access := range nic.AccessConfigs {
			machine.Addresses = append(machine.Addresses, access.NatIP)
		}
	}
	machine.Addresses = slices.DeleteFunc(machine.Addresses, func(address string) bool { return address == "" })
	for _, attached := range instance.item.Disks {
		switch {
		case attached.Boot:
			bootDisk = sourceOf(attached)
		case attached.Source != "": // A local SSD has none.
			machine.Disks = append(machine.Disks, sourceOf(attached))
		}
	}
	return machine, bootDisk
}

// stateOf never gives Gone: Compute Engine's TERMINATED means stopped, and a
// deleted instance is simply not found.
func stateOf(instance *compute.Instance) providers.State {
	switch instance.Status {
	case "RUNNING":
		return providers.Running
	case "TERMINATED", "STOPPED":
		return providers.Stopped
	default:
		return providers.Unknown
	}
}

func incarnationOf(instance *compute.Instance) string { return strconv.FormatUint(instance.Id, 10) }

func sourceOf(attached *compute.AttachedDisk) providers.DiskID {
	return providers.DiskID(linkPath(attached.Source))
}

// timeOf is zero for a timestamp that the API left out.
func timeOf(timestamp string) time.Time {
	at, _ := time.Parse(time.RFC3339, timestamp)
	return at.UTC()
}
