package azure_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/azure"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/azurefront"
)

// account has one stopped VM, which holds one disk.
type account struct {
	*testing.T
	model   *cloud.Model
	front   *azurefront.Front
	client  providers.Client
	machine cloud.Machine
	disk    cloud.Disk
}

func onBothKinds(t *testing.T, test func(*account)) {
	t.Parallel()
	t.Run("scale set", func(t *testing.T) { test(newAccount(t, azurefront.Start)) })
	t.Run("single VMs", func(t *testing.T) { test(newAccount(t, azurefront.StartSingle)) })
}

func newAccount(t *testing.T, start func(*cloud.Model) (*azurefront.Front, error)) *account {
	a := &account{T: t}
	a.model, a.front = contract.Serve(t, start)
	a.client = contract.Connect(t, a.front.Provider())
	a.machine = a.model.AddMachine(cloud.Machine{Power: cloud.Stopped})
	a.disk = a.model.AddDisk(cloud.Disk{Holders: []int64{a.machine.Num}})
	return a
}

func (a *account) reconnect(change func(*azure.Config)) {
	config := a.front.Config()
	change(&config)
	a.client = contract.Connect(a.T, azure.New(config))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// intercept answers in the front's place each request for which reply gives a status.
func (a *account) intercept(reply func(*http.Request) (status int, body string)) {
	a.reconnect(func(config *azure.Config) {
		base := config.Transport
		config.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
			if status, body := reply(r); status != 0 {
				return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), Request: r}, nil
			}
			return base.RoundTrip(r)
		})
	})
}

func (a *account) machineID() providers.MachineID {
	id, _ := a.front.Provider().ParseProviderID(a.front.ProviderID(a.machine))
	return id
}

func (a *account) diskID() providers.DiskID {
	id, _ := a.front.Provider().ParseVolumeHandle(a.front.VolumeHandle(a.disk))
	return id
}

func (a *account) query() providers.Query {
	return providers.Query{Machines: []providers.MachineID{a.machineID()}, Disks: []providers.DiskID{a.diskID()}, Operations: true, Power: true}
}

func (a *account) read(query providers.Query) providers.Inventory {
	a.Helper()
	inventory, err := a.client.Read(a.Context(), query)
	if err != nil {
		a.Fatal(err)
	}
	return inventory
}

func (a *account) request() providers.Detach {
	a.Helper()
	got := a.read(a.query())
	return providers.Detach{Machine: got.Machines[a.machineID()], Disk: got.Disks[a.diskID()]}
}

func (a *account) power() providers.Power { return providers.Power{Machine: a.request().Machine} }

func (a *account) count(matches func(cloud.Call) bool) (calls int) {
	for _, call := range a.model.Calls() {
		if matches(call) {
			calls++
		}
	}
	return calls
}

func (a *account) wantUnsent(err, class error) {
	a.Helper()
	if writes := a.count(func(call cloud.Call) bool { return call.Write }); !errors.Is(err, class) || writes > 0 {
		a.Errorf("%d writes and the error %v, want none and %q", writes, err, class)
	}
}
