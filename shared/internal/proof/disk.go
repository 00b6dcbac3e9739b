package proof

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/providers"
)

// Holding is a disk, and the machine that it must be shown to be off.
type Holding struct {
	Cloud string
	// Disk is empty when the PV that named it is gone.
	Disk providers.DiskID
	// Machines are all the ids that the machine may have. It is empty when the
	// machine cannot be identified.
	Machines []providers.MachineID
	// Neighbours are the other disks that Kubernetes records on the machine.
	// They are given only where the disk itself cannot answer.
	Neighbours []providers.DiskID
	// Missing means that the disk was not found, so the machine has to answer.
	Missing bool
}

// Query asks the cloud for all that Off needs.
func (h Holding) Query() providers.Query {
	query := providers.Query{Near: h.Machines, Operations: true}
	if h.Disk != "" {
		query.Disks = []providers.DiskID{h.Disk}
	}
	if h.Disk == "" || h.Missing {
		query.Disks = append(query.Disks, h.Neighbours...)
		query.Machines, query.MachineDisks = h.Machines, true
	}
	return query
}

// Off reports whether the cloud shows the disk off the machine, and how it
// does or does not. Whether an operation is pending is a separate question.
func (h Holding) Off(inventory providers.Inventory) (off bool, evidence string) {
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
	case len(disk.Holders) == 0:
		return true, fmt.Sprintf("the cloud shows disk %s attached to nothing", h.Disk)
	}
	for _, holder := range disk.Holders {
		if slices.Contains(h.Machines, holder.Machine) {
			return false, fmt.Sprintf("the cloud shows disk %s on machine %s", h.Disk, holder.Machine)
		}
		if holder.Machine == "" || len(h.Machines) == 0 {
			return false, fmt.Sprintf("disk %s has a holder that may be this node's machine", h.Disk)
		}
	}
	return true, fmt.Sprintf("the cloud shows disk %s on another machine, %s", h.Disk, disk.Holders[0].Machine)
}

func (h Holding) offByMachine(inventory providers.Inventory, why string) (off bool, evidence string) {
	if len(h.Machines) == 0 {
		return false, why + ", and the machine cannot be identified"
	}
	for _, id := range h.Machines {
		if FateOf(inventory, id, h.Neighbours).Gone() {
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

func (h Holding) accountsFor(inventory providers.Inventory, attached providers.DiskID) bool {
	return slices.ContainsFunc(h.Neighbours, func(id providers.DiskID) bool {
		return id == attached || inventory.Disks[id].ID == attached
	})
}
