package contract

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// powerRequest reads a machine, as the engine does before it stops or starts one.
func (a *account) powerRequest(machine cloud.Machine) providers.Power {
	a.Helper()
	id := a.machineID(machine)
	return providers.Power{Machine: a.read(providers.Query{Machines: []providers.MachineID{id}, Power: true}).Machines[id]}
}

func (a *account) wantPower(machine cloud.Machine, want cloud.Power) {
	a.Helper()
	if now, _ := a.model.Machine(machine.Num); now.Power != want {
		a.Errorf("the machine is %s, want %s", now.Power, want)
	}
}

// powerCall is a stop or a start.
type powerCall struct {
	name     string
	from, to cloud.Power
	method   func(providers.PowerController, context.Context, providers.Power) error
}

var (
	powerOff = powerCall{"a stop", cloud.Running, cloud.Stopped, providers.PowerController.PowerOff}
	powerOn  = powerCall{"a start", cloud.Stopped, cloud.Running, providers.PowerController.PowerOn}
)

func (a *account) send(ctx context.Context, call powerCall, request providers.Power) error {
	controller, ok := a.client.(providers.PowerController)
	if !ok {
		return errors.New("the client is no PowerController: set NoPower in the description")
	}
	return a.screen(call.method(controller, ctx, request))
}

func (s suite) power(t *testing.T) {
	if s.NoPower {
		return
	}
	s.powerRequests(t, powerOff)
	s.powerRequests(t, powerOn)

	s.run(t, "a stop that hangs is accepted and never reads as stopped", func(a *account) {
		machine := a.addMachine(cloud.Running)
		a.model.SetStopHangs(machine.Num, true)
		if err := a.send(a.ctx, powerOff, a.powerRequest(machine)); err != nil {
			a.Fatal(err)
		}
		if got := a.powerRequest(machine).Machine; got.State != providers.Unknown || !got.Stopping || !got.Busy {
			a.Errorf("while it stops, it reads as %+v", got)
		}
		a.model.SetStopHangs(machine.Num, false)
		if got := a.powerRequest(machine).Machine; got.State != providers.Stopped || got.Stopping || got.Busy {
			a.Errorf("once it is off, it reads as %+v", got)
		}
		a.wantWrites(1)
	})

	s.run(t, "a restart shows, whoever made it", func(a *account) {
		machine := a.model.AddMachine(cloud.Machine{Created: time.Now().Add(-time.Hour)})
		if got := a.powerRequest(machine).Machine; got.StartedAt.Sub(machine.Started).Abs() > time.Second || got.Busy || got.CannotStop != "" {
			a.Errorf("started at %s, it reads as %+v", machine.Started, got)
		}
		a.model.SetPower(machine.Num, cloud.Stopped)
		a.model.SetPower(machine.Num, cloud.Running)
		machine, _ = a.model.Machine(machine.Num)
		if got := a.powerRequest(machine).Machine; got.StartedAt.Sub(machine.Started).Abs() > time.Second {
			a.Errorf("started again at %s, it reads as %+v", machine.Started, got)
		}
	})

	s.run(t, "a start under way is busy and not stopped", func(a *account) {
		machine := a.addMachine(cloud.Stopped)
		a.model.SetBehaviour(cloud.Behaviour{StartTime: time.Hour})
		if err := a.send(a.ctx, powerOn, a.powerRequest(machine)); err != nil {
			a.Fatal(err)
		}
		if got := a.powerRequest(machine).Machine; got.State != providers.Unknown || got.Stopping || !got.Busy {
			a.Errorf("while it starts, it reads as %+v", got)
		}
	})

	s.run(t, "a stop waits its turn where the machine is locked", func(a *account) {
		machine := a.addMachine(cloud.Running)
		request := a.powerRequest(machine)
		a.model.SetBehaviour(cloud.Behaviour{AttachTime: time.Hour})
		a.must(a.model.Attach(a.addDisk().Num, machine.Num, cloud.Driver))
		err := a.send(a.ctx, powerOff, request)
		if err == nil && !a.provider.Traits().LocksMachine {
			a.wantPower(machine, cloud.Stopped)
			return
		}
		a.wantIs(err, providers.ErrBusy)
		a.wantPower(machine, cloud.Running)
	})

	if s.ChecksPower {
		s.run(t, "checking the right to stop and start changes nothing", func(a *account) {
			checker := a.client.(providers.PowerChecker)
			request := a.powerRequest(a.addMachine(cloud.Running))
			if err := checker.CheckPower(a.ctx, request); err != nil || len(a.model.PowerOperations()) > 0 {
				a.Errorf("CheckPower = %v, with the operations %+v", err, a.model.PowerOperations())
			}
			a.model.SetFault(cloud.Fault{Failure: cloud.Forbidden})
			a.wantIs(a.screen(checker.CheckPower(a.ctx, request)), providers.ErrCredentials)
		})
	}
}

func (s suite) powerRequests(t *testing.T, call powerCall) {
	s.run(t, call.name+" is one request, and touches nothing else", func(a *account) {
		machine, bystander := a.addMachine(call.from), a.addMachine(call.from)
		disk := a.addDisk(machine)
		if err := a.send(a.ctx, call, a.powerRequest(machine)); err != nil {
			a.Fatal(err)
		}
		a.wantPower(machine, call.to)
		a.wantPower(bystander, call.from)
		a.wantIdle(disk, machine)
		a.wantWrites(1)
	})

	for failure, classes := range writeFailures {
		s.run(t, call.name+" that gets "+string(failure)+" is not repeated", func(a *account) {
			machine := a.addMachine(call.from)
			request := a.powerRequest(machine)
			a.model.SetFault(cloud.Fault{Failure: failure, Times: 1, WritesOnly: true})
			a.wantError(a.send(a.ctx, call, request), classes...)
			a.wantWrites(1)
			if failure == cloud.LostReply {
				a.wantPower(machine, call.to)
			} else {
				a.wantPower(machine, call.from)
			}
		})
	}

	s.run(t, call.name+" that gets no reply ends with its context", func(a *account) {
		request := a.powerRequest(a.addMachine(call.from))
		a.model.SetFault(cloud.Fault{Failure: cloud.Hang, WritesOnly: true})
		cancel, result := a.begin(func(ctx context.Context) error { return a.send(ctx, call, request) })
		a.waitFor("the request", a.failed)
		cancel()
		a.wantError(result())
		a.wantWrites(1)
	})

	s.run(t, call.name+" whose proof has expired is not sent", func(a *account) {
		request := a.powerRequest(a.addMachine(call.from))
		request.NotAfter = time.Now().Add(-time.Millisecond)
		a.wantIs(a.send(a.ctx, call, request), providers.ErrExpired)
		a.wantWrites(0)
	})

	s.run(t, call.name+" never reaches a successor", func(a *account) {
		machine := a.addMachine(call.from)
		request := a.powerRequest(machine)
		successor := a.model.Recreate(machine.Num, call.from)
		a.wantError(a.send(a.ctx, call, request), providers.ErrNotDone)
		a.wantPower(successor, call.from)
	})
}
