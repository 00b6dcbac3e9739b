package vsphere_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/vmware/govmomi/vim25/mo"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/vspherefront"
)

type quirks = vspherefront.Quirks

// vCenter is one test's front, with a client.
type vCenter struct {
	*vspherefront.Front
	t      *testing.T
	model  *cloud.Model
	client providers.Client
}

func start(t *testing.T) *vCenter {
	model, front := contract.Serve(t, vspherefront.Start)
	return &vCenter{front, t, model, contract.Connect(t, front.Provider())}
}

func (v *vCenter) addVM(power cloud.Power) (cloud.Machine, cloud.Disk) {
	machine := v.model.AddMachine(cloud.Machine{Power: power})
	return machine, v.model.AddDisk(cloud.Disk{MadeByDriver: true, Holders: []int64{machine.Num}})
}

func (v *vCenter) editVM(machine cloud.Machine, edit func(*mo.VirtualMachine)) {
	v.Edit(func(q *quirks) { q.EditVM[machine.Num] = edit })
}

func (v *vCenter) id(machine cloud.Machine) providers.MachineID {
	v.t.Helper()
	id, err := v.Provider().ParseProviderID(v.ProviderID(machine))
	if err != nil {
		v.t.Fatal(err)
	}
	return id
}

func (v *vCenter) diskID(disk cloud.Disk) providers.DiskID {
	return providers.DiskID(v.VolumeHandle(disk))
}

func (v *vCenter) read(query providers.Query) providers.Inventory {
	v.t.Helper()
	inventory, err := v.client.Read(v.t.Context(), query)
	if err != nil {
		v.t.Fatal(err)
	}
	return inventory
}

// machine reads an id alone and among many, which take different calls and must agree.
func (v *vCenter) machine(id providers.MachineID) providers.Machine {
	v.t.Helper()
	alone := v.read(providers.Query{Machines: []providers.MachineID{id}}).Machines[id]
	among := v.read(providers.Query{Machines: slices.Repeat([]providers.MachineID{id}, 10)}).Machines[id]
	if alone.ID != among.ID || alone.State != among.State {
		v.t.Errorf("%s reads as %+v alone, and as %+v among many", id, alone, among)
	}
	return alone
}

func (v *vCenter) wantState(id providers.MachineID, want providers.State) {
	v.t.Helper()
	if got := v.machine(id); got.State != want {
		v.t.Errorf("%s reads as %+v, want %s", id, got, want)
	}
}

func (v *vCenter) disk(disk cloud.Disk) providers.Disk {
	v.t.Helper()
	return v.read(providers.Query{Disks: []providers.DiskID{v.diskID(disk)}, Operations: true}).Disks[v.diskID(disk)]
}

func (v *vCenter) request(machine cloud.Machine, disk cloud.Disk) providers.Detach {
	v.t.Helper()
	return providers.Detach{Machine: v.machine(v.id(machine)), Disk: v.disk(disk)}
}

func (v *vCenter) count(method string) int {
	return len(slices.DeleteFunc(v.model.Calls(), func(call cloud.Call) bool { return call.Name != method }))
}

// readWith makes a new client log in and read.
func readWith(t *testing.T, provider providers.Provider) error {
	client, err := provider.Connect(t.Context(), func() {})
	if err != nil {
		return err
	}
	_, err = client.Read(t.Context(), providers.Query{DriverDisks: true})
	return err
}

func wantError(t *testing.T, err, class error, text string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), text) {
		t.Fatalf("the error is %v, want %q with %q", err, class, text)
	}
}
