package vspherefront

import (
	"fmt"

	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

const controllerKey = 1000

// devices puts the boot disk in the first slot. It is a plain vmdk unless the model has one.
func devices(machine cloud.Machine, disks []cloud.Disk) []types.BaseVirtualDevice {
	controller := &types.ParaVirtualSCSIController{}
	controller.Key = controllerKey
	all := []types.BaseVirtualDevice{controller, virtualDisk(0, fmt.Sprintf("[lab] %[1]s/%[1]s.vmdk", machine.Name))}
	for i, disk := range disks {
		unit := int32(i + 1)
		if disk.BootOf == machine.Num {
			unit = 0
		}
		device := virtualDisk(unit, DiskPath(disk))
		device.VDiskId = &types.ID{Id: volumeID(disk.Num)}
		if disk.Shareable {
			device.Backing.(*types.VirtualDiskFlatVer2BackingInfo).Sharing = string(types.VirtualDiskSharingSharingMultiWriter)
		}
		if unit == 0 {
			all[1] = device
		} else {
			all = append(all, device)
		}
	}
	return all
}

func virtualDisk(unit int32, path string) *types.VirtualDisk {
	backing := &types.VirtualDiskFlatVer2BackingInfo{DiskMode: string(types.VirtualDiskModePersistent)}
	backing.FileName, backing.Datastore = path, &reference{Type: "Datastore", Value: "datastore-1"}
	return &types.VirtualDisk{VirtualDevice: types.VirtualDevice{Key: 2000 + unit, ControllerKey: controllerKey, UnitNumber: &unit, Backing: backing}}
}
