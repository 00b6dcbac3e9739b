package gcp_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/gcp"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/gcpfront"
)

func (p *project) power() providers.PowerController { return p.client.(providers.PowerController) }

func (p *project) readPower(machine cloud.Machine) providers.Power {
	p.t.Helper()
	ids := p.machineIDs(machine)
	return providers.Power{Machine: p.read(providers.Query{Machines: ids, Power: true}).Machines[ids[0]]}
}

func TestALocalSSDIsDiscardedOnlyByACallerThatKnowsOfIt(t *testing.T) {
	p := newProject(t)
	machine := p.AddMachine(cloud.Machine{LocalDisks: true, InGroup: true})
	request := p.readPower(machine)
	if !request.Machine.LocalDisks || !request.Machine.InGroup || len(request.Machine.Disks) > 0 {
		t.Fatalf("it reads as %+v", request.Machine)
	}
	unaware := request
	unaware.Machine.LocalDisks = false
	if err := p.power().PowerOff(t.Context(), unaware); !errors.Is(err, providers.ErrNotDone) || len(p.PowerOperations()) > 0 {
		t.Errorf("unaware, PowerOff = %v", err)
	}
	if err := p.power().PowerOff(t.Context(), request); err != nil || p.readPower(machine).Machine.State != providers.Stopped {
		t.Errorf("PowerOff = %v", err)
	}
}

func TestAStopNeverHitsAMachineThatHasStartedSinceTheRead(t *testing.T) {
	for name, c := range map[string]struct {
		callsBefore int
		change      func(*project, int64)
	}{
		"recreated":                          {0, func(p *project, num int64) { p.Recreate(num, cloud.Running) }},
		"recreated between read and request": {1, func(p *project, num int64) { p.Recreate(num, cloud.Running) }},
		"restarted":                          {0, func(p *project, num int64) { p.SetPower(num, cloud.Stopped); p.SetPower(num, cloud.Running) }},
		"starting":                           {0, func(p *project, num int64) { p.SetPower(num, cloud.Starting) }},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			machine := p.AddMachine(cloud.Machine{Created: time.Now().Add(-time.Hour)})
			request := p.readPower(machine)
			p.beforeCall = func() {
				if c.callsBefore--; c.callsBefore == -1 {
					c.change(p, machine.Num)
				}
			}
			if err := p.power().PowerOff(t.Context(), request); !errors.Is(err, providers.ErrNotDone) || len(p.PowerOperations()) > 0 {
				t.Errorf("PowerOff = %v, with the operations %+v", err, p.PowerOperations())
			}
		})
	}
}

func TestAMachineWithATPUIsNotStopped(t *testing.T) {
	p := newProject(t)
	request := p.readPower(p.AddMachine(cloud.Machine{Tags: map[string]string{gcpfront.MachineTypeLabel: "ct5lp-hightpu-4t"}}))
	if err := p.power().PowerOff(t.Context(), request); !strings.Contains(request.Machine.CannotStop, "TPU") || !errors.Is(err, providers.ErrNotDone) {
		t.Errorf("CannotStop is %q, and PowerOff = %v", request.Machine.CannotStop, err)
	}
}

func TestAQueuedStopMakesItsMachineBusyAndNotItsSuccessor(t *testing.T) {
	p := newProject(t)
	p.SetBehaviour(cloud.Behaviour{StopTime: time.Hour})
	machine := p.AddMachine(cloud.Machine{VendorState: "RUNNING"})
	if err := p.power().PowerOff(t.Context(), p.readPower(machine)); err != nil || !p.readPower(machine).Machine.Busy {
		t.Errorf("PowerOff = %v, and the machine reads as %+v", err, p.readPower(machine).Machine)
	}
	if successor := p.readPower(p.Recreate(machine.Num, cloud.Running)).Machine; successor.Busy {
		t.Errorf("the successor reads as %+v", successor)
	}
}

func TestCheckPowerNamesTheMissingPermission(t *testing.T) {
	p := newProject(t)
	request := p.readPower(p.AddMachine(cloud.Machine{}))
	for _, permission := range []string{"compute.instances.stop", "compute.instances.start"} {
		p.front.Deny(permission)
		if err := p.client.(providers.PowerChecker).CheckPower(t.Context(), request); !errors.Is(err, providers.ErrCredentials) || !strings.Contains(err.Error(), permission) {
			t.Errorf("without %s, CheckPower = %v", permission, err)
		}
	}
}

type tokenFunc func() (*oauth2.Token, error)

func (f tokenFunc) Token() (*oauth2.Token, error) { return f() }

func TestAWriteExpiresWhileItsTokenIsFetched(t *testing.T) {
	p := newProject(t)
	machine, disk := p.stranded(cloud.Disk{})
	request := p.request(machine, p.diskID(disk))
	request.NotAfter = time.Now().Add(300 * time.Millisecond)
	config, fetches := p.front.Config(), 0
	config.Tokens = tokenFunc(func() (*oauth2.Token, error) {
		if fetches++; fetches > 1 { // The first serves the read before the write.
			time.Sleep(time.Until(request.NotAfter) + time.Millisecond)
		}
		return p.front.Config().Tokens.Token()
	})
	p.connect(gcp.New(config))
	if err := p.client.Detach(t.Context(), request); !errors.Is(err, providers.ErrExpired) || len(p.Operations()) > 0 {
		t.Errorf("Detach = %v, with the operations %+v", err, p.Operations())
	}
}
