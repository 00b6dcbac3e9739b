package contract

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// outageTime is how long a Read may go on trying while the fault lasts.
const outageTime = 700 * time.Millisecond

func (s suite) readFaults(t *testing.T) {
	for _, failure := range []cloud.Failure{cloud.Unauthorized, cloud.Forbidden} {
		s.run(t, "a read that gets "+string(failure)+" blames the credentials", func(a *account) {
			_, _, query := a.fleet(1)
			a.model.SetFault(cloud.Fault{Failure: failure})
			a.wantError(a.readNothing(a.ctx, query), providers.ErrCredentials)

			var err error
			if a.client, err = a.connect(); err == nil {
				err = a.readNothing(a.ctx, query)
			}
			a.wantError(err, providers.ErrCredentials)
		})
	}

	for _, failure := range []cloud.Failure{cloud.RateLimited, cloud.ServerError, cloud.EmptyBody, cloud.HTMLPage, cloud.LostReply} {
		s.run(t, "a read that gets "+string(failure)+" answers nothing and recovers", func(a *account) {
			_, _, one := a.fleet(1)
			_, _, many := a.fleet(30)
			a.model.SetFault(cloud.Fault{Failure: failure})
			for _, query := range []providers.Query{one, many} {
				ctx, cancel := context.WithTimeout(a.ctx, outageTime)
				a.wantError(a.readNothing(ctx, query))
				cancel()
			}
			a.model.SetFault(cloud.Fault{})
			a.read(many)
		})
	}

	s.run(t, "a read that hangs ends with its context", func(a *account) {
		_, _, query := a.fleet(1)
		a.model.SetFault(cloud.Fault{Failure: cloud.Hang})
		cancel, result := a.begin(func(ctx context.Context) error { return a.readNothing(ctx, query) })
		a.waitFor("a call", a.failed)
		cancel()
		a.wantError(result())
	})

	s.run(t, "a read is not repeated before Retry-After", func(a *account) {
		query := providers.Query{Machines: []providers.MachineID{a.machineID(a.addMachine(cloud.Running))}}
		a.read(query)
		usual := a.calls(func() { a.read(query) })
		before := len(a.model.Calls())
		a.model.SetFault(cloud.Fault{Failure: cloud.RateLimited, Times: 1})
		if got, err := a.tryRead(a.ctx, query); err == nil && got.Machines[query.Machines[0]].State != providers.Running {
			a.Errorf("Read = %+v", got)
		}
		// A read may send several requests of one name at once, so only a surplus is a repeat.
		calls := a.model.Calls()
		refused, allowed := calls[before], 0
		for _, call := range calls[before-usual : before] {
			if call.Name == refused.Name {
				allowed++
			}
		}
		for _, call := range calls[before:] {
			if waited := call.At.Sub(refused.At); call.Name == refused.Name && waited < time.Second {
				if allowed--; allowed < 0 {
					a.Errorf("%s was repeated after %s", call.Name, waited)
				}
			}
		}
	})

	s.run(t, "a read that fails part way says only what is true", func(a *account) {
		machine, disk := a.stranded()
		a.model.SetStuck(disk.Num, true)
		a.must(a.model.Detach(disk.Num, machine.Num, false, cloud.Driver))
		query := everything(a.about(machine, disk))
		for allowed := range a.calls(func() { a.read(query) }) {
			a.model.SetRateLimit(0, allowed)
			a.readTruly(query)
		}
		a.model.SetRateLimit(1e6, 1e6)
		for failing := 1; failing <= 3; failing++ {
			a.model.SetFault(cloud.Fault{Failure: cloud.Forbidden, Times: failing})
			a.readTruly(query)
		}
	})

	s.run(t, "an id that cannot be read spoils no other", func(a *account) {
		query := a.about(a.stranded())
		const nonsense = "not an/id?"
		query.Machines, query.Disks = append(query.Machines, nonsense), append(query.Disks, nonsense)
		got, _ := a.tryRead(a.ctx, query)
		if got.Machines[query.Machines[0]].State != providers.Stopped || len(got.Disks[query.Disks[0]].Holders) != 1 {
			a.Errorf("the good ids read as %+v", got)
		}
		if machine, ok := got.Machines[nonsense]; ok && machine.State != providers.Unknown {
			a.Errorf("a malformed machine id reads as %+v", machine)
		}
		if disk, ok := got.Disks[nonsense]; ok && !disk.NotFound {
			a.Errorf("a malformed disk id reads as %+v", disk)
		}
	})
}

func (a *account) failed() bool {
	return slices.ContainsFunc(a.model.Calls(), func(call cloud.Call) bool { return call.Failure != cloud.NoFailure })
}

func (a *account) readNothing(ctx context.Context, query providers.Query) error {
	a.Helper()
	got, err := a.tryRead(ctx, query)
	if len(got.Machines)+len(got.Disks) > 0 {
		a.Errorf("a failing API gave the answer %+v", got)
	}
	return err
}

// readTruly is for a stopped machine whose one disk is being detached.
func (a *account) readTruly(query providers.Query) {
	a.Helper()
	ctx, cancel := context.WithTimeout(a.ctx, outageTime/2)
	defer cancel()
	got, err := a.tryRead(ctx, query)
	for _, machine := range got.Machines {
		if machine.State != providers.Stopped && machine.State != providers.Unknown || machine.DisksKnown && len(machine.Disks) != 1 {
			a.Errorf("machine reads as %+v, with the error %v", machine, err)
		}
	}
	for _, disk := range got.Disks {
		if !disk.Busy && !disk.BusyUnknown || len(disk.Holders) != 1 {
			a.Errorf("disk reads as %+v, with the error %v", disk, err)
		}
	}
}
