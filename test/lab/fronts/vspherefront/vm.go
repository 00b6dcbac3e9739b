package vspherefront

import (
	"errors"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

const (
	powerOff = "VirtualMachine.Interact.PowerOff"
	powerOn  = "VirtualMachine.Interact.PowerOn"
)

// virtualMachine answers the calls that go to a VM itself.
type virtualMachine struct {
	mo.VirtualMachine
	front *Front
	num   int64
}

// noPermission is as from vSphere 8, which has deprecated the field privilegeId.
func noPermission(privilege string, on reference) types.BaseMethodFault {
	return &types.NoPermission{MissingPrivileges: []types.NoPermissionEntityPrivileges{{Entity: on, PrivilegeIds: []string{privilege}}}}
}

func (vm *virtualMachine) PowerOffVMTask(*types.PowerOffVM_Task) soap.HasFault {
	task, fault := vm.power(powerOff, "VirtualMachine.powerOff", vm.front.model.PowerOff)
	if fault != nil {
		return &methods.PowerOffVM_TaskBody{Fault_: simulator.Fault("", fault)}
	}
	return &methods.PowerOffVM_TaskBody{Res: &types.PowerOffVM_TaskResponse{Returnval: task}}
}

func (vm *virtualMachine) PowerOnVMTask(*types.PowerOnVM_Task) soap.HasFault {
	task, fault := vm.power(powerOn, "VirtualMachine.powerOn", vm.front.model.PowerOn)
	if fault != nil {
		return &methods.PowerOnVM_TaskBody{Fault_: simulator.Fault("", fault)}
	}
	return &methods.PowerOnVM_TaskBody{Res: &types.PowerOnVM_TaskResponse{Returnval: task}}
}

func (vm *virtualMachine) power(
	privilege, kind string, start func(int64, cloud.Caller) (cloud.PowerOperation, error),
) (reference, types.BaseMethodFault) {
	switch {
	case vm.front.quirks.Denied[privilege]:
		return reference{}, noPermission(privilege, vm.Self)
	case vm.Runtime.ConnectionState != types.VirtualMachineConnectionStateConnected:
		return reference{}, &types.InvalidState{}
	case len(vm.RecentTask) > 0:
		return reference{}, &types.TaskInProgress{Task: vm.RecentTask[0]}
	}
	if _, err := start(vm.num, cloud.API); errors.Is(err, cloud.ErrWrongPower) {
		return reference{}, &types.InvalidPowerState{ExistingState: vm.Runtime.PowerState}
	} else if err != nil {
		return reference{}, &types.InvalidState{}
	}
	return vm.front.RunningTask(kind), nil
}

// DetachDiskTask does not go through CNS. The driver's role is not enough for it.
func (vm *virtualMachine) DetachDiskTask(request *types.DetachDisk_Task) soap.HasFault {
	if vm.front.quirks.Denied[removeDisk] {
		return &methods.DetachDisk_TaskBody{Fault_: simulator.Fault("", noPermission(removeDisk, vm.Self))}
	}
	op, err := vm.front.model.Detach(diskNum(request.DiskId.Id), vm.num, false, cloud.API)
	if err != nil {
		return &methods.DetachDisk_TaskBody{Fault_: simulator.Fault("", refusal(err))}
	}
	vm.front.task(taskKey(op), detachDisk)
	return &methods.DetachDisk_TaskBody{Res: &types.DetachDisk_TaskResponse{Returnval: vm.front.track(op)}}
}
