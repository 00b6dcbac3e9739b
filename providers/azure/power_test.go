package azure_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/azure"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/azurefront"
)

// runForADay replaces the account's VM with one that has run since it was made.
func (a *account) runForADay() {
	a.machine = a.model.AddMachine(cloud.Machine{Created: time.Now().Add(-24 * time.Hour)})
	a.disk = a.model.AddDisk(cloud.Disk{Holders: []int64{a.machine.Num}})
}

func (a *account) attachAnother() {
	a.Helper()
	if _, err := a.model.Attach(a.model.AddDisk(cloud.Disk{}).Num, a.machine.Num, cloud.Driver); err != nil {
		a.Fatal(err)
	}
}

func TestAnOperationCountsAsAStartOnlyWhileTheVMMayBeBooting(t *testing.T) {
	onBothKinds(t, func(a *account) {
		a.runForADay()
		a.attachAnother()
		for _, each := range []struct {
			age, azureAhead time.Duration
			counts          bool
		}{{0, 0, true}, {5 * time.Minute, 0, true}, {5 * time.Minute, time.Hour, false}, {11 * time.Minute, 0, false}, {time.Hour, -time.Hour, true}} {
			a.reconnect(func(config *azure.Config) {
				base := config.Transport
				config.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
					response, err := base.RoundTrip(r)
					if err == nil {
						response.Header.Set("Date", time.Now().Add(each.azureAhead).UTC().Format(http.TimeFormat))
					}
					return response, err
				})
			})
			a.model.BackdateOperations(a.machine.Num, time.Now().Add(-each.age))
			want := a.machine.Created
			if each.counts {
				want = a.model.Operations()[0].Started
			}
			if got := a.power().Machine; got.StartedAt.Sub(want).Abs() > time.Millisecond || got.Busy {
				a.Errorf("%+v: it reads as %+v, want a start at %s", each, got, want)
			}
		}
	})
}

func TestNoStopFollowsWhatMayBeAStart(t *testing.T) {
	for name, each := range map[string]struct {
		meanwhile func(*account)
		want      error
		busy      bool
	}{
		"a restart": {want: providers.ErrNotDone, meanwhile: func(a *account) {
			a.model.SetPower(a.machine.Num, cloud.Stopped)
			a.model.SetPower(a.machine.Num, cloud.Running)
		}},
		"an attach": {want: providers.ErrNotDone, meanwhile: (*account).attachAnother},
		"a restart under way": {want: providers.ErrBusy, busy: true, meanwhile: func(a *account) {
			a.model.EditMachine(a.machine.Num, func(m *cloud.Machine) { m.VendorState = "running,updating" })
		}},
		"a detach under way, which hides the date of any restart": {want: providers.ErrBusy, busy: true, meanwhile: func(a *account) {
			a.model.SetBehaviour(cloud.Behaviour{DetachTime: time.Hour})
			if _, err := a.model.Detach(a.disk.Num, a.machine.Num, false, cloud.Driver); err != nil {
				a.Fatal(err)
			}
		}},
		"hibernation is enabled": {want: providers.ErrNotDone, meanwhile: func(a *account) { a.front.SetQuirks(azurefront.Quirks{CanHibernate: true}) }},
	} {
		t.Run(name, func(t *testing.T) {
			onBothKinds(t, func(a *account) {
				a.runForADay()
				request := a.power()
				each.meanwhile(a)
				a.wantUnsent(a.client.(providers.PowerController).PowerOff(a.Context(), request), each.want)
				if got := a.power().Machine; got.Busy != each.busy {
					a.Errorf("it reads as %+v", got)
				}
			})
		})
	}
}

func TestAVMWhoseLastOperationHasNoDateIsNotStopped(t *testing.T) {
	t.Parallel()
	a := newAccount(t, azurefront.Start)
	a.intercept(func(*http.Request) (int, string) {
		return http.StatusOK, `{"id": "` + string(a.machineID()) + `", "properties": {"vmId": "1", "provisioningState": "Succeeded", "storageProfile": {},
			"instanceView": {"statuses": [{"code": "ProvisioningState/succeeded"}, {"code": "PowerState/running"}]}}}`
	})
	machine := a.read(providers.Query{Machines: []providers.MachineID{a.machineID()}, Power: true}).Machines[a.machineID()]
	a.wantUnsent(a.client.(providers.PowerController).PowerOff(t.Context(), providers.Power{Machine: machine}), providers.ErrBusy)
}
