package vsphere

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vslm"
	vslmmethods "github.com/vmware/govmomi/vslm/methods"
	vslmtypes "github.com/vmware/govmomi/vslm/types"

	"github.com/unmoor/unmoor/providers"
)

// storedDisk is a First Class Disk as its datastore records it.
type storedDisk struct {
	catalogEntry
	id       providers.DiskID
	notFound bool
	holders  []reference
}

// readDisks is keyed by the ids as asked, and returns what it could read.
func (s *session) readDisks(ctx context.Context, query providers.Query) (map[providers.DiskID]storedDisk, error) {
	hasPaths := slices.ContainsFunc(query.Disks, isPath)
	volumes := catalog{}
	var err error
	if query.DriverDisks || hasPaths {
		if volumes, err = s.clusterVolumes(ctx); err != nil {
			return nil, err
		}
	}
	var byPath map[providers.DiskID][]providers.DiskID
	if hasPaths {
		if byPath, err = s.volumesByPath(ctx, volumes); err != nil {
			return nil, err
		}
	}

	var problems problems
	meaning := map[providers.DiskID]providers.DiskID{}
	for _, id := range query.Disks {
		switch hits := byPath[id]; {
		case uuidForm.MatchString(string(id)):
			meaning[id] = id
		case len(hits) == 1:
			meaning[id] = hits[0]
		default:
			// A path has aliases and can move, so a miss does not show that the disk is gone.
			problems.add(fmt.Errorf("disk %q: CNS has %d volumes at that path", id, len(hits)))
		}
	}
	for id, volume := range volumes {
		if query.DriverDisks && volume.madeByDriver {
			meaning[id] = id
		}
	}

	stored, err := s.readStoredDisks(ctx, slices.Compact(slices.Sorted(maps.Values(meaning))), volumes)
	disks := map[providers.DiskID]storedDisk{}
	for asked, id := range meaning {
		if disk, ok := stored[id]; ok {
			disks[asked] = disk
		}
	}
	return disks, errors.Join(err, problems.err())
}

func (s *session) readStoredDisks(ctx context.Context, ids []providers.DiskID, volumes catalog) (map[providers.DiskID]storedDisk, error) {
	listed := func(id providers.DiskID) bool { _, ok := volumes[id]; return ok }
	more, err := s.lookUpVolumes(ctx, slices.DeleteFunc(slices.Clone(ids), listed))
	if err != nil {
		return nil, err
	}
	maps.Copy(volumes, more)

	var problems problems
	disks := map[providers.DiskID]storedDisk{}
	for batch := range slices.Chunk(ids, batchSize) {
		answers, err := s.askDatastores(ctx, batch)
		if err != nil {
			return disks, errors.Join(err, problems.err())
		}
		for _, id := range batch {
			answer, answered := answers[id]
			disk := storedDisk{id: id, catalogEntry: volumes[id]}
			switch {
			case !answered:
				problems.add(fmt.Errorf("disk %s: vCenter does not say who holds it", id))
				continue
			case answer.Fault != nil:
				// Only both records together show that a disk is gone.
				err := faultError(answer.Fault)
				if disk.notFound = fault.Is(err, &types.NotFound{}) && !listed(id); !disk.notFound {
					problems.add(fmt.Errorf("disk %s: asking who holds it: %w", id, err))
					continue
				}
			}
			for _, association := range answer.VmDiskAssociation {
				disk.holders = append(disk.holders, reference{Type: "VirtualMachine", Value: association.VmId})
			}
			disks[id] = disk
		}
	}
	return disks, problems.err()
}

// askDatastores asks the disks for their holders. Asking VMs for their disks
// would miss a VM that this user cannot see.
func (s *session) askDatastores(ctx context.Context, ids []providers.DiskID) (map[providers.DiskID]vslmtypes.VslmVsoVStorageObjectAssociations, error) {
	manager, err := s.findDiskManager(ctx)
	if err != nil {
		return nil, err
	}
	reply, err := vslmmethods.VslmRetrieveVStorageObjectAssociations(ctx, s.vslm,
		&vslmtypes.VslmRetrieveVStorageObjectAssociations{This: manager, Ids: vimIDs(ids)})
	if err != nil {
		return nil, err
	}
	answers := map[providers.DiskID]vslmtypes.VslmVsoVStorageObjectAssociations{}
	for _, answer := range reply.Returnval {
		answers[diskID(answer.Id.Id)] = answer
	}
	return answers, nil
}

func (s *session) findDiskManager(ctx context.Context) (reference, error) {
	if known := s.diskManager.Load(); known != nil {
		return *known, nil
	}
	content, err := vslmmethods.RetrieveContent(ctx, s.vslm, &vslmtypes.RetrieveContent{This: vslm.ServiceInstance})
	if err != nil {
		return reference{}, err
	}
	s.diskManager.Store(&content.Returnval.VStorageObjectManager)
	return content.Returnval.VStorageObjectManager, nil
}

func vimIDs(ids []providers.DiskID) []types.ID {
	converted := make([]types.ID, len(ids))
	for i, id := range ids {
		converted[i].Id = string(id)
	}
	return converted
}

// problems keeps an error short when a whole datastore's disks fail alike.
type problems struct {
	first []error
	more  int
}

func (p *problems) add(err error) {
	if len(p.first) < 3 {
		p.first = append(p.first, err)
	} else {
		p.more++
	}
}

func (p *problems) err() error {
	if p.more > 0 {
		return fmt.Errorf("%w (and %d more)", errors.Join(p.first...), p.more)
	}
	return errors.Join(p.first...)
}
