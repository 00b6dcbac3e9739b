// Package proof holds the two questions on which every destructive write
// rests: is that machine dead, and is that disk off it? The rules ask them of
// a snapshot, and each step asks them again of a fresh read.
package proof

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/providers"
)

// Fate is what can be concluded about a machine.
type Fate struct {
	// State is NotFound only when that is believed. An answer that is not
	// believed, and a machine that was not read, are Unknown.
	State providers.State
	// Unread means that the cloud gave no answer about the machine.
	Unread bool
	// Evidence says so in a sentence.
	Evidence string
}

// Dead reports whether the machine cannot be writing to any disk.
func (f Fate) Dead() bool { return f.State == providers.Stopped || f.Gone() }

// Gone reports whether the machine can never write again.
func (f Fate) Gone() bool { return f.State == providers.Gone || f.State == providers.NotFound }

// LooksDead is the cloud's bare word, before a "not found" is weighed. It permits no write.
func LooksDead(machine providers.Machine) bool { return Fate{State: machine.State}.Dead() }

// FateOf judges a machine. Recorded are the disks that Kubernetes records on it.
func FateOf(inventory providers.Inventory, id providers.MachineID, recorded []providers.DiskID) Fate {
	machine, read := inventory.Machines[id]
	if !read {
		return Fate{State: providers.Unknown, Unread: true, Evidence: fmt.Sprintf("machine %s could not be read", id)}
	}
	status := machine.Status
	if status == "" {
		status = string(machine.State)
	}
	evidence := fmt.Sprintf("the cloud reports machine %s as %s", id, status)
	switch machine.State {
	case providers.Running, providers.Stopped, providers.Gone:
		return Fate{State: machine.State, Evidence: evidence}
	case providers.NotFound:
		return fateOfMissing(inventory, machine, recorded)
	default:
		return Fate{State: providers.Unknown, Evidence: evidence + ", which does not rule out writes"}
	}
}

// The wrong account, region or permissions look exactly like death.
func fateOfMissing(inventory providers.Inventory, machine providers.Machine, recorded []providers.DiskID) Fate {
	doubt := func(format string, args ...any) Fate {
		return Fate{State: providers.Unknown, Evidence: fmt.Sprintf("the cloud does not find machine %s, but ", machine.ID) + fmt.Sprintf(format, args...)}
	}
	for _, disk := range inventory.Disks {
		if Holds(disk, machine.ID) {
			return doubt("a disk names it as its holder")
		}
	}
	_, byName := machine.ID.Name()
	var witness providers.DiskID
	for _, id := range recorded {
		disk, read := inventory.Disks[id]
		switch {
		case !read:
			fate := doubt("its disk %s could not be read", id)
			fate.Unread = true
			return fate
		case Holds(disk, ""), byName && len(disk.Holders) > 0:
			return doubt("its disk %s has a holder that may be that machine", id)
		case !disk.NotFound && disk.Scope == machine.Scope && witness == "":
			witness = id
		}
	}
	if witness == "" {
		return doubt("these credentials see no disk of that machine either")
	}
	return Fate{
		State:    providers.NotFound,
		Evidence: fmt.Sprintf("the cloud does not find machine %s; the same credentials read its disk %s, and no disk names it as holder", machine.ID, witness),
	}
}

// Holds reports whether the machine is among the disk's holders.
func Holds(disk providers.Disk, machine providers.MachineID) bool {
	_, held := HolderOf(disk, machine)
	return held
}

// HolderOf returns the disk's attachment to the machine.
func HolderOf(disk providers.Disk, machine providers.MachineID) (providers.Holder, bool) {
	i := slices.IndexFunc(disk.Holders, func(h providers.Holder) bool { return h.Machine == machine })
	if i < 0 {
		return providers.Holder{}, false
	}
	return disk.Holders[i], true
}

// Sees reports whether the credentials found any machine or disk in the scope.
func Sees(inventory providers.Inventory, scope string) bool {
	for _, disk := range inventory.Disks {
		if !disk.NotFound && disk.Scope == scope {
			return true
		}
	}
	for _, machine := range inventory.Machines {
		if machine.Scope == scope && slices.Contains([]providers.State{providers.Running, providers.Stopped, providers.Gone}, machine.State) {
			return true
		}
	}
	return false
}
