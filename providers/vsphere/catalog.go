package vsphere

import (
	"context"
	"errors"
	"maps"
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

func (s *session) lookUpVolumes(ctx context.Context, ids []providers.DiskID) (catalog, error) {
	volumes := catalog{}
	for batch := range slices.Chunk(ids, batchSize) {
		var filter cnstypes.CnsQueryFilter
		for _, id := range batch {
			filter.VolumeIds = append(filter.VolumeIds, cnstypes.CnsVolumeId{Id: string(id)})
		}
		found, err := s.queryVolumes(ctx, filter)
		if err != nil {
			return nil, err
		}
		maps.Copy(volumes, found)
	}
	return volumes, nil
}

// clusterVolumes lists this cluster's volumes, or everyone's without a cluster id.
func (s *session) clusterVolumes(ctx context.Context) (catalog, error) {
	var filter cnstypes.CnsQueryFilter
	if s.clusterID != "" {
		filter.ContainerClusterIds = []string{s.clusterID}
	}
	return s.queryVolumes(ctx, filter)
}

func (s *session) queryVolumes(ctx context.Context, filter cnstypes.CnsQueryFilter) (catalog, error) {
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
func (s *session) volumesByPath(ctx context.Context, volumes catalog) (map[providers.DiskID][]providers.DiskID, error) {
	byPath := map[providers.DiskID][]providers.DiskID{}
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(volumes)), batchSize) {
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
