package aws_test

import (
	"errors"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
)

func TestDetachIsRefusedBeforeItIsSent(t *testing.T) {
	for name, spoil := range map[string]func(account, cloud.Machine, *providers.Detach){
		"no instance id": func(_ account, _ cloud.Machine, r *providers.Detach) { r.Machine.ID = "" },
		"started since the read": func(a account, m cloud.Machine, _ *providers.Detach) {
			a.SetPower(m.Num, cloud.Starting)
		},
		"hibernated": func(a account, m cloud.Machine, _ *providers.Detach) { a.SetPower(m.Num, cloud.Suspended) },
		"not found":  func(a account, _ cloud.Machine, _ *providers.Detach) { a.SetWrongAccount(true) },
		"root volume that the request does not mark": func(a account, m cloud.Machine, r *providers.Detach) {
			a.front.SetQuirks(awsfront.Quirks{RootDevice: "/dev/sdz"})
			root := a.AddDisk(cloud.Disk{BootOf: m.Num, Holders: []int64{m.Num}})
			if holders := a.read(m, root).Disk.Holders; !holders[0].Boot {
				a.t.Errorf("holders of the root volume: %+v", holders)
			}
			r.Disk = providers.Disk{ID: a.diskID(root)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			machine, disk := a.holding(cloud.Machine{Power: cloud.Stopped})
			request := a.read(machine, disk)
			spoil(a, machine, &request)
			if err := a.client.Detach(t.Context(), request); !errors.Is(err, providers.ErrNotDone) {
				t.Errorf("error is %v", err)
			}
			for _, call := range a.Calls() {
				if call.Write {
					t.Errorf("sent %s", call.Name)
				}
			}
		})
	}
}

func TestForceEndsAStuckDetach(t *testing.T) {
	a := newAccount(t)
	machine, disk := a.holding(cloud.Machine{Power: cloud.Stopped})
	a.SetStuck(disk.Num, true)
	must(t, a.client.Detach(t.Context(), a.read(machine, disk)))
	request := a.read(machine, disk)
	if holders := request.Disk.Holders; len(holders) != 1 || !holders[0].Detaching {
		t.Fatalf("after a plain detach: %+v", request.Disk)
	}
	request.Force = true
	must(t, a.client.Detach(t.Context(), request))
	if after := a.read(machine, disk).Disk; len(after.Holders) > 0 || after.Busy {
		t.Errorf("after a forced detach: %+v", after)
	}
}

func TestCheckDetachTakesNothing(t *testing.T) {
	a := newAccount(t)
	request := a.read(a.holding(cloud.Machine{}))
	checker := a.client.(providers.DetachChecker)
	must(t, checker.CheckDetach(t.Context(), request))

	a.SetFault(cloud.Fault{Failure: cloud.Forbidden})
	if err := checker.CheckDetach(t.Context(), request); !errors.Is(err, providers.ErrCredentials) {
		t.Errorf("without the right: %v", err)
	}
	a.SetFault(cloud.Fault{Failure: cloud.EmptyBody})
	if checker.CheckDetach(t.Context(), request) == nil {
		t.Error("an empty reply was read as permission")
	}
	if operations := a.Operations(); len(operations) > 0 {
		t.Errorf("operations: %+v", operations)
	}
}
