package aws_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/aws"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
)

func (a account) power() providers.PowerController { return a.client.(providers.PowerController) }

func (a account) readPower(m cloud.Machine) providers.Power {
	a.t.Helper()
	inventory, err := a.client.Read(a.t.Context(), providers.Query{Machines: []providers.MachineID{a.machineID(m)}, Power: true})
	must(a.t, err)
	return providers.Power{Machine: inventory.Machines[a.machineID(m)]}
}

func (a account) wantNoWrite() {
	a.t.Helper()
	for _, call := range a.Calls() {
		if call.Write {
			a.t.Errorf("sent %s", call.Name)
		}
	}
}

func TestAFenceEndsInAnInstanceThatReadsAsStopped(t *testing.T) {
	for name, c := range map[string]struct {
		machine cloud.Machine
		quirks  awsfront.Quirks
	}{
		"on demand":                  {},
		"hanging in its shutdown":    {machine: cloud.Machine{Power: cloud.Stopping}},
		"configured for hibernation": {quirks: awsfront.Quirks{Hibernation: true}},
		"persistent Spot":            {cloud.Machine{Spot: true}, awsfront.Quirks{SpotInterruption: "stop"}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			a.front.SetQuirks(c.quirks)
			machine := a.AddMachine(c.machine)
			must(t, a.power().PowerOff(t.Context(), a.readPower(machine)))
			off := a.readPower(machine)
			if off.Machine.State != providers.Stopped {
				t.Fatalf("after the stop: %+v", off.Machine)
			}
			must(t, a.power().PowerOn(t.Context(), off))
			if on := a.readPower(machine).Machine; on.State != providers.Running {
				t.Errorf("after the start: %+v", on)
			}
		})
	}
}

func TestWhatCannotBeStoppedSaysWhy(t *testing.T) {
	for why, c := range map[string]struct {
		machine cloud.Machine
		quirks  awsfront.Quirks
	}{
		"not persistent":  {machine: cloud.Machine{Spot: true}},
		"fleet":           {cloud.Machine{Spot: true, Tags: map[string]string{"aws:ec2:fleet-id": "fleet-1"}}, awsfront.Quirks{SpotInterruption: "stop"}},
		"stop protection": {machine: cloud.Machine{StopProtected: true}},
		"Auto Mode":       {quirks: awsfront.Quirks{Managed: true}},
		"hibernated":      {machine: cloud.Machine{Power: cloud.Suspended}},
	} {
		t.Run(why, func(t *testing.T) {
			a := newAccount(t)
			a.front.SetQuirks(c.quirks)
			machine := a.AddMachine(c.machine)
			request := a.readPower(machine)
			err := a.power().PowerOff(t.Context(), request)
			if now, _ := a.Machine(machine.Num); !strings.Contains(request.Machine.CannotStop, why) || !errors.Is(err, providers.ErrNotDone) || now.Power != machine.Power {
				t.Errorf("CannotStop is %q, PowerOff = %v, and the instance is %s", request.Machine.CannotStop, err, now.Power)
			}
		})
	}
}

func TestPowerIsLeftAloneWhenTheInstanceHasChanged(t *testing.T) {
	a := newAccount(t)
	machine := a.AddMachine(cloud.Machine{Started: time.Now().Add(-time.Hour)})
	request := a.readPower(machine)
	a.SetPower(machine.Num, cloud.Stopped)
	a.SetPower(machine.Num, cloud.Running)
	if err := a.power().PowerOff(t.Context(), request); !errors.Is(err, providers.ErrNotDone) {
		t.Errorf("PowerOff of a restarted instance = %v", err)
	}
	a.SetPower(machine.Num, cloud.Suspended)
	if err := a.power().PowerOn(t.Context(), request); !errors.Is(err, providers.ErrNotDone) {
		t.Errorf("PowerOn of a hibernated instance = %v", err)
	}
	a.wantNoWrite()
}

func TestAnInstanceStoreIsNeverOverlooked(t *testing.T) {
	a := newAccount(t)
	plain, machine := a.AddMachine(cloud.Machine{}), a.AddMachine(cloud.Machine{LocalDisks: true, InGroup: true})
	if got, other := a.readPower(machine).Machine, a.readPower(plain).Machine; !got.LocalDisks || !got.InGroup || other.LocalDisks || other.InGroup {
		t.Errorf("they read as %+v and %+v", got, other)
	}
	a.front.SetQuirks(awsfront.Quirks{Denied: []string{"DescribeInstanceTypes"}})
	got, err := a.client.Read(t.Context(), providers.Query{Machines: []providers.MachineID{a.machineID(machine)}, Power: true})
	if len(got.Machines) > 0 || !errors.Is(err, providers.ErrCredentials) {
		t.Errorf("without the right to read types: %+v, %v", got, err)
	}
}

func TestCheckPowerNamesEachRightThatFencingNeeds(t *testing.T) {
	a := newAccount(t)
	machine := a.AddMachine(cloud.Machine{})
	a.front.SetQuirks(awsfront.Quirks{Denied: []string{"DescribeInstanceAttribute"}})
	request, checker := a.readPower(machine), a.client.(providers.PowerChecker)
	must(t, checker.CheckPower(t.Context(), request))
	for _, action := range []string{"StopInstances", "StartInstances", "DescribeInstanceTypes"} {
		a.front.SetQuirks(awsfront.Quirks{Denied: []string{action}})
		if err := checker.CheckPower(t.Context(), request); !errors.Is(err, providers.ErrCredentials) || !strings.Contains(err.Error(), "ec2:"+action) {
			t.Errorf("without %s: %v", action, err)
		}
	}
	a.wantNoWrite()
}

func TestAWriteExpiresWhileCredentialsAreRenewed(t *testing.T) {
	a := newAccount(t)
	request := a.read(a.holding(cloud.Machine{Power: cloud.Stopped}))
	request.NotAfter = time.Now().Add(300 * time.Millisecond)
	renewals := 0
	client, err := aws.New(aws.Config{
		Region: awsfront.Region, Endpoint: a.front.URL(),
		Credentials: sdk.CredentialsProviderFunc(func(context.Context) (sdk.Credentials, error) {
			if renewals++; renewals > 1 { // The first serves the read before the write.
				time.Sleep(time.Until(request.NotAfter) + time.Millisecond)
			}
			return sdk.Credentials{AccessKeyID: awsfront.AccessKeyID, SecretAccessKey: awsfront.SecretAccessKey}, nil
		}),
	}).Connect(t.Context(), func() {})
	must(t, err)
	if err := client.Detach(t.Context(), request); !errors.Is(err, providers.ErrExpired) {
		t.Errorf("Detach = %v", err)
	}
	a.wantNoWrite()
}
