package contract

import (
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

func (s suite) machines(t *testing.T) {
	s.run(t, "every vendor state has its verdict and a new one is unknown", func(a *account) {
		if verdicts := slices.Collect(maps.Values(a.States)); !slices.Contains(verdicts, providers.Running) || !slices.Contains(verdicts, providers.Stopped) {
			a.Fatal("the description needs a running and a stopped state")
		}
		states := maps.Clone(a.States)
		states["state-of-the-future"] = providers.Unknown
		for state, want := range states {
			got := a.readMachine(a.model.AddMachine(cloud.Machine{VendorState: state}))
			if got.State != want || got.Status == "" {
				a.Errorf("%q reads as %q (%q), want %q and a status", state, got.State, got.Status, want)
			}
		}
	})

	s.run(t, "each read shows the machine as it is now", func(a *account) {
		machine := a.addMachine(cloud.Running)
		if got := a.readMachine(machine); got.Name != machine.Name {
			a.Errorf("name is %q, want %q", got.Name, machine.Name)
		}
		for _, power := range []cloud.Power{cloud.Stopping, cloud.Stopped, cloud.Starting, cloud.Running, cloud.Suspended, cloud.Terminated} {
			a.model.SetPower(machine.Num, power)
			got := a.readMachine(machine).State
			allowed := map[cloud.Power]providers.State{cloud.Running: providers.Running, cloud.Stopped: providers.Stopped, cloud.Terminated: a.Terminated}
			// A cloud with no word for a transition calls it running.
			alive := power.Alive() && power != cloud.Running && (got == providers.Unknown || got == providers.Running)
			if !alive && got != allowed[power] {
				a.Errorf("a %s machine reads as %q", power, got)
			}
		}
		a.model.EditMachine(machine.Num, func(m *cloud.Machine) { m.Unlisted = true })
		if got := a.readMachine(machine); got.State != a.forgotten() || got.ID != a.machineID(machine) {
			a.Errorf("a forgotten machine reads as %+v, want %s under the id as asked", got, a.forgotten())
		}
	})

	s.run(t, "a machine lists its disks but not its boot disk", func(a *account) {
		machine, empty := a.addMachine(cloud.Running), a.addMachine(cloud.Running)
		a.addBootDisk(machine)
		a.addDisk(a.addMachine(cloud.Running))
		want := []providers.DiskID{a.readDisk(a.addDisk(machine)).ID, a.readDisk(a.addDisk(machine)).ID}
		ids := []providers.MachineID{a.machineID(machine), a.machineID(empty)}
		got := a.read(providers.Query{Machines: ids, MachineDisks: true}).Machines
		slices.Sort(want)
		if m := got[ids[0]]; !m.DisksKnown || !slices.Equal(slices.Sorted(slices.Values(m.Disks)), want) {
			a.Errorf("machine is %+v, want the disks %q", m, want)
		}
		if m := got[ids[1]]; !m.DisksKnown || len(m.Disks) > 0 {
			a.Errorf("machine is %+v, want it known to have no disks", m)
		}
	})

	s.run(t, "reads can run at once and write nothing", func(a *account) {
		machine, disk := a.stranded()
		query := everything(a.about(machine, disk))
		var readers sync.WaitGroup
		for range 8 {
			readers.Go(func() {
				if got, err := a.tryRead(a.ctx, query); err != nil || got.Machines[query.Machines[0]].State != providers.Stopped {
					a.Errorf("Read = %+v, %v", got, err)
				}
			})
		}
		readers.Wait()
		a.wantWrites(0)
	})
}

func everything(query providers.Query) providers.Query {
	query.Operations, query.MachineDisks, query.DriverDisks = true, true, true
	return query
}

func (a *account) addBootDisk(machine cloud.Machine) cloud.Disk {
	return a.model.AddDisk(cloud.Disk{Name: "boot-" + machine.Name, BootOf: machine.Num, Holders: []int64{machine.Num}})
}

func (s suite) disks(t *testing.T) {
	s.run(t, "each read shows the disk as it is now", func(a *account) {
		first, second := a.addMachine(cloud.Running), a.addMachine(cloud.Stopped)
		disk := a.addDisk(first)
		got := a.readDisk(disk)
		a.wantHolders(got, first)
		if got.Busy || got.Shareable || len(got.Holders) > 0 && (got.Holders[0].Boot || got.Holders[0].Detaching) {
			a.Errorf("a plain attached disk reads as %+v", got)
		}
		a.wantHolders(a.read(providers.Query{Disks: []providers.DiskID{got.ID}}).Disks[got.ID], first)

		a.model.SetHolders(disk.Num, second.Num)
		a.wantHolders(a.readDisk(disk), second)
		a.model.SetPower(second.Num, cloud.Terminated)
		a.wantHolders(a.readDisk(disk))

		a.model.DeleteDisk(disk.Num)
		if gone := a.readDisk(disk); !gone.NotFound || gone.Scope != got.Scope || len(gone.Holders) > 0 {
			a.Errorf("a deleted disk reads as %+v, want not found in scope %q", gone, got.Scope)
		}
	})

	s.run(t, "the driver's unfinished operations make only their disks busy", func(a *account) {
		machine, leaving := a.stranded()
		arriving, idle := a.addDisk(), a.addDisk(machine)
		a.model.SetBehaviour(cloud.Behaviour{AttachTime: time.Hour, DetachTime: time.Hour})
		target := a.addMachine(cloud.Running)
		a.must(a.model.Attach(arriving.Num, target.Num, cloud.Driver))
		a.must(a.model.Detach(leaving.Num, machine.Num, false, cloud.Driver))
		for _, got := range []providers.Disk{a.readDiskNear(arriving, target), a.readDiskNear(leaving, target)} {
			if !got.Busy {
				a.Errorf("not busy: %+v", got)
			}
		}
		a.wantHolders(a.readDisk(leaving), machine)
		if got := a.readDisk(idle); got.Busy && !a.OperationsNameMachine && !a.provider.Traits().LocksMachine {
			a.Errorf("an idle disk is busy: %+v", got)
		}
	})

	s.run(t, "the driver's disks are listed and no others", func(a *account) {
		machine, attached := a.stranded()
		a.addBootDisk(machine)
		orphan, byHand := a.addDisk(), a.model.AddDisk(cloud.Disk{Name: "by-hand"})
		got := a.read(providers.Query{DriverDisks: true, Near: []providers.MachineID{a.machineID(machine)}}).Disks
		for _, disk := range []cloud.Disk{attached, orphan} {
			if id := a.readDisk(disk).ID; !got[id].MadeByDriver || got[id].ID != id {
				a.Errorf("%q is listed as %+v", id, got[id])
			}
		}
		if len(got) != 2 || a.readDisk(byHand).MadeByDriver {
			a.Errorf("a disk counts as the driver's that is not: %+v", got)
		}
	})

	s.run(t, "another account's credentials see neither death nor a free disk", func(a *account) {
		machine, disk := a.stranded()
		query := everything(a.about(machine, disk))
		a.model.SetWrongAccount(true)
		got, _ := a.tryRead(a.ctx, query)
		for _, m := range got.Machines {
			if m.State != providers.NotFound && m.State != providers.Unknown {
				a.Errorf("machine reads as %+v", m)
			}
		}
		for _, d := range got.Disks {
			if !d.NotFound {
				a.Errorf("disk reads as %+v", d)
			}
		}
	})
}

func (a *account) must(_ cloud.Operation, err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}
