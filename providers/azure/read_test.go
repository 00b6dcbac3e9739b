package azure_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/azure"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/azurefront"
)

// pastTheBudget is more reads than go to a VM by its id.
const pastTheBudget = 14

func TestAVMThatMayHaveHibernatedIsNeverStopped(t *testing.T) {
	onBothKinds(t, func(a *account) {
		request := a.request()
		// From inside the guest, which Azure shows as a plain stop.
		a.front.SetQuirks(azurefront.Quirks{CanHibernate: true})
		if got := a.request().Machine; got.State != providers.Unknown || got.CannotStop == "" {
			a.Errorf("a stopped VM that can hibernate reads as %+v", got)
		}
		a.wantUnsent(a.client.Detach(a.Context(), request), providers.ErrNotDone)

		a.model.EditMachine(a.machine.Num, func(m *cloud.Machine) { m.VendorState = "deallocated" })
		if got := a.request().Machine; got.State != providers.Stopped {
			a.Errorf("deallocated and not hibernated, it reads as %+v", got)
		}

		a.model.EditMachine(a.machine.Num, func(m *cloud.Machine) { m.VendorState = "deallocated,succeeded,Hibernated" })
		for range pastTheBudget {
			if got := a.request().Machine; got.State != providers.Unknown {
				a.Fatalf("hibernated, it reads as %+v", got)
			}
		}
		a.wantUnsent(a.client.Detach(a.Context(), request), providers.ErrNotDone)
	})
}

func TestPollingLeavesTheDriverItsReadsAndStaysFresh(t *testing.T) {
	onBothKinds(t, func(a *account) {
		start := time.Now()
		for i := range 40 {
			power, want := cloud.Stopped, providers.Stopped
			if i%2 == 0 {
				power, want = cloud.Running, providers.Running
			}
			a.model.SetPower(a.machine.Num, power)
			if got := a.request().Machine; got.State != want {
				a.Fatalf("read %d gives %+v, want %s", i, got, want)
			}
		}
		if err := a.client.Detach(a.Context(), a.request()); err != nil {
			a.Error(err)
		}
		reads := a.count(func(call cloud.Call) bool { return call.Name == azurefront.GetVM })
		if allowed := 12 * (1 + int(time.Since(start).Minutes())); reads > allowed {
			a.Errorf("%d reads of one VM, want at most %d", reads, allowed)
		}
	})
}

func TestAVMWhoseReadsOthersHaveSpentIsReadFromLists(t *testing.T) {
	onBothKinds(t, func(a *account) {
		a.front.SpendReads(a.machine, 36)
		if got := a.request().Machine; got.State != providers.Stopped {
			a.Errorf("it reads as %+v", got)
		}
	})
}

func TestARoleWithoutTheSubscriptionsListStillReadsAFleet(t *testing.T) {
	onBothKinds(t, func(a *account) {
		a.front.SetQuirks(azurefront.Quirks{NoStatusList: true})
		var query providers.Query
		for range 30 {
			a.machine = a.model.AddMachine(cloud.Machine{})
			query.Machines = append(query.Machines, a.machineID())
		}
		for id, got := range a.read(query).Machines {
			if got.State != providers.Running {
				a.Errorf("%s reads as %+v", id, got)
			}
		}
	})
}

func TestWhatAListHidesIsNotTakenForDeleted(t *testing.T) {
	onBothKinds(t, func(a *account) {
		a.front.SetQuirks(azurefront.Quirks{Hidden: []string{a.machine.Name, a.disk.Name}})
		hidden, query := a.query(), a.query()
		for range 30 {
			a.machine, a.disk = a.model.AddMachine(cloud.Machine{}), a.model.AddDisk(cloud.Disk{})
			query.Machines, query.Disks = append(query.Machines, a.machineID()), append(query.Disks, a.diskID())
		}
		for range pastTheBudget {
			got, _ := a.client.Read(a.Context(), query)
			if got.Machines[hidden.Machines[0]].State == providers.NotFound || got.Disks[hidden.Disks[0]].NotFound || len(got.Machines) < 30 {
				a.Fatalf("%d machines are read, and the hidden ones as %+v and %+v", len(got.Machines), got.Machines[hidden.Machines[0]], got.Disks[hidden.Disks[0]])
			}
		}
	})
}

func TestRepliesThatProveNothing(t *testing.T) {
	onBothKinds(t, func(a *account) {
		for body, status := range map[string]int{
			`{}`: 200, `null`: 200, `{"value": [{}]}`: 200, `{"error": {}}`: 404,
			`{"id": "` + spelled + `disks/other", "properties": {"diskState": "Unattached"}}`: 200,
			`{"error": {"code": "ResourceGroupNotFound"}}`:                                    404,
			`{"error": {"code": "SubscriptionNotFound"}}`:                                     404,
			`{"error": {"code": "ResourceNotFound"}}`:                                         400,
		} {
			a.intercept(func(*http.Request) (int, string) { return status, body })
			query := a.query()
			query.Machines, query.DriverDisks = append(query.Machines, providers.MachineNamed(a.machine.Name)), true
			for range pastTheBudget {
				got, err := a.client.Read(a.Context(), query)
				for _, machine := range got.Machines {
					if machine.State != providers.Unknown {
						a.Fatalf("%s reads as %+v", body, machine)
					}
				}
				if err == nil || len(got.Disks) > 0 {
					a.Fatalf("%s reads as %+v, with the error %v", body, got.Disks, err)
				}
			}
		}
	})
}

func TestADiskInUseByNobodyKnownIsNotFree(t *testing.T) {
	a := newAccount(t, azurefront.Start)
	for _, rest := range []string{
		`"properties": {}`, `"properties": {"diskState": "Reserved"}`, `"properties": {"diskState": "OfTheFuture"}`,
		`"properties": {"diskState": "Unattached"}, "managedBy": "` + spelled + `somethingNew/a"`,
	} {
		a.intercept(func(*http.Request) (int, string) { return 200, `{"id": "` + string(a.diskID()) + `", ` + rest + `}` })
		if got := a.read(providers.Query{Disks: []providers.DiskID{a.diskID()}}).Disks[a.diskID()]; len(got.Holders) != 1 || got.Holders[0].Machine != "" {
			t.Errorf("%s reads as %+v, want an unknown holder", rest, got)
		}
	}
}

func TestAHolderThatMayNotBeReadLeavesBusyUnknown(t *testing.T) {
	onBothKinds(t, func(a *account) {
		a.front.SetQuirks(azurefront.Quirks{Hidden: []string{a.machine.Name}})
		if got := a.read(providers.Query{Disks: []providers.DiskID{a.diskID()}, Operations: true}).Disks[a.diskID()]; !got.BusyUnknown || len(got.Holders) != 1 {
			a.Errorf("the disk reads as %+v", got)
		}
	})
}

func TestANodeIDIsOnlyAName(t *testing.T) {
	onBothKinds(t, func(a *account) {
		name, nobody := providers.MachineNamed(a.machine.Name), providers.MachineNamed("nobody")
		byName := providers.Query{Machines: []providers.MachineID{name, nobody}}
		got := a.read(byName).Machines
		if got[name].ID != a.machineID() || got[name].State != providers.Stopped || got[nobody].State != providers.NotFound || got[nobody].Scope != a.request().Disk.Scope {
			a.Errorf("in the configured group: %+v", got)
		}

		a.reconnect(func(config *azure.Config) { config.ResourceGroup = "" })
		if got := a.read(byName).Machines[name]; got.State != providers.Unknown || !strings.Contains(got.Status, "AZURE_RESOURCE_GROUP") {
			a.Errorf("with no group to look in: %+v", got)
		}
		if got := a.read(providers.Query{Machines: byName.Machines, Disks: []providers.DiskID{a.diskID()}}).Machines; got[name].ID != a.machineID() || got[nobody].State != providers.Unknown {
			a.Errorf("through its disk: %+v", got)
		}

		a.reconnect(func(config *azure.Config) { config.ResourceGroup = "mistyped" })
		if got, err := a.client.Read(a.Context(), byName); err == nil || len(got.Machines) > 0 {
			a.Errorf("in a group that does not exist: %+v, %v", got, err)
		}
	})
}

func TestTwoVMsOfOneComputerNameAreUnknown(t *testing.T) {
	t.Parallel()
	a := newAccount(t, azurefront.Start)
	a.model.AddMachine(cloud.Machine{Name: strings.ToUpper(a.machine.Name)})
	name := providers.MachineNamed(a.machine.Name)
	if got := a.read(providers.Query{Machines: []providers.MachineID{name}}).Machines[name]; got.State != providers.Unknown {
		t.Errorf("the name reads as %+v", got)
	}
}

func TestALinkNeverLeadsAwayFromTheEndpoint(t *testing.T) {
	t.Parallel()
	a := newAccount(t, azurefront.Start)
	a.intercept(func(r *http.Request) (int, string) {
		switch {
		case r.URL.Hostname() != "127.0.0.1":
			t.Errorf("the token went to %s", r.URL.Host)
			return 400, ""
		case r.URL.Path == "/next":
			return 403, `{"error": {"code": "AuthorizationFailed"}}`
		}
		return 200, `{"value": [], "nextLink": "https://elsewhere.invalid/next"}`
	})
	if _, err := a.client.Read(t.Context(), providers.Query{DriverDisks: true}); !errors.Is(err, providers.ErrCredentials) {
		t.Errorf("the second page gave %v", err)
	}
}
