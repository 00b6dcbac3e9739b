package contract

import (
	"context"
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// beginStuckDetach returns once the cloud has accepted a detach that it does not finish.
func (a *account) beginStuckDetach(machine cloud.Machine, disk cloud.Disk) (cancel func(), result func() error) {
	request := a.request(machine, disk)
	a.model.SetStuck(disk.Num, true)
	cancel, result = a.begin(func(ctx context.Context) error {
		err := a.detach(ctx, request)
		if err == nil && a.WaitsForDetach && len(a.model.Pending()) > 0 {
			a.Error("Detach reported success before its operation ended")
		}
		return err
	})
	a.waitFor("the detach to be accepted", func() bool { return len(a.model.Pending()) > 0 })
	return cancel, result
}

func (a *account) wantIdle(disk cloud.Disk, holders ...cloud.Machine) {
	a.Helper()
	got := a.readDisk(disk)
	a.wantHolders(got, holders...)
	if got.Busy {
		a.Errorf("still busy: %+v", got)
	}
}

func (s suite) detaches(t *testing.T) {
	s.run(t, "a detach takes that disk and no other", func(a *account) {
		machine, first := a.stranded()
		disk, last := a.addDisk(machine), a.addDisk(machine)
		if err := a.detach(a.ctx, a.request(machine, disk)); err != nil {
			a.Fatal(err)
		}
		a.wantIdle(disk)
		a.wantIdle(first, machine)
		a.wantIdle(last, machine)
		a.wantWrites(1)
		if op := a.model.Operations()[0]; op.Force || (op.Machine != 0) != a.provider.Traits().DetachNamesMachine {
			a.Errorf("the detach was %+v, with the traits %+v", op, a.provider.Traits())
		}
	})

	s.run(t, "a slow detach shows as busy and is sent once", func(a *account) {
		machine, disk := a.stranded()
		_, result := a.beginStuckDetach(machine, disk)
		got := a.readDisk(disk)
		a.wantHolders(got, machine)
		if !got.Busy {
			a.Errorf("not busy: %+v", got)
		}
		a.model.SetStuck(disk.Num, false)
		if err := result(); err != nil {
			a.Error(err)
		}
		a.wantIdle(disk)
		a.wantWrites(1)
	})

	s.run(t, "a detach that outlasts its context may still take effect", func(a *account) {
		cancel, result := a.beginStuckDetach(a.stranded())
		cancel()
		if err := result(); err != nil || a.WaitsForDetach {
			a.wantError(err)
		}
		a.wantWrites(1)
	})

	s.run(t, "a detach that fails late leaves the disk held and idle", func(a *account) {
		machine, disk := a.stranded()
		a.model.SetBehaviour(cloud.Behaviour{DetachFailsLate: true})
		_, result := a.beginStuckDetach(machine, disk)
		a.model.SetStuck(disk.Num, false)
		if err := result(); a.FailedDetachLingers {
			a.wantError(err)
		} else if err != nil || a.WaitsForDetach {
			a.wantError(err, providers.ErrNotDone)
		}
		a.wantIdle(disk, machine)
		a.wantWrites(1)
	})

	if s.WaitsForDetach {
		s.run(t, "a detach whose operation cannot be polled may still take effect", func(a *account) {
			cancel, result := a.beginStuckDetach(a.stranded())
			defer cancel()
			a.model.SetFault(cloud.Fault{Failure: cloud.HTMLPage})
			// A long poll may already be under way, so a failed call is not waited for.
			timer := time.AfterFunc(2*outageTime, cancel)
			defer timer.Stop()
			a.wantError(result())
			a.wantWrites(1)
		})
	}

	if s.SharedDisks {
		s.run(t, "a shared disk stays on its other holder", func(a *account) {
			dead, alive := a.addMachine(cloud.Stopped), a.addMachine(cloud.Running)
			disk := a.addDisk(alive, dead)
			a.model.Mount(disk.Num, alive.Num)
			request := a.request(dead, disk)
			a.wantHolders(request.Disk, dead, alive)
			if !request.Disk.Shareable {
				a.Errorf("not shareable: %+v", request.Disk)
			}
			if err := a.detach(a.ctx, request); err != nil {
				a.Fatal(err)
			}
			a.wantIdle(disk, alive)
		})
	}

	s.run(t, "force ends a stuck detach only where the traits say so", func(a *account) {
		machine, disk := a.stranded()
		a.model.SetStuck(disk.Num, true)
		a.must(a.model.Detach(disk.Num, machine.Num, false, cloud.Driver))
		request := a.request(machine, disk)
		request.Force = true
		if !a.provider.Traits().CanForce {
			ctx, cancel := context.WithTimeout(a.ctx, outageTime/2)
			defer cancel()
			_ = a.detach(ctx, request)
			a.wantHolders(a.readDisk(disk), machine)
			return
		}
		if err := a.detach(a.ctx, request); err != nil {
			a.Fatal(err)
		}
		a.wantIdle(disk)
	})
}
