package azure

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/unmoor/unmoor/providers"
)

// maxErrors keeps a fleet's failure to a message that a person can read.
const maxErrors = 3

// reading is one call of Read.
type reading struct {
	*vmReader
	query providers.Query

	// wanted are the VMs that the query is about, and whether each one's power is asked for.
	wanted map[vmRef]bool
	// groups are those in which the cluster is known to have VMs.
	groups map[group]bool
	disks  map[diskRef]diskAnswer
	// made are the disks of the lists that Query.DriverDisks asks for.
	made map[diskRef]*managedDisk
	// named has the VMs of each computer name. searchErr is why it may lack some.
	named     map[string][]vmRef
	searchErr error
	errs      []error
}

func (c *client) Read(ctx context.Context, query providers.Query) (providers.Inventory, error) {
	r := &reading{
		vmReader: c.newVMReader(ctx), query: query,
		wanted: map[vmRef]bool{}, groups: map[group]bool{}, disks: map[diskRef]diskAnswer{}, made: map[diskRef]*managedDisk{},
	}
	if c.home != (group{}) {
		r.groups[c.home] = true
	}
	names := map[string]bool{}
	for i, id := range slices.Concat(query.Near, query.Machines) {
		power := i >= len(query.Near)
		needed := power || query.Operations && len(query.Disks) > 0
		if ref, err := parseVM(string(id)); err == nil {
			if r.groups[ref.fleet.group] = true; needed {
				r.wanted[ref] = power
			}
		} else if name, named := id.Name(); named && needed {
			names[name] = power
		}
	}

	var both sync.WaitGroup
	both.Go(func() { r.read(r.wanted) })
	r.readAllDisks()
	both.Wait()
	if query.Operations {
		r.readHolders()
	}
	r.resolve(names)

	inventory := providers.Inventory{Machines: r.machines(), Disks: r.diskAnswers()}
	return inventory, errors.Join(r.errs...)
}

func (r *reading) fail(err error) {
	same := func(other error) bool { return other.Error() == err.Error() }
	blamed := func(other error) bool { return errors.Is(other, providers.ErrCredentials) }
	if !slices.ContainsFunc(r.errs, same) && (len(r.errs) < maxErrors || blamed(err) && !slices.ContainsFunc(r.errs, blamed)) {
		r.errs = append(r.errs, err)
	}
}

func (r *reading) readAllDisks() {
	groups := map[group][]diskRef{}
	for _, id := range r.query.Disks {
		if ref, err := parseDisk(string(id)); err == nil {
			groups[ref.group] = append(groups[ref.group], ref)
		}
	}
	if r.query.DriverDisks {
		for g := range r.groups {
			if groups[g] == nil {
				groups[g] = []diskRef{}
			}
		}
	}
	var (
		mu    sync.Mutex
		reads sync.WaitGroup
	)
	for g, refs := range groups {
		reads.Go(func() {
			answers, listed, err := r.readDisks(r.ctx, g, refs, r.query.DriverDisks)
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(r.disks, answers)
			if r.query.DriverDisks {
				maps.Copy(r.made, listed)
			}
			if err != nil {
				r.fail(err)
			}
		})
	}
	reads.Wait()
}

// readHolders reads the VMs that the disks name, since only a VM shows what is pending.
func (r *reading) readHolders() {
	holders := map[vmRef]bool{}
	for ref, answer := range r.disks {
		if answer.disk == nil {
			continue
		}
		for _, holder := range answer.disk.disk(ref).Holders {
			if on, err := parseVM(string(holder.Machine)); err == nil {
				holders[on] = false
			}
		}
	}
	r.read(holders)
}

// resolve finds the VMs that go by the names: among those that the query names, then
// among the disks' holders, and last among all in the cluster's groups. Another cluster
// may use the same names, so no other group is searched.
func (r *reading) resolve(names map[string]bool) {
	open := func() bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(names)), func(name string) bool { return len(r.named[name]) == 0 })
	}
	if r.named = r.byName(); open() {
		r.readHolders()
		r.named = r.byName()
	}
	if open() {
		var all map[string][]vmRef
		if all, r.searchErr = r.search(slices.Collect(maps.Keys(r.groups))); r.searchErr == nil {
			maps.Copy(all, r.named)
			r.named = all
		}
	}
	for name, power := range names {
		for _, ref := range r.named[name] {
			r.wanted[ref] = r.wanted[ref] || power
		}
	}
	r.read(r.wanted)
}

func (r *reading) machines() map[providers.MachineID]providers.Machine {
	machines := map[providers.MachineID]providers.Machine{}
	for _, id := range r.query.Machines {
		if machine, err := r.machine(id); err != nil {
			r.fail(err)
		} else {
			machines[id] = machine
		}
	}
	return machines
}

func (r *reading) machine(id providers.MachineID) (providers.Machine, error) {
	unknown := func(why string) (providers.Machine, error) {
		return providers.Machine{ID: id, State: providers.Unknown, Status: why}, nil
	}
	ref, err := parseVM(string(id))
	if name, named := id.Name(); named {
		switch refs := r.named[name]; {
		case len(refs) == 1:
			ref, err = refs[0], nil
		case len(refs) > 1:
			return unknown(fmt.Sprintf("the name of %d virtual machines", len(refs)))
		case r.searchErr != nil:
			return providers.Machine{}, r.searchErr
		case r.home == (group{}):
			return unknown("a name that cannot be looked up without AZURE_SUBSCRIPTION_ID and AZURE_RESOURCE_GROUP")
		default:
			return providers.Machine{ID: id, State: providers.NotFound, Scope: r.home.subscription}, nil
		}
	}
	switch answer := r.answers[ref]; {
	case err != nil:
		return providers.Machine{}, err
	case groupMissing(answer.err):
		return unknown("in a resource group or subscription that is not found")
	case answer.err != nil:
		return providers.Machine{}, answer.err
	case answer.vm == nil:
		return providers.Machine{ID: id, State: providers.NotFound, Scope: ref.fleet.subscription}, nil
	default:
		return answer.vm.machine(ref, r.query, r.now()), nil
	}
}

func (r *reading) diskAnswers() map[providers.DiskID]providers.Disk {
	disks, pending := map[providers.DiskID]providers.Disk{}, r.pending()
	for _, id := range r.query.Disks {
		if disk, err := r.disk(id, pending); err != nil {
			r.fail(err)
		} else {
			disks[id] = disk
		}
	}
	for ref, found := range r.made {
		if _, asked := r.disks[ref]; !asked {
			if disk := found.disk(ref); disk.MadeByDriver {
				disk.BusyUnknown = r.query.Operations
				disks[disk.ID] = disk
			}
		}
	}
	return disks
}

func (r *reading) disk(id providers.DiskID, pending pending) (providers.Disk, error) {
	ref, err := parseDisk(string(id))
	switch answer := r.disks[ref]; {
	case err != nil:
		return providers.Disk{}, err
	case answer.err != nil:
		return providers.Disk{}, answer.err
	case answer.disk == nil:
		return providers.Disk{ID: ref.id(), NotFound: true, Scope: ref.group.subscription}, nil
	default:
		disk := answer.disk.disk(ref)
		if r.query.Operations {
			err = pending.complete(&disk)
		}
		return disk, err
	}
}
