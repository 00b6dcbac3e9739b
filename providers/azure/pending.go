package azure

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/providers"
)

// pending is the VMs' side of the disks' story. A disk has no operations of its own. A VM
// lists a disk from the moment an attach is accepted, and the disk may name it only at the end.
type pending struct {
	vms     map[providers.MachineID]vmAnswer
	listers map[providers.DiskID][]providers.MachineID
	// unread are the errors of VMs at which any of the disks may be arriving.
	unread []error
}

func (r *reading) pending() pending {
	p := pending{vms: map[providers.MachineID]vmAnswer{}, listers: map[providers.DiskID][]providers.MachineID{}, unread: []error{r.searchErr}}
	for ref, answer := range r.answers {
		p.vms[ref.id()] = answer
		if _, asked := r.wanted[ref]; asked && answer.err != nil {
			p.unread = append(p.unread, answer.err)
		}
		if answer.vm != nil {
			for _, disk := range answer.vm.dataDisks() {
				id := providers.DiskID(strings.ToLower(disk.ManagedDisk.ID))
				p.listers[id] = append(p.listers[id], ref.id())
			}
		}
	}
	return p
}

// complete sets what Query.Operations asks for, or says why that cannot be known.
func (p pending) complete(disk *providers.Disk) error {
	for _, lister := range slices.Sorted(slices.Values(p.listers[disk.ID])) {
		if holder := (providers.Holder{Machine: lister}); !slices.Contains(disk.Holders, holder) {
			disk.Holders = append(disk.Holders, holder)
		}
	}
	var failure error
	note := func(err error) {
		if errors.Is(err, providers.ErrCredentials) || groupMissing(err) {
			disk.BusyUnknown = true
		} else {
			failure = cmp.Or(failure, err)
		}
	}
	for _, err := range p.unread {
		note(err)
	}
	for i, holder := range disk.Holders {
		answer := p.vms[holder.Machine]
		if note(answer.err); answer.vm == nil {
			continue
		}
		// A failed detach leaves toBeDetached set, with nothing under way.
		listed, _ := answer.vm.dataDisk(disk.ID)
		disk.Holders[i].Detaching = listed.ToBeDetached && answer.vm.busy()
		disk.Holders[i].Boot = answer.vm.bootsFrom(disk.ID)
		disk.Busy = disk.Busy || answer.vm.busy()
	}
	return failure
}
