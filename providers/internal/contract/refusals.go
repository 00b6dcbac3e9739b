package contract

import (
	"context"
	"errors"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// writeFailures gives the classes of error for each way in which the request
// itself fails. Only the API's own refusal shows that nothing will happen.
var writeFailures = map[cloud.Failure][]error{
	cloud.Unauthorized: {providers.ErrNotDone, providers.ErrCredentials},
	cloud.Forbidden:    {providers.ErrNotDone, providers.ErrCredentials},
	cloud.RateLimited:  {providers.ErrNotDone},
	cloud.ServerError:  nil,
	cloud.EmptyBody:    nil,
	cloud.HTMLPage:     nil,
	cloud.LostReply:    nil,
}

func (s suite) refusedDetaches(t *testing.T) {
	for failure, classes := range writeFailures {
		s.run(t, "a detach that gets "+string(failure)+" is not repeated", func(a *account) {
			machine, disk := a.stranded()
			request := a.request(machine, disk)
			a.model.SetFault(cloud.Fault{Failure: failure, Times: 1, WritesOnly: true})
			a.wantError(a.detach(a.ctx, request), classes...)
			a.wantWrites(1)
			if failure == cloud.LostReply {
				a.wantIdle(disk)
			} else {
				a.wantIdle(disk, machine)
			}
		})
	}

	s.run(t, "a detach that hangs ends with its context", func(a *account) {
		request := a.request(a.stranded())
		a.model.SetFault(cloud.Fault{Failure: cloud.Hang, WritesOnly: true})
		cancel, result := a.begin(func(ctx context.Context) error { return a.detach(ctx, request) })
		a.waitFor("the request", a.failed)
		cancel()
		a.wantError(result())
		a.wantWrites(1)
	})

	s.run(t, "a disk that has moved stays on its new machine", func(a *account) {
		machine, disk := a.stranded()
		request := a.request(machine, disk)
		successor := a.addMachine(cloud.Running)
		a.model.SetHolders(disk.Num, successor.Num)
		a.model.Mount(disk.Num, successor.Num)
		a.wantError(a.detach(a.ctx, request), providers.ErrNotDone)
		a.wantIdle(disk, successor)
	})

	s.run(t, "a disk that is already free or deleted is not detached", func(a *account) {
		machine, disk := a.stranded()
		request := a.request(machine, disk)
		a.model.SetHolders(disk.Num)
		a.wantError(a.detach(a.ctx, request), providers.ErrNotDone)
		a.model.DeleteDisk(disk.Num)
		a.wantError(a.detach(a.ctx, request), providers.ErrNotDone)
	})

	s.run(t, "a boot disk is never detached", func(a *account) {
		machine := a.addMachine(cloud.Stopped)
		boot := a.addBootDisk(machine)
		request := a.request(machine, boot)
		if request.Disk.NotFound != a.HiddenBootDisks {
			a.Errorf("the boot disk reads as %+v", request.Disk)
		}
		a.wantError(a.detach(a.ctx, request), providers.ErrNotDone)
		a.wantWrites(0)
	})

	s.run(t, "a detach that cannot name the machine is not sent blind", func(a *account) {
		request := a.request(a.stranded())
		a.model.SetFault(cloud.Fault{Failure: cloud.HTMLPage})
		err := a.detach(a.ctx, request)
		if err == nil {
			a.Error("no error")
		}
		if !a.provider.Traits().DetachNamesMachine {
			a.wantError(err, providers.ErrNotDone)
			a.wantWrites(0)
		}
	})

	s.run(t, "checking the right to detach changes nothing", func(a *account) {
		checker, ok := a.client.(providers.DetachChecker)
		if !ok {
			a.Skip("this cloud cannot tell without detaching")
		}
		machine, disk := a.stranded()
		request := a.request(machine, disk)
		if err := checker.CheckDetach(a.ctx, request); err != nil || len(a.model.Operations()) > 0 {
			a.Errorf("CheckDetach = %v, with the operations %+v", err, a.model.Operations())
		}
		a.model.SetFault(cloud.Fault{Failure: cloud.Forbidden})
		if err := a.screen(checker.CheckDetach(a.ctx, request)); !errors.Is(err, providers.ErrCredentials) {
			a.Errorf("CheckDetach = %v, want ErrCredentials", err)
		}
	})
}
