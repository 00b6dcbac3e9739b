package vsphere

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/providers"
)

// virtualDisk is a disk among a VM's devices.
type virtualDisk struct {
	// id is the path of a disk that is not a First Class Disk.
	id         providers.DiskID
	key        int32
	firstClass bool
	// firstSlot is unit 0 of bus 0, where firmware looks for a system.
	firstSlot   bool
	boot        bool
	multiWriter bool
	datastore   *reference
}

func virtualDisks(vm object) []virtualDisk {
	devices := value[types.ArrayOfVirtualDevice](vm, "config.hardware.device").VirtualDevice
	laterBus := map[int32]bool{}
	for _, device := range devices {
		if controller, ok := device.(types.BaseVirtualController); ok {
			laterBus[controller.GetVirtualController().Key] = controller.GetVirtualController().BusNumber > 0
		}
	}
	var disks []virtualDisk
	for _, device := range devices {
		if d, ok := device.(*types.VirtualDisk); ok {
			disk := newVirtualDisk(d)
			disk.firstSlot = !laterBus[d.ControllerKey] && (d.UnitNumber == nil || *d.UnitNumber == 0)
			disks = append(disks, disk)
		}
	}
	slices.SortFunc(disks, func(a, b virtualDisk) int { return cmp.Compare(a.key, b.key) })
	if i := bootDisk(disks, value[types.VirtualMachineBootOptions](vm, "config.bootOptions")); i >= 0 {
		disks[i].boot = true
	}
	return disks
}

func newVirtualDisk(d *types.VirtualDisk) virtualDisk {
	disk := virtualDisk{key: d.Key, id: providers.DiskID(fmt.Sprintf("[] device %d", d.Key))}
	if file, ok := d.Backing.(types.BaseVirtualDeviceFileBackingInfo); ok {
		backing := file.GetVirtualDeviceFileBackingInfo()
		disk.id, disk.datastore = cmp.Or(pathID(backing.FileName), disk.id), backing.Datastore
	}
	if flat, ok := d.Backing.(*types.VirtualDiskFlatVer2BackingInfo); ok {
		disk.multiWriter = flat.Sharing == string(types.VirtualDiskSharingSharingMultiWriter)
	}
	if d.VDiskId != nil && d.VDiskId.Id != "" {
		disk.id, disk.firstClass = diskID(d.VDiskId.Id), true
	}
	return disk
}

// bootDisk returns an index, or -1. vSphere marks no disk as the boot disk, so
// this follows the boot order, and without one the first slots. A VM that
// boots from SATA or NVMe may have a volume in its first SCSI slot.
func bootDisk(disks []virtualDisk, options types.VirtualMachineBootOptions) int {
	for _, entry := range options.BootOrder {
		if bootable, ok := entry.(*types.VirtualMachineBootOptionsBootableDiskDevice); ok {
			if i := slices.IndexFunc(disks, func(d virtualDisk) bool { return d.key == bootable.DeviceKey }); i >= 0 {
				return i
			}
		}
	}
	if i := slices.IndexFunc(disks, func(d virtualDisk) bool { return d.firstSlot && !d.firstClass }); i >= 0 {
		return i
	}
	return slices.IndexFunc(disks, func(d virtualDisk) bool { return d.firstSlot })
}

func (v *vm) disk(id providers.DiskID) (virtualDisk, bool) {
	if i := slices.IndexFunc(v.disks, func(d virtualDisk) bool { return d.id == id }); i >= 0 {
		return v.disks[i], true
	}
	return virtualDisk{}, false
}
