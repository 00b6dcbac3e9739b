package contract

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

func (a *account) wantIs(err, want error) {
	a.Helper()
	if !errors.Is(err, want) {
		a.Errorf("the error is %v, want %q", err, want)
	}
}

// permits covers what can change between the engine's proof and the request.
func (s suite) permits(t *testing.T) {
	s.run(t, "a detach is sent only while its proof lives", func(a *account) {
		machine, disk := a.stranded()
		request := a.request(machine, disk)
		request.NotAfter = time.Now().Add(-time.Millisecond)
		a.wantIs(a.detach(a.ctx, request), providers.ErrExpired)

		// Now it expires while the provider makes its own reads.
		request.NotAfter = time.Now().Add(200 * time.Millisecond)
		a.onCall.Store(new(sync.OnceFunc(func() { time.Sleep(time.Until(request.NotAfter) + time.Millisecond) })))
		a.wantIs(a.detach(a.ctx, request), providers.ErrExpired)
		a.wantWrites(0)

		a.onCall.Store(nil)
		request.NotAfter = time.Now().Add(patience)
		if err := a.detach(a.ctx, request); err != nil {
			a.Fatal(err)
		}
		a.wantIdle(disk)
	})

	for _, power := range []cloud.Power{cloud.Starting, cloud.Running, cloud.Suspended} {
		s.run(t, "no detach is sent to a machine that is now "+string(power), func(a *account) {
			machine, disk := a.stranded()
			request := a.request(machine, disk)
			a.model.SetPower(machine.Num, power)
			a.model.Mount(disk.Num, machine.Num)
			a.wantError(a.detach(a.ctx, request), providers.ErrNotDone)
			a.wantWrites(0)
		})
	}

	s.run(t, "a machine's successor is not taken for it", func(a *account) {
		machine := a.model.AddMachine(cloud.Machine{Power: cloud.Stopped, Created: time.Now().Add(-time.Hour)})
		disk := a.addDisk(machine)
		request := a.request(machine, disk)
		successor := a.model.Recreate(machine.Num, cloud.Stopped)
		a.model.SetHolders(disk.Num, successor.Num)
		switch old, now := request.Machine, a.readMachine(machine); {
		case now.State == a.forgotten(), now.State == providers.Gone:
		case now.Incarnation == old.Incarnation || !now.CreatedAt.After(old.CreatedAt):
			a.Errorf("%+v cannot be told from its successor %+v", old, now)
		}
		a.wantError(a.detach(a.ctx, request), providers.ErrNotDone)
		a.wantWrites(0)
	})

	s.run(t, "disks come off a machine one at a time where it is locked", func(a *account) {
		machine, first := a.stranded()
		second := a.addDisk(machine)
		request := a.request(machine, second)
		a.model.SetStuck(first.Num, true)
		a.must(a.model.Detach(first.Num, machine.Num, false, cloud.Driver))
		if got := a.readMachine(machine); got.State != providers.Stopped {
			a.Errorf("while a disk comes off it, the machine reads as %+v", got)
		}
		locks := a.provider.Traits().LocksMachine
		if locks != a.model.Locked(machine.Num) {
			a.Fatalf("LocksMachine is %t, and the front disagrees", locks)
		}
		if locks {
			a.wantIs(a.detach(a.ctx, request), providers.ErrBusy)
		}
		a.model.SetStuck(first.Num, false)
		if err := a.detach(a.ctx, request); err != nil {
			a.Fatal(err)
		}
		a.wantIdle(second)
	})
}
