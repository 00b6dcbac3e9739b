package vspherefront

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vmware/govmomi/cns"
	"github.com/vmware/govmomi/cns/methods"
	cnstypes "github.com/vmware/govmomi/cns/types"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

const (
	removeDisk     = "VirtualMachine.Config.RemoveDisk"
	removeDevice   = "VirtualMachine.Config.AddRemoveDevice"
	fileManagement = "Datastore.FileManagement"

	// CNSPage is the most volumes that one query returns, whatever its limit.
	CNSPage = 500
)

type volumeManager struct {
	types.ManagedObjectReference
	front *Front
}

func (f *Front) cnsRegistry() *simulator.Registry {
	registry := simulator.NewRegistry()
	registry.Namespace, registry.Path, registry.Cookie = cns.Namespace, cns.Path, f.unlessExpired(simulator.HTTPCookie)
	registry.Put(&volumeManager{cns.CnsVolumeManagerInstance, f})
	return registry
}

func (f *Front) matching(filter *cnstypes.CnsQueryFilter) []cnstypes.CnsVolume {
	return slices.DeleteFunc(f.volumes(filter.VolumeIds), func(v cnstypes.CnsVolume) bool {
		return len(filter.ContainerClusterIds) > 0 && !slices.Contains(filter.ContainerClusterIds, v.Metadata.ContainerCluster.ClusterId)
	})
}

// CnsQueryAllVolume has no pages, and gives only the ids and what was selected.
func (m *volumeManager) CnsQueryAllVolume(request *cnstypes.CnsQueryAllVolume) soap.HasFault {
	volumes := m.front.matching(&request.Filter)
	for i, volume := range volumes {
		volumes[i] = cnstypes.CnsVolume{VolumeId: volume.VolumeId}
		if slices.Contains(request.Selection.Names, string(cnstypes.QuerySelectionNameTypeVolumeType)) {
			volumes[i].VolumeType = volume.VolumeType
		}
	}
	return &methods.CnsQueryAllVolumeBody{Res: &cnstypes.CnsQueryAllVolumeResponse{Returnval: cnstypes.CnsQueryResult{Volumes: volumes}}}
}

func (m *volumeManager) CnsQueryVolume(request *cnstypes.CnsQueryVolume) soap.HasFault {
	filter := request.Filter.GetCnsQueryFilter()
	volumes := m.front.matching(filter)
	cursor := cmp.Or(filter.Cursor, &cnstypes.CnsCursor{Limit: 100})
	total := int64(len(volumes))
	start := min(cursor.Offset, total)
	end := min(start+min(cursor.Limit, CNSPage), total)
	return &methods.CnsQueryVolumeBody{Res: &cnstypes.CnsQueryVolumeResponse{Returnval: cnstypes.CnsQueryResult{
		Volumes: volumes[start:end], Cursor: cnstypes.CnsCursor{Offset: end, Limit: cursor.Limit, TotalRecords: total},
	}}}
}

// volumes lists all of them if no ids are given.
func (f *Front) volumes(ids []cnstypes.CnsVolumeId) []cnstypes.CnsVolume {
	if f.model.WrongAccount() {
		return nil
	}
	var (
		disks   []cloud.Disk
		volumes []cnstypes.CnsVolume
	)
	for _, id := range ids {
		if disk, ok := f.disk(id.Id); ok {
			disks = append(disks, disk)
		}
	}
	if len(ids) == 0 {
		disks = f.model.Disks()
		for i := range f.quirks.FileVolumes {
			volumes = append(volumes, cnstypes.CnsVolume{
				VolumeId:   cnstypes.CnsVolumeId{Id: "file:" + volumeID(int64(i))},
				Name:       fmt.Sprintf("share-%d", i),
				VolumeType: string(cnstypes.CnsVolumeTypeFile),
				Metadata:   madeFor(ClusterID),
			})
		}
	}
	for _, disk := range disks {
		if f.quirks.Unregistered[disk.Num] {
			continue
		}
		volume := cnstypes.CnsVolume{
			VolumeId: cnstypes.CnsVolumeId{Id: volumeID(disk.Num)}, Name: disk.Name, VolumeType: string(cnstypes.CnsVolumeTypeBlock),
		}
		if disk.MadeByDriver {
			volume.Metadata = madeFor(cmp.Or(f.quirks.ClusterID[disk.Num], ClusterID))
		}
		volumes = append(volumes, volume)
	}
	return volumes
}

func madeFor(clusterID string) cnstypes.CnsVolumeMetadata {
	return cnstypes.CnsVolumeMetadata{ContainerCluster: cnstypes.CnsContainerCluster{
		ClusterType: string(cnstypes.CnsClusterTypeKubernetes), ClusterId: clusterID,
	}}
}

func (f *Front) disk(id string) (cloud.Disk, bool) {
	disk, ok := f.model.Disk(diskNum(id))
	return disk, ok && !f.model.WrongAccount()
}

func (m *volumeManager) CnsDetachVolume(request *cnstypes.CnsDetachVolume) soap.HasFault {
	task, fault := m.front.detach(request.DetachSpecs)
	if fault != nil {
		return &methods.CnsDetachVolumeBody{Fault_: simulator.Fault("", fault)}
	}
	return &methods.CnsDetachVolumeBody{Res: &cnstypes.CnsDetachVolumeResponse{Returnval: task}}
}

func (f *Front) detach(specs []cnstypes.CnsVolumeAttachDetachSpec) (reference, types.BaseMethodFault) {
	if len(specs) != 1 {
		return reference{}, &types.InvalidArgument{InvalidProperty: "detachSpecs"}
	}
	num, _ := strconv.ParseInt(strings.TrimPrefix(specs[0].Vm.Value, "vm-"), 10, 64)
	if machine, ok := f.model.Machine(num); !ok || !f.visible(machine) {
		return reference{}, &types.ManagedObjectNotFound{Obj: specs[0].Vm}
	}
	switch denied := f.quirks.Denied; {
	case denied[removeDisk] && denied[removeDevice]: // The driver's own role has only the second.
		return reference{}, noPermission(removeDisk, specs[0].Vm)
	case denied[fileManagement]:
		return reference{}, &types.NoPermission{PrivilegeId: fileManagement}
	}
	disk := diskNum(specs[0].VolumeId.Id)
	if f.quirks.Unregistered[disk] {
		return reference{}, &types.NotFound{}
	}
	op, err := f.model.Detach(disk, num, false, cloud.API)
	if err != nil {
		return reference{}, refusal(err)
	}
	return f.track(op), nil
}
