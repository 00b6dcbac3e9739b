package vsphere

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/unmoor/unmoor/providers"
)

func (c *client) Read(ctx context.Context, query providers.Query) (providers.Inventory, error) {
	var inventory providers.Inventory
	if len(query.Machines) == 0 && len(query.Disks) == 0 && !query.DriverDisks {
		return inventory, nil
	}
	err := c.withSession(ctx, func(s *session) (err error) {
		inventory, err = s.read(ctx, query)
		return err
	})
	if err != nil {
		err = fmt.Errorf("vsphere: %w", err)
	}
	return inventory, err
}

// read asks for disks, searches and VMs at once. A VM's tasks and devices come
// in one reply, so an attach to it cannot end unseen between the two.
func (s *session) read(ctx context.Context, query providers.Query) (providers.Inventory, error) {
	ids, idErr := wellFormed(query.Machines)
	watched := ids
	if query.Operations {
		// An operation shows only on its VM.
		near, _ := wellFormed(query.Near)
		watched = slices.Compact(slices.Sorted(slices.Values(slices.Concat(ids, near))))
	}
	var anyAttach bool
	if query.Operations && len(watched) == 0 {
		var err error
		if anyAttach, err = s.anyAttachUnderWay(ctx); err != nil {
			return providers.Inventory{}, err
		}
	}
	var (
		disks   map[providers.DiskID]storedDisk
		diskErr error
		reading sync.WaitGroup
	)
	reading.Go(func() { disks, diskErr = s.readDisks(ctx, query) })
	readVMs := s.readAhead(ctx, slices.Concat(recall(&s.lastFound, watched), recall(&s.lastHolders, query.Disks)))
	found, err := s.find(ctx, watched)
	reading.Wait()
	var needed []reference
	if err == nil {
		needed = involvedVMs(found, disks)
	}
	vms, vmErr := readVMs(needed)
	partial := errors.Join(diskErr, idErr)
	if err = errors.Join(err, vmErr); err != nil || errors.Is(diskErr, errLoggedOut) {
		return providers.Inventory{}, errors.Join(partial, err)
	}

	inventory := providers.Inventory{
		Machines: make(map[providers.MachineID]providers.Machine, len(ids)),
		Disks:    make(map[providers.DiskID]providers.Disk, len(disks)),
	}
	for _, id := range ids {
		inventory.Machines[id] = resolve(id, found[id], vms, query.Power)
	}
	// A task does not name its disk, so any attach may be bringing a free one.
	// Only those to the machines in question count, if the query has any.
	attaching := anyAttach || attachingTo(found, vms)
	seenOn := devicesByDisk(vms)
	for asked, stored := range disks {
		disk := describeDisk(stored, seenOn[stored.id], vms)
		disk.Busy = disk.Busy || attaching && len(disk.Holders) == 0 && !disk.NotFound
		inventory.Disks[asked] = disk
		s.lastHolders.put(asked, stored.holders)
	}
	return inventory, partial
}

func attachingTo(machines matches, vms map[reference]*vm) bool {
	return slices.ContainsFunc(machines.all(), func(ref reference) bool {
		return vms[ref] != nil && slices.ContainsFunc(vms[ref].tasks, task.attaches)
	})
}

func wellFormed(ids []providers.MachineID) ([]providers.MachineID, error) {
	var problems problems
	ids = slices.DeleteFunc(slices.Clone(ids), func(id providers.MachineID) bool {
		name, _ := id.Name()
		if isName(id) && name != "" || id != "" && machineID(string(id)) == id {
			return false
		}
		problems.add(fmt.Errorf("%.80q is not a VM's id", id))
		return true
	})
	return ids, problems.err()
}

func involvedVMs(found matches, disks map[providers.DiskID]storedDisk) []reference {
	refs := found.all()
	for _, disk := range disks {
		refs = append(refs, disk.holders...)
	}
	return distinct(refs)
}

func compareRefs(a, b reference) int { return cmp.Compare(a.Value, b.Value) }

func resolve(id providers.MachineID, hits []reference, vms map[reference]*vm, withPower bool) providers.Machine {
	switch {
	case len(hits) == 0:
		return providers.Machine{ID: id, State: providers.NotFound, Status: "not found"}
	case len(hits) > 1:
		return providers.Machine{ID: id, State: providers.Unknown, Status: fmt.Sprintf("%d VMs share its name or BIOS uuid", len(hits))}
	case vms[hits[0]] == nil:
		return providers.Machine{ID: id, State: providers.Unknown, Status: "listed, but not readable"}
	}
	machine := vms[hits[0]].machine()
	if !isName(id) && machine.ID != id {
		return providers.Machine{ID: id, State: providers.Unknown, Status: "found, but without that BIOS uuid"}
	}
	machine.ID = cmp.Or(machine.ID, id)
	if withPower {
		vms[hits[0]].addPower(&machine)
	}
	return machine
}

func devicesByDisk(vms map[reference]*vm) map[providers.DiskID][]reference {
	seenOn := map[providers.DiskID][]reference{}
	for ref, v := range vms {
		for _, disk := range v.disks {
			seenOn[disk.id] = append(seenOn[disk.id], ref)
		}
	}
	return seenOn
}

// describeDisk counts a VM as a holder if either the datastore or the VM says so.
func describeDisk(stored storedDisk, seenOn []reference, vms map[reference]*vm) providers.Disk {
	holders := slices.Concat(stored.holders, seenOn)
	slices.SortFunc(holders, compareRefs)
	disk := providers.Disk{
		ID: stored.id, Name: stored.name, MadeByDriver: stored.madeByDriver,
		NotFound: stored.notFound && len(holders) == 0,
	}
	for _, ref := range slices.Compact(holders) {
		v := vms[ref]
		if v == nil {
			disk.Holders = append(disk.Holders, providers.Holder{})
			continue
		}
		device, _ := v.disk(stored.id)
		onlyVolume := !slices.ContainsFunc(v.disks, func(d virtualDisk) bool { return d.firstClass && !d.boot && d.id != stored.id })
		disk.Holders = append(disk.Holders, providers.Holder{
			Machine:   v.id,
			Boot:      device.boot,
			Detaching: onlyVolume && !device.boot && slices.ContainsFunc(v.tasks, task.detaches),
		})
		disk.Shareable = disk.Shareable || device.multiWriter
		disk.Busy = disk.Busy || slices.ContainsFunc(v.tasks, func(t task) bool { return t.changesDisks() || t.kind == unreadableTask })
	}
	return disk
}
