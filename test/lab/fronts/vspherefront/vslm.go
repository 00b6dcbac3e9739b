package vspherefront

import (
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vslm"
	"github.com/vmware/govmomi/vslm/methods"
	vslmtypes "github.com/vmware/govmomi/vslm/types"
)

var diskManagerRef = reference{Type: "VslmVStorageObjectManager", Value: "VStorageObjectManager"}

type vslmInstance struct{ types.ManagedObjectReference }

// diskManager answers for the datastores, which know a disk's holders whoever asks.
type diskManager struct {
	types.ManagedObjectReference
	front *Front
}

func (f *Front) vslmRegistry() *simulator.Registry {
	registry := simulator.NewRegistry()
	registry.Namespace, registry.Path, registry.Cookie = vslm.Namespace, vslm.Path, f.unlessExpired(simulator.SOAPCookie)
	registry.Put(&vslmInstance{vslm.ServiceInstance})
	registry.Put(&diskManager{diskManagerRef, f})
	return registry
}

func (*vslmInstance) RetrieveContent(*vslmtypes.RetrieveContent) soap.HasFault {
	return &methods.RetrieveContentBody{Res: &vslmtypes.RetrieveContentResponse{
		Returnval: vslmtypes.VslmServiceInstanceContent{VStorageObjectManager: diskManagerRef},
	}}
}

func (m *diskManager) VslmRetrieveVStorageObjectAssociations(request *vslmtypes.VslmRetrieveVStorageObjectAssociations) soap.HasFault {
	var answers []vslmtypes.VslmVsoVStorageObjectAssociations
	for _, id := range request.Ids {
		answer := vslmtypes.VslmVsoVStorageObjectAssociations{Id: id}
		disk, exists := m.front.disk(id.Id)
		switch fault := m.front.quirks.HolderFault[disk.Num]; {
		case !exists:
			answer.Fault = &types.LocalizedMethodFault{Fault: &types.NotFound{}}
		case fault != nil:
			answer.Fault = &types.LocalizedMethodFault{Fault: fault}
		case !m.front.quirks.NoAssociations[disk.Num]:
			for _, holder := range disk.Holders {
				answer.VmDiskAssociation = append(answer.VmDiskAssociation,
					vslmtypes.VslmVsoVStorageObjectAssociationsVmDiskAssociation{VmId: vmRef(holder).Value})
			}
		}
		answers = append(answers, answer)
	}
	return &methods.VslmRetrieveVStorageObjectAssociationsBody{Res: &vslmtypes.VslmRetrieveVStorageObjectAssociationsResponse{Returnval: answers}}
}

func (m *diskManager) VslmRetrieveVStorageObjects(request *vslmtypes.VslmRetrieveVStorageObjects) soap.HasFault {
	var results []vslmtypes.VslmVsoVStorageObjectResult
	for _, id := range request.Ids {
		if disk, exists := m.front.disk(id.Id); exists {
			results = append(results, vslmtypes.VslmVsoVStorageObjectResult{Id: id, Name: disk.Name, DiskPath: DiskPath(disk)})
		}
	}
	return &methods.VslmRetrieveVStorageObjectsBody{Res: &vslmtypes.VslmRetrieveVStorageObjectsResponse{Returnval: results}}
}
