package vsphere_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

func TestAVMIsFoundUnderEitherSpellingOfItsUUID(t *testing.T) {
	for _, stored := range []string{biosUUID, swappedUUID} {
		v := start(t)
		machine, disk := v.addVM(cloud.Running)
		v.Edit(func(q *quirks) { q.UUID[machine.Num] = stored })
		v.wantState(biosUUID, providers.Running)
		if got := v.disk(disk).Holders; len(got) != 1 || got[0].Machine != biosUUID {
			t.Errorf("with the uuid %s, the holders are %+v", stored, got)
		}
	}
}

func TestASharedUUIDIsUnknown(t *testing.T) {
	for _, clonesUUID := range []string{biosUUID, swappedUUID} {
		v := start(t)
		original, disk := v.addVM(cloud.Stopped)
		v.Edit(func(q *quirks) { q.UUID[original.Num] = biosUUID })
		request := v.request(original, disk)

		clone := v.model.AddMachine(cloud.Machine{Zone: "recovery-site"})
		v.Edit(func(q *quirks) { q.UUID[clone.Num] = clonesUUID })
		v.wantState(biosUUID, providers.Unknown)
		v.wantState(providers.MachineNamed(original.Name), providers.Unknown)
		wantError(t, v.client.Detach(t.Context(), request), providers.ErrNotDone, "2 VMs share")
	}
}

func TestNamesResolveInEveryDatacenterIfUnique(t *testing.T) {
	v := start(t)
	add := func(name, datacenter string) cloud.Machine {
		return v.model.AddMachine(cloud.Machine{Name: name, Zone: datacenter})
	}
	east, west, renamed := add("node-a", "east"), add("Node-B", "west"), add("renamed", "west")
	v.editVM(renamed, func(vm *mo.VirtualMachine) { vm.Guest.HostName = "node-c.example.com" })
	add("twin", "east")
	add("twin", "west")

	for name, machine := range map[string]cloud.Machine{"node-a": east, "node-b": west, "node-c": renamed, "node-c.example.com": renamed} {
		if got := v.machine(providers.MachineNamed(name)); got.ID != v.id(machine) || got.State != providers.Running {
			t.Errorf("%s reads as %+v, want the running VM %s", name, got, v.id(machine))
		}
		v.wantState(v.id(machine), providers.Running)
	}
	v.wantState(providers.MachineNamed("twin"), providers.Unknown)
	v.wantState(providers.MachineNamed("node"), providers.NotFound)
}

// The node id is a name, and the VM was replaced.
func TestADeletedVMKnownByNameLeavesItsDiskFree(t *testing.T) {
	v := start(t)
	machine, disk := v.addVM(cloud.Running)
	v.Edit(func(q *quirks) { q.NodeIDsAreNames = true })
	id, err := v.Provider().ParseNodeID(v.NodeID(machine))
	if err != nil {
		t.Fatal(err)
	}
	v.model.SetPower(machine.Num, cloud.Terminated)
	if got := v.machine(id); got.State != providers.NotFound || got.ID != providers.MachineNamed(machine.Name) {
		t.Errorf("the VM reads as %+v", got)
	}
	if got := v.disk(disk); got.NotFound || got.Busy || len(got.Holders) > 0 {
		t.Errorf("the disk reads as %+v", got)
	}
}

func TestAStoppedVMIsUnknownWhileATaskMayStartIt(t *testing.T) {
	for task, want := range map[string]providers.State{
		"VirtualMachine.powerOn":            providers.Unknown,
		"Drm.ExecuteVmPowerOnLRO":           providers.Unknown,
		"vm.Snapshot.revert":                providers.Unknown,
		"com.vmware.cns.tasks.detachvolume": providers.Stopped,
	} {
		v := start(t)
		machine, _ := v.addVM(cloud.Stopped)
		v.editVM(machine, func(vm *mo.VirtualMachine) { vm.RecentTask = append(vm.RecentTask, v.RunningTask(task)) })
		v.wantState(v.id(machine), want)
	}
}

func TestAStoppedVMIsUnknownIfItsHostCannotBeRead(t *testing.T) {
	for _, host := range []*types.ManagedObjectReference{nil, {Type: "HostSystem", Value: "hidden"}} {
		v := start(t)
		machine, _ := v.addVM(cloud.Stopped)
		v.editVM(machine, func(vm *mo.VirtualMachine) { vm.Runtime.Host = host })
		if got := v.machine(v.id(machine)); got.State != providers.Unknown || got.DisksKnown {
			t.Errorf("with the host %v, the VM reads as %+v", host, got)
		}
	}
}

func TestAVMCarriesItsAddressAndCustomAttributes(t *testing.T) {
	v := start(t)
	machine := v.model.AddMachine(cloud.Machine{Tags: map[string]string{"cluster": "prod", "owner": "db"}})
	if got := v.machine(v.id(machine)); !maps.Equal(got.Tags, machine.Tags) || !slices.Equal(got.Addresses, []string{machine.Address}) {
		t.Errorf("the VM reads as %+v", got)
	}
}

func TestTheListOfVMsIsReadPastItsFirstPage(t *testing.T) {
	v := start(t)
	var query providers.Query
	for i := range 1100 {
		if machine := v.model.AddMachine(cloud.Machine{}); i%10 == 9 {
			query.Machines = append(query.Machines, v.id(machine))
		}
	}
	for id, got := range v.read(query).Machines {
		if got.State != providers.Running {
			t.Fatalf("%s reads as %+v", id, got)
		}
	}
	if v.count("ContinueRetrievePropertiesEx") == 0 {
		t.Error("the list had one page")
	}
}
