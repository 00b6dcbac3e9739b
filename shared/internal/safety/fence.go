package safety

import (
	"cmp"
	"time"

	"github.com/unmoor/unmoor/providers"
)

// Power is a machine that is to be powered off or on, as it was when the plan was made.
type Power struct {
	Cloud       string
	Machine     providers.MachineID
	Incarnation string

	Silence
	// Heartbeat, its kubelet's last, is for a power-off.
	Heartbeat time.Time
	// Disks are for a power-on. They must have left the machine.
	Disks []providers.DiskID
}

// Query asks the cloud for all that MayPowerOff and MayPowerOn need.
func (p Power) Query() providers.Query {
	return providers.Query{Machines: []providers.MachineID{p.Machine}, Disks: p.Disks, Operations: len(p.Disks) > 0, Power: true}
}

// MayPowerOff refuses unless the machine is the one that fell silent, has run ever
// since, and can be stopped. One that has started since may be booting, and about to recover.
func (p Power) MayPowerOff(machine providers.Machine) error {
	switch {
	case machine.State != providers.Running:
		return Replan.Because("the cloud reports machine %s as %s, not as running", p.Machine, cmp.Or(machine.Status, string(machine.State), "unknown"))
	case machine.Incarnation != p.Incarnation || Succeeded(machine, p.Heartbeat):
		return Replan.Because("machine %s has been created again since the node's last heartbeat", p.Machine)
	case !p.Heartbeat.IsZero() && machine.StartedAt.After(p.Heartbeat):
		return Replan.Because("machine %s has been started since the node's last heartbeat, and may be booting", p.Machine)
	case machine.CannotStop != "":
		return Replan.Because("machine %s cannot be stopped, and unmoor never terminates one: %s", p.Machine, machine.CannotStop)
	case machine.Busy:
		return Replan.Because("a power operation on machine %s is under way", p.Machine)
	}
	return nil
}

// MayPowerOn refuses unless the machine is the one that was fenced, is off, and has
// none of the moved disks, which its boot could mount beside their new pods.
func (p Power) MayPowerOn(inventory providers.Inventory) error {
	switch machine := inventory.Machines[p.Machine]; {
	case machine.State != providers.Stopped || machine.Incarnation != p.Incarnation:
		return Replan.Because("machine %s is no longer the stopped one that was fenced", p.Machine)
	case machine.Busy:
		return Wait.Because("a power operation on machine %s is under way", p.Machine)
	}
	for _, id := range p.Disks {
		if disk := inventory.Disks[id]; Holds(disk, p.Machine) || Holds(disk, "") {
			return Wait.Because("disk %s has not left machine %s yet", id, p.Machine)
		}
	}
	return nil
}
