package aws_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
)

type account struct {
	*cloud.Model
	t      *testing.T
	front  *awsfront.Front
	client providers.Client
}

func newAccount(t *testing.T) account {
	t.Helper()
	model := cloud.New(1000)
	front, err := awsfront.Start(model)
	must(t, err)
	t.Cleanup(front.Close)
	client, err := front.Provider().Connect(t.Context(), func() {})
	must(t, err)
	return account{model, t, front, client}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (a account) machineID(m cloud.Machine) providers.MachineID {
	return providers.MachineID(a.front.NodeID(m))
}

func (a account) diskID(d cloud.Disk) providers.DiskID {
	return providers.DiskID(a.front.VolumeHandle(d))
}

func (a account) read(m cloud.Machine, d cloud.Disk) providers.Detach {
	a.t.Helper()
	inventory, err := a.client.Read(a.t.Context(), providers.Query{
		Machines: []providers.MachineID{a.machineID(m)}, Disks: []providers.DiskID{a.diskID(d)},
	})
	must(a.t, err)
	return providers.Detach{Machine: inventory.Machines[a.machineID(m)], Disk: inventory.Disks[a.diskID(d)]}
}

func (a account) holding(machine cloud.Machine) (cloud.Machine, cloud.Disk) {
	machine = a.AddMachine(machine)
	return machine, a.AddDisk(cloud.Disk{Zone: machine.Zone, Holders: []int64{machine.Num}, MadeByDriver: true})
}

func TestHiddenAutoModeResourcesAreRead(t *testing.T) {
	a := newAccount(t)
	a.front.SetQuirks(awsfront.Quirks{Managed: true})
	got := a.read(a.holding(cloud.Machine{}))
	if got.Machine.State != providers.Running || len(got.Disk.Holders) != 1 {
		t.Errorf("read %+v", got)
	}
}

func TestAttachmentsInEveryStage(t *testing.T) {
	a := newAccount(t)
	a.SetBehaviour(cloud.Behaviour{AttachTime: time.Hour, DetachTime: time.Hour})
	for stage, want := range map[string]struct{ busy, detaching bool }{
		"attached": {}, "attaching": {busy: true}, "detaching": {true, true}, "busy": {true, true},
	} {
		machine, disk := a.holding(cloud.Machine{})
		var err error
		switch stage {
		case "attaching":
			a.SetHolders(disk.Num)
			_, err = a.Attach(disk.Num, machine.Num, cloud.Driver)
		case "busy":
			a.Mount(disk.Num, machine.Num)
			fallthrough
		case "detaching":
			_, err = a.Detach(disk.Num, machine.Num, false, cloud.Driver)
		}
		must(t, err)
		got := a.read(machine, disk).Disk
		holders := []providers.Holder{{Machine: a.machineID(machine), Detaching: want.detaching}}
		if diff := cmp.Diff(holders, got.Holders); diff != "" || got.Busy != want.busy {
			t.Errorf("%s: busy is %t; %s", stage, got.Busy, diff)
		}
	}
}

func TestLargeQueryGoesInBatchesAndFollowsShortPages(t *testing.T) {
	a := newAccount(t)
	a.front.SetQuirks(awsfront.Quirks{PageSize: 150})
	var query providers.Query
	for range 450 {
		machine, disk := a.holding(cloud.Machine{})
		query.Machines, query.Disks = append(query.Machines, a.machineID(machine)), append(query.Disks, a.diskID(disk))
	}
	inventory, err := a.client.Read(t.Context(), query)
	must(t, err)
	for i, id := range query.Machines {
		if !slices.Equal(inventory.Machines[id].Disks, query.Disks[i:i+1]) || inventory.Disks[query.Disks[i]].NotFound {
			t.Fatalf("%s was read as %+v", id, inventory.Machines[id])
		}
	}
	if calls := len(a.Calls()); calls != 10 {
		t.Errorf("%d calls, want five pages of each kind", calls)
	}
}

func TestDisruptedZoneDoesNotHideTheOthers(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	a.front.SetQuirks(awsfront.Quirks{FailingZone: "eu-west-1a"})
	var query providers.Query
	want := map[providers.MachineID]providers.State{"i-0000dead": providers.NotFound}
	for i := range 90 {
		machine, disk := a.holding(cloud.Machine{Zone: "eu-west-1" + string(rune('a'+i%3))})
		query.Machines, query.Disks = append(query.Machines, a.machineID(machine)), append(query.Disks, a.diskID(disk))
		state := providers.Running
		if i < 3 {
			a.SetPower(machine.Num, cloud.Terminated)
			state = providers.Gone
		}
		if i%3 != 0 {
			want[a.machineID(machine)] = state
		}
	}
	query.Machines = append(query.Machines, "i-0000dead")

	inventory, err := a.client.Read(t.Context(), query)
	if err == nil || errors.Is(err, providers.ErrCredentials) {
		t.Errorf("error is %v, want one that may pass", err)
	}
	got := map[providers.MachineID]providers.State{}
	for id, machine := range inventory.Machines {
		got[id] = machine.State
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if calls := len(a.Calls()); calls > 12 {
		t.Errorf("%d calls", calls)
	}
}

func TestFailingRegionCostsFewCalls(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	var query providers.Query
	for range 150 {
		query.Machines = append(query.Machines, a.machineID(a.AddMachine(cloud.Machine{})))
	}
	a.SetFault(cloud.Fault{Failure: cloud.ServerError})
	inventory, err := a.client.Read(t.Context(), query)
	if calls := len(a.Calls()); err == nil || len(inventory.Machines) > 0 || calls > 11 {
		t.Errorf("%d machines in %d calls, error %v", len(inventory.Machines), calls, err)
	}
}

func TestWildcardsNeverReachAFilter(t *testing.T) {
	a := newAccount(t)
	a.holding(cloud.Machine{})
	inventory, err := a.client.Read(t.Context(), providers.Query{
		Machines: []providers.MachineID{"i-*", ""}, Disks: []providers.DiskID{"vol-????????????????*"},
	})
	if err == nil || len(inventory.Machines)+len(inventory.Disks)+len(a.Calls()) > 0 {
		t.Errorf("read %+v in %d calls, error %v", inventory, len(a.Calls()), err)
	}
}

func TestRefusalNamesTheActionBriefly(t *testing.T) {
	a := newAccount(t)
	a.SetFault(cloud.Fault{Failure: cloud.Forbidden})
	_, err := a.client.Read(t.Context(), providers.Query{DriverDisks: true})
	if !errors.Is(err, providers.ErrCredentials) || !strings.Contains(err.Error(), "ec2:DescribeVolumes") || len(err.Error()) > 200 {
		t.Errorf("error is %v", err)
	}
}
