package contract

import (
	"sync"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// fleet adds running machines with one disk each, and asks about them in order.
func (a *account) fleet(size int) (machines []cloud.Machine, disks []cloud.Disk, query providers.Query) {
	for range size {
		machine := a.addMachine(cloud.Running)
		disk := a.addDisk(machine)
		machines, disks = append(machines, machine), append(disks, disk)
		query.Machines, query.Disks = append(query.Machines, a.machineID(machine)), append(query.Disks, a.diskID(disk))
	}
	return machines, disks, query
}

// readByPages allows a few lists to be read, and a few calls besides.
func (a *account) readByPages(query providers.Query, missing int) (inventory providers.Inventory) {
	a.Helper()
	pages := (len(query.Disks) + a.PageSize - 1) / a.PageSize
	limit := 6*pages + 8
	if a.MissingMayRun {
		limit += 2 * missing
	}
	if calls := a.calls(func() { inventory = a.read(query) }); calls > limit {
		a.Errorf("%d calls for %d pages, want at most %d", calls, pages, limit)
	}
	return inventory
}

func (s suite) cost(t *testing.T) {
	s.run(t, "an empty query makes no call", func(a *account) {
		a.stranded()
		if calls := a.calls(func() { a.read(providers.Query{}) }); calls > 0 {
			a.Errorf("%d calls", calls)
		}
	})

	s.run(t, "onCall counts every request", func(a *account) {
		machine, disk := a.stranded()
		before := a.reported.Load()
		calls := a.calls(func() {
			a.model.SetFault(cloud.Fault{Failure: cloud.ServerError, Times: 1})
			_, _ = a.tryRead(a.ctx, everything(a.about(machine, disk)))
			if err := a.detach(a.ctx, a.request(machine, disk)); err != nil {
				a.Error(err)
			}
		})
		if reported := int(a.reported.Load() - before); reported != calls {
			a.Errorf("onCall ran %d times for %d requests", reported, calls)
		}
	})

	s.run(t, "a large query costs pages and a small one does not", func(a *account) {
		small := a.about(a.stranded())
		small.Operations, small.MachineDisks = true, true
		a.read(small) // A first read may log in.
		alone := a.calls(func() { a.read(small) })

		_, _, query := a.fleet(2*a.PageSize + 1)
		if crowded := a.calls(func() { a.read(small) }); crowded > alone {
			a.Errorf("a small query grew from %d to %d calls with the account", alone, crowded)
		}

		query.MachineDisks, query.DriverDisks = true, true
		got := a.readByPages(query, 0)
		for i, id := range query.Disks {
			machine, disk := got.Machines[query.Machines[i]], got.Disks[id]
			if machine.State != providers.Running || len(disk.Holders) != 1 || disk.Holders[0].Machine != machine.ID ||
				len(machine.Disks) != 1 || machine.Disks[0] != disk.ID {
				a.Fatalf("pair %d reads as %+v and %+v", i, machine, disk)
			}
		}
		if listed := a.read(providers.Query{DriverDisks: true, Near: small.Machines}).Disks; len(listed) != len(query.Disks)+1 {
			a.Errorf("%d of the driver's disks are listed, want %d", len(listed), len(query.Disks)+1)
		}
	})

	s.run(t, "a lost fleet costs pages too", func(a *account) {
		machines, disks, query := a.fleet(100)
		for i, machine := range machines {
			a.model.SetPower(machine.Num, cloud.Terminated)
			a.model.EditMachine(machine.Num, func(m *cloud.Machine) { m.Unlisted = true })
			if i%2 == 0 {
				a.model.DeleteDisk(disks[i].Num)
			}
		}
		got := a.readByPages(query, len(machines)+len(disks)/2)
		for i, id := range query.Disks {
			machine, disk := got.Machines[query.Machines[i]], got.Disks[id]
			if machine.State != a.forgotten() || disk.NotFound != (i%2 == 0) || len(disk.Holders) > 0 {
				a.Fatalf("pair %d reads as %+v and %+v", i, machine, disk)
			}
		}
	})

	s.run(t, "nothing slips between pages while others are deleted", func(a *account) {
		doomedMachines, doomedDisks, _ := a.fleet(20)
		_, _, query := a.fleet(a.PageSize + 10)
		var mu sync.Mutex
		a.onCall.Store(new(func() {
			mu.Lock()
			defer mu.Unlock()
			if len(doomedDisks) > 0 {
				a.model.DeleteDisk(doomedDisks[0].Num)
				a.model.SetPower(doomedMachines[0].Num, cloud.Terminated)
				a.model.EditMachine(doomedMachines[0].Num, func(m *cloud.Machine) { m.Unlisted = true })
				doomedMachines, doomedDisks = doomedMachines[1:], doomedDisks[1:]
			}
		}))
		got := a.read(query)
		for i, id := range query.Disks {
			if machine, disk := got.Machines[query.Machines[i]], got.Disks[id]; machine.State != providers.Running || len(disk.Holders) != 1 {
				a.Fatalf("pair %d reads as %+v and %+v", i, machine, disk)
			}
		}
	})
}
