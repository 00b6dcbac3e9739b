package gcp_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

func TestDetachFindsTheDeviceByItsSource(t *testing.T) {
	for name, disk := range map[string]cloud.Disk{
		"zonal":            {Name: "data", MadeByDriver: true},
		"regional":         {Name: "data", MadeByDriver: true, Regional: true},
		"attached by hand": {Name: "data"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			machine, namesake := p.stranded(cloud.Disk{Name: "data", MadeByDriver: true, Regional: !disk.Regional})
			disk.Holders = namesake.Holders
			disk = p.AddDisk(disk)
			err := p.client.Detach(t.Context(), p.request(machine, p.diskID(disk)))
			if err != nil || len(p.holders(disk)) != 0 || len(p.holders(namesake)) != 1 {
				t.Errorf("Detach = %v, leaving the holders %v, and %v on its namesake", err, p.holders(disk), p.holders(namesake))
			}
		})
	}
}

func TestDetachNeverHitsAMachineRecreatedUnderTheSameName(t *testing.T) {
	for moment, callsBefore := range map[string]int{"before the detach": 0, "between its read and its write": 1} {
		t.Run(moment, func(t *testing.T) {
			p := newProject(t)
			machine, disk := p.stranded(cloud.Disk{MadeByDriver: true})
			request := p.request(machine, p.diskID(disk))
			var successor cloud.Machine
			p.beforeCall = func() {
				if callsBefore--; callsBefore == -1 {
					p.SetPower(machine.Num, cloud.Terminated)
					successor = p.AddMachine(cloud.Machine{Name: machine.Name})
					p.SetHolders(disk.Num, successor.Num)
				}
			}
			if err := p.client.Detach(t.Context(), request); !errors.Is(err, providers.ErrNotDone) {
				t.Errorf("Detach = %v, want ErrNotDone", err)
			}
			if holders := p.holders(disk); !slices.Equal(holders, []int64{successor.Num}) {
				t.Errorf("the holders are %v, want the successor", holders)
			}
			p.beforeCall = func() {}
			now := p.request(successor, p.diskID(disk)).Machine
			if now.ID != request.Machine.ID || now.Incarnation == request.Machine.Incarnation || now.State != providers.Running {
				t.Errorf("the successor reads as %+v, after %+v", now, request.Machine)
			}
		})
	}
}

func TestDetachLeavesAMachineThatHasStartedAgain(t *testing.T) {
	p := newProject(t)
	machine, disk := p.stranded(cloud.Disk{})
	request := p.request(machine, p.diskID(disk))
	p.SetPower(machine.Num, cloud.Starting)
	if err := p.client.Detach(t.Context(), request); !errors.Is(err, providers.ErrNotDone) || len(p.Operations()) > 0 {
		t.Errorf("Detach = %v, with the operations %+v", err, p.Operations())
	}
}

func TestAMissingPermissionIsNamed(t *testing.T) {
	for permission, want := range map[string]string{
		"compute.instances.detachDisk": "compute.instances.detachDisk",
		"iam.serviceAccounts.actAs":    "SERVICE_ACCOUNT_ACCESS_DENIED",
	} {
		p := newProject(t)
		machine, disk := p.stranded(cloud.Disk{})
		p.front.Deny(permission)
		err := p.client.Detach(t.Context(), p.request(machine, p.diskID(disk)))
		if !errors.Is(err, providers.ErrNotDone) || !errors.Is(err, providers.ErrCredentials) || !strings.Contains(err.Error(), want) {
			t.Errorf("without %s, Detach = %v", permission, err)
		}
	}
}

func TestCheckDetachSeesAReadOnlyRole(t *testing.T) {
	p := newProject(t)
	machine, disk := p.stranded(cloud.Disk{})
	p.front.Deny("compute.instances.detachDisk")
	if err := p.client.(providers.DetachChecker).CheckDetach(t.Context(), p.request(machine, p.diskID(disk))); !errors.Is(err, providers.ErrCredentials) {
		t.Errorf("CheckDetach = %v, want ErrCredentials", err)
	}
}

func TestDetachCommandNamesARegionalDisksScope(t *testing.T) {
	got := newProject(t).front.Provider().DetachCommand("projects/UNSPECIFIED/regions/us-east1/disks/data", "projects/shop/zones/us-east1-b/instances/vm-1")
	const want = "gcloud compute instances detach-disk vm-1 --disk=data --zone=us-east1-b --project=shop --disk-scope=regional"
	if strings.Join(got, " ") != want {
		t.Errorf("the command is %q, want %q", got, want)
	}
}
