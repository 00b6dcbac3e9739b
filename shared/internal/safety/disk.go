package safety

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/providers"
)

// DetachCheck asks whether a disk is off a machine.
type DetachCheck struct {
	Cloud string
	// Disk is empty when the PV that named it is gone.
	Disk providers.DiskID
	// Machines are all the ids that the machine may have. It is empty when the
	// machine cannot be identified.
	Machines []providers.MachineID
	// Others are machines that it is known not to be, where it has only a name.
	Others []providers.MachineID
	// Neighbours are the other disks that Kubernetes records on the machine.
	// They are given only where the disk itself cannot answer.
	Neighbours, AttachedNeighbours []providers.DiskID
	// Missing means that the disk was not found, so the machine has to answer.
	Missing bool
	// FreedUnseen means that a disk can read as free while a lost machine still has it.
	FreedUnseen bool
}

// Query asks the cloud for all that Off needs.
func (h DetachCheck) Query() providers.Query {
	query := providers.Query{Near: h.Machines, Operations: true}
	if h.Disk != "" {
		query.Disks = []providers.DiskID{h.Disk}
	}
	if h.FreedUnseen {
		query.Machines = h.Machines
	}
	if h.Disk == "" || h.Missing {
		query.Disks = append(query.Disks, h.Neighbours...)
		query.Machines, query.MachineDisks = h.Machines, true
	}
	return query
}

// Off reports whether the cloud shows the disk off the machine, and how it
// does or does not. Whether an operation is pending is a separate question.
func (h DetachCheck) Off(inventory providers.Inventory) (off bool, evidence string) {
	disk, read := inventory.Disks[h.Disk]
	switch {
	case h.Disk == "":
		return h.offByMachine(inventory, "the PersistentVolume is gone")
	case !read:
		return false, fmt.Sprintf("disk %s could not be read", h.Disk)
	case disk.NotFound && !Sees(inventory, disk.Scope):
		return false, fmt.Sprintf("disk %s is not found, and these credentials see nothing beside it", h.Disk)
	case disk.NotFound:
		return h.offByMachine(inventory, fmt.Sprintf("disk %s no longer exists", h.Disk))
	case len(disk.Holders) == 0 && h.FreedUnseen && !h.machinesKnown(inventory):
		return false, fmt.Sprintf("disk %s reads as free, but it would too if its machine, whose state is unknown, still had it", h.Disk)
	case len(disk.Holders) == 0:
		return true, fmt.Sprintf("the cloud shows disk %s attached to nothing", h.Disk)
	}
	for _, holder := range disk.Holders {
		if slices.Contains(h.Machines, holder.Machine) {
			return false, fmt.Sprintf("the cloud shows disk %s on machine %s", h.Disk, holder.Machine)
		}
		if holder.Machine == "" || len(h.Machines) == 0 && !slices.Contains(h.Others, holder.Machine) {
			return false, fmt.Sprintf("disk %s has a holder that may be this node's machine", h.Disk)
		}
	}
	return true, fmt.Sprintf("the cloud shows disk %s on another machine, %s", h.Disk, disk.Holders[0].Machine)
}

func (h DetachCheck) machinesKnown(inventory providers.Inventory) bool {
	return len(h.Machines) > 0 && !slices.ContainsFunc(h.Machines, func(id providers.MachineID) bool {
		return FateOf(inventory, id, History{}).State == providers.Unknown
	})
}

func (h DetachCheck) offByMachine(inventory providers.Inventory, why string) (off bool, evidence string) {
	if len(h.Machines) == 0 {
		return false, why + ", and the machine cannot be identified"
	}
	for _, id := range h.Machines {
		if FateOf(inventory, id, History{Disks: h.Neighbours, Attached: h.AttachedNeighbours}).Gone() {
			continue
		}
		machine := inventory.Machines[id]
		if !machine.DisksKnown || machine.State == providers.NotFound {
			return false, fmt.Sprintf("%s, and the disks of machine %s cannot be read", why, id)
		}
		for _, attached := range machine.Disks {
			if attached == h.Disk || h.Disk == "" && !h.accountsFor(inventory, attached) {
				return false, fmt.Sprintf("%s, and machine %s has disk %s, which no other attachment accounts for", why, id, attached)
			}
		}
	}
	return true, why + ", and the machine has no disk that could be it"
}

func (h DetachCheck) accountsFor(inventory providers.Inventory, attached providers.DiskID) bool {
	return slices.ContainsFunc(h.Neighbours, func(id providers.DiskID) bool {
		return id == attached || inventory.Disks[id].ID == attached
	})
}

// MayRemoveFinalizer refuses unless the disk is off the machine, with nothing pending on it.
func MayRemoveFinalizer(check DetachCheck, inventory providers.Inventory) error {
	disk := inventory.Disks[check.Disk]
	off, evidence := check.Off(inventory)
	if disk.Busy || !off && Detaching(disk) {
		return errPending
	}
	if !off {
		return Replan.Because("%s", evidence)
	}
	return nil
}

var errPending = Wait.Because("an operation on the disk is still pending")

// Detaching reports whether the disk is on its way off any machine.
func Detaching(disk providers.Disk) bool {
	return slices.ContainsFunc(disk.Holders, func(h providers.Holder) bool { return h.Detaching })
}

// MayDetach refuses unless a detach can only take the disk from that machine, which
// the caller has proven dead. Only a forced one may follow another that is pending.
func MayDetach(disk providers.Disk, machine providers.MachineID, cloud providers.Traits, force bool) error {
	switch holder, held := HolderOf(disk, machine); {
	case !held:
		return Wait.Because("the disk is off that machine")
	case holder.Boot:
		return Replan.Because("disk %s is the boot disk of machine %s, and is never detached", disk.ID, machine)
	case len(disk.Holders) > 1 && !cloud.DetachNamesMachine:
		return Replan.Because("disk %s has several holders, and this cloud's detach cannot name one", disk.ID)
	case !force && (disk.Busy || holder.Detaching):
		return errPending
	}
	return nil
}

// MayReattach refuses unless the disk is free, and the node's machine runs without it.
func MayReattach(inventory providers.Inventory, id providers.DiskID, home providers.MachineID) error {
	switch disk, read := inventory.Disks[id]; {
	case Holds(disk, home):
		return Skip.Because("the cloud now shows the disk on the node's machine")
	case !read || disk.NotFound || len(disk.Holders) > 0 && !disk.Shareable:
		return Replan.Because("the disk is not free any more")
	case inventory.Machines[home].State != providers.Running:
		return Replan.Because("the node's machine is not running any more")
	case disk.Busy:
		return errPending
	}
	return nil
}
