package vsphere

import (
	"context"
	"errors"
	"slices"

	"github.com/vmware/govmomi/cns"
	cnsmethods "github.com/vmware/govmomi/cns/methods"
	cnstypes "github.com/vmware/govmomi/cns/types"
	vslmmethods "github.com/vmware/govmomi/vslm/methods"
	vslmtypes "github.com/vmware/govmomi/vslm/types"

	"github.com/unmoor/unmoor/providers"
)

// catalog is CNS's record of block volumes. It does not say who holds them,
// and has been known to lose volumes that exist.
type catalog map[providers.DiskID]catalogEntry

type catalogEntry struct {
	name         string
	madeByDriver bool
}

// volumeIDs lists block volumes. It selects one field, because a query for all
// of them also waits for the storage policy service.
func (s *session) volumeIDs(ctx context.Context, filter cnstypes.CnsQueryFilter) (ids []providers.DiskID, err error) {
	reply, err := cnsmethods.CnsQueryAllVolume(ctx, s.cns, &cnstypes.CnsQueryAllVolume{
		This: cns.CnsVolumeManagerInstance, Filter: filter,
		Selection: cnstypes.CnsQuerySelection{Names: []string{string(cnstypes.QuerySelectionNameTypeVolumeType)}},
	})
	if err != nil {
		return nil, err
	}
	for _, volume := range reply.Returnval.Volumes {
		if volume.VolumeType != string(cnstypes.CnsVolumeTypeFile) {
			ids = append(ids, diskID(volume.VolumeId.Id))
		}
	}
	return ids, nil
}

func cnsIDs(ids []providers.DiskID) []cnstypes.CnsVolumeId {
	converted := make([]cnstypes.CnsVolumeId, len(ids))
	for i, id := range ids {
		converted[i].Id = string(id)
	}
	return converted
}

// ofCluster selects this cluster's volumes, or everyone's without a cluster id.
func (s *session) ofCluster() (filter cnstypes.CnsQueryFilter) {
	if s.clusterID != "" {
		filter.ContainerClusterIds = []string{s.clusterID}
	}
	return filter
}

// clusterVolumes is the slow query, for every field. No repair waits for it.
func (s *session) clusterVolumes(ctx context.Context) (catalog, error) {
	filter := s.ofCluster()
	volumes := catalog{}
	for offset := int64(0); ; {
		filter.Cursor = &cnstypes.CnsCursor{Offset: offset, Limit: pageSize}
		page, err := cnsmethods.CnsQueryVolume(ctx, s.cns, &cnstypes.CnsQueryVolume{This: cns.CnsVolumeManagerInstance, Filter: &filter})
		if err != nil {
			return nil, err
		}
		for _, volume := range page.Returnval.Volumes {
			if volume.VolumeType != string(cnstypes.CnsVolumeTypeFile) {
				volumes[diskID(volume.VolumeId.Id)] = catalogEntry{volume.Name, s.madeByDriver(volume.Metadata)}
			}
		}
		// The cursor that comes back points at the next page.
		next := page.Returnval.Cursor
		if next.Offset >= next.TotalRecords {
			return volumes, nil
		}
		if next.Offset <= offset {
			return nil, errors.New("CnsQueryVolume: the list of volumes does not advance")
		}
		offset = next.Offset
	}
}

func (s *session) madeByDriver(metadata cnstypes.CnsVolumeMetadata) bool {
	return slices.ContainsFunc(append(metadata.ContainerClusterArray, metadata.ContainerCluster), func(c cnstypes.CnsContainerCluster) bool {
		return c.ClusterType == string(cnstypes.CnsClusterTypeKubernetes) && (s.clusterID == "" || c.ClusterId == s.clusterID)
	})
}

// volumesByPath finds the First Class Disks that in-tree volumes became.
func (s *session) volumesByPath(ctx context.Context) (map[providers.DiskID][]providers.DiskID, error) {
	ids, err := s.volumeIDs(ctx, s.ofCluster())
	if err != nil {
		return nil, err
	}
	byPath := map[providers.DiskID][]providers.DiskID{}
	for batch := range slices.Chunk(ids, batchSize) {
		manager, err := s.findDiskManager(ctx)
		if err != nil {
			return nil, err
		}
		disks, err := vslmmethods.VslmRetrieveVStorageObjects(ctx, s.vslm, &vslmtypes.VslmRetrieveVStorageObjects{This: manager, Ids: vimIDs(batch)})
		if err != nil {
			return nil, err
		}
		for _, disk := range disks.Returnval {
			path := pathID(disk.DiskPath)
			byPath[path] = append(byPath[path], diskID(disk.Id.Id))
		}
	}
	return byPath, nil
}
