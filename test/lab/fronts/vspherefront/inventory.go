package vspherefront

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/simulator/vpx"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

type reference = types.ManagedObjectReference

// followModel brings the simulator's VMs and tasks up to date. Each Zone is a datacenter.
func (f *Front) followModel() {
	// Tasks first: one that has ended then never comes with the devices from before it.
	tasksOf := f.followOperations()
	disksOf := map[int64][]cloud.Disk{}
	for _, disk := range f.model.Disks() {
		for _, holder := range disk.Holders {
			disksOf[holder] = append(disksOf[holder], disk)
		}
	}
	for _, folder := range f.vmFolders {
		folder.ChildEntity = nil
	}
	for _, machine := range f.model.Machines() {
		known := f.vms[machine.Num]
		if !f.visible(machine) {
			if known != nil {
				f.sim.Map.Remove(f.sim, known.Self)
				delete(f.vms, machine.Num)
			}
			continue
		}
		vm := f.newVM(machine, disksOf[machine.Num])
		vm.RecentTask = append(vm.RecentTask, tasksOf[machine.Num]...)
		if edit := f.quirks.EditVM[machine.Num]; edit != nil {
			edit(vm)
		}
		folder := f.vmFolder(cmp.Or(machine.Zone, "lab"))
		folder.ChildEntity = append(folder.ChildEntity, vm.Self)
		if known != nil {
			known.VirtualMachine = *vm
		} else {
			f.vms[machine.Num] = &virtualMachine{*vm, f, machine.Num}
			f.sim.Map.Put(f.vms[machine.Num])
		}
	}
}

func (f *Front) visible(machine cloud.Machine) bool {
	return machine.Power != cloud.Terminated && !f.quirks.Invisible[machine.Num] && !f.model.WrongAccount()
}

func vmRef(num int64) reference {
	return reference{Type: "VirtualMachine", Value: fmt.Sprintf("vm-%d", num)}
}

func (f *Front) newVM(machine cloud.Machine, disks []cloud.Disk) *mo.VirtualMachine {
	uuid := f.biosUUID(machine.Num)
	vm := &mo.VirtualMachine{
		Config: &types.VirtualMachineConfigInfo{Uuid: uuid, CreateDate: &machine.Created, Hardware: types.VirtualHardware{Device: devices(machine, disks)}},
		Guest:  &types.GuestInfo{},
	}
	vm.Self, vm.Name, vm.Summary.Config.Uuid = vmRef(machine.Num), machine.Name, uuid
	if machine.Power.Alive() {
		vm.Guest.IpAddress, vm.Guest.HostName = machine.Address, machine.Name
		vm.Runtime.BootTime = &machine.Started
	}
	for i, name := range slices.Sorted(maps.Keys(machine.Tags)) {
		key := int32(100 + i)
		vm.AvailableField = append(vm.AvailableField, types.CustomFieldDef{Key: key, Name: name, Type: "string"})
		vm.CustomValue = append(vm.CustomValue, &types.CustomFieldStringValue{
			CustomFieldValue: types.CustomFieldValue{Key: key}, Value: machine.Tags[name],
		})
	}
	f.setState(vm, machine)
	return vm
}

// setState takes a VendorState to be a VM's connection state, "host:" and its
// host's, or else a power state. vCenter then shows the VM as off, which is
// the reading that would mislead.
func (f *Front) setState(vm *mo.VirtualMachine, machine cloud.Machine) {
	power, connection, host := "poweredOff", "connected", "connected"
	switch state := machine.VendorState; {
	case strings.HasPrefix(state, "host:"):
		host = strings.TrimPrefix(state, "host:")
	case slices.Contains(types.VirtualMachineConnectionState("").Strings(), state):
		connection = state
	case state != "":
		power = state
	case machine.Power == cloud.Running:
		power = "poweredOn"
	case machine.Power == cloud.Suspended:
		power = "suspended"
	case machine.Power == cloud.Starting:
		vm.RecentTask = []reference{f.RunningTask("VirtualMachine.powerOn")}
	case machine.Power == cloud.Stopping:
		power, vm.RecentTask = "poweredOn", []reference{f.RunningTask("VirtualMachine.powerOff")}
	}
	if connection == "inaccessible" || connection == "invalid" {
		// vCenter leaves config unset, on which the simulator's search would crash.
		vm.Config = &types.VirtualMachineConfigInfo{}
	}
	vm.Runtime.PowerState = types.VirtualMachinePowerState(power)
	vm.Runtime.ConnectionState = types.VirtualMachineConnectionState(connection)
	vm.Runtime.Host = f.hostThatIs(host)
}

func (f *Front) hostThatIs(state string) *reference {
	ref := reference{Type: "HostSystem", Value: "host-" + state}
	if f.sim.Map.Get(ref) == nil {
		host := &mo.HostSystem{}
		host.Self, host.Name, host.Runtime.ConnectionState = ref, ref.Value, types.HostSystemConnectionState(state)
		if state == "notResponding" {
			host.Runtime.DasHostState = &types.ClusterDasFdmHostState{State: string(types.ClusterDasFdmAvailabilityStateHostDown)}
		}
		license.Lock()
		defer license.Unlock()
		f.sim.Map.Put(host)
	}
	return &ref
}

func (f *Front) vmFolder(datacenter string) *mo.Folder {
	if folder, ok := f.vmFolders[datacenter]; ok {
		return folder
	}
	folder, dc := &mo.Folder{}, &mo.Datacenter{}
	folder.Self, folder.Name = reference{Type: "Folder", Value: "group-v-" + datacenter}, "vm"
	dc.Self, dc.Name, dc.VmFolder = reference{Type: "Datacenter", Value: "datacenter-" + datacenter}, datacenter, folder.Self
	root := f.sim.Map.Get(vpx.RootFolder.Self).(*simulator.Folder)
	root.ChildEntity = append(root.ChildEntity, dc.Self)
	f.sim.Map.PutEntity(root, dc)
	f.sim.Map.PutEntity(dc, folder)
	f.vmFolders[datacenter] = folder
	return folder
}
