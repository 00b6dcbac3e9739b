package vsphere

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	cnstypes "github.com/vmware/govmomi/cns/types"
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
	volumes := catalog{}
	if query.DriverDisks {
		var err error
		if volumes, err = s.clusterVolumes(ctx); err != nil {
			return nil, err
		}
	}
	var problems problems
	meaning := s.meanings(ctx, query.Disks, &problems)
	for id, volume := range volumes {
		if query.DriverDisks && volume.madeByDriver {
			meaning[id] = id
		}
	}

	stored, err := s.readStoredDisks(ctx, slices.Compact(slices.Sorted(maps.Values(meaning))), volumes)
	disks := map[providers.DiskID]storedDisk{}
	for asked, id := range meaning {
		if disk, ok := stored[id]; disk.notFound && isPath(asked) {
			// Another disk may lie at that path by now.
			s.migrated.forget(asked)
			problems.add(fmt.Errorf("disk %q: the volume that was at that path is gone", asked))
		} else if ok {
			disks[asked] = disk
		}
	}
	return disks, errors.Join(err, problems.err())
}

// meanings gives each id, a uuid or an in-tree volume's path, its disk's uuid.
func (s *session) meanings(ctx context.Context, ids []providers.DiskID, problems *problems) map[providers.DiskID]providers.DiskID {
	byPath := sync.OnceValues(func() (map[providers.DiskID][]providers.DiskID, error) { return s.volumesByPath(ctx) })
	meaning := map[providers.DiskID]providers.DiskID{}
	for _, id := range ids {
		if uuidForm.MatchString(string(id)) {
			meaning[id] = id
		} else if known, ok := s.migrated.get(id); ok {
			meaning[id] = known
		} else if !isPath(id) {
			problems.add(fmt.Errorf("%.80q is not a disk's id", id))
		} else if hits, err := byPath(); err != nil {
			problems.add(err)
		} else if len(hits[id]) != 1 {
			// A path has aliases and can move, so a miss does not show that the disk is gone.
			problems.add(fmt.Errorf("disk %q: CNS has %d volumes at that path", id, len(hits[id])))
		} else {
			meaning[id] = hits[id][0]
			s.migrated.put(id, meaning[id])
		}
	}
	return meaning
}

// readStoredDisks asks CNS, which is slower and fails apart from the rest of
// vCenter, only about disks that their datastore lacks.
func (s *session) readStoredDisks(ctx context.Context, ids []providers.DiskID, volumes catalog) (map[providers.DiskID]storedDisk, error) {
	var (
		problems problems
		missing  []providers.DiskID
	)
	disks := map[providers.DiskID]storedDisk{}
	for batch := range slices.Chunk(ids, batchSize) {
		answers, err := s.askDatastores(ctx, batch)
		if err != nil {
			return disks, errors.Join(err, problems.err())
		}
		for _, id := range batch {
			switch answer, answered := answers[id]; {
			case !answered:
				problems.add(fmt.Errorf("disk %s: vCenter does not say who holds it", id))
			case answer.Fault == nil:
				disk := storedDisk{id: id, catalogEntry: volumes[id]}
				for _, association := range answer.VmDiskAssociation {
					disk.holders = append(disk.holders, reference{Type: "VirtualMachine", Value: association.VmId})
				}
				disks[id] = disk
			case fault.Is(faultError(answer.Fault), &types.NotFound{}):
				missing = append(missing, id)
			default:
				problems.add(fmt.Errorf("disk %s: asking who holds it: %w", id, faultError(answer.Fault)))
			}
		}
	}
	// Only both records together show that a disk is gone.
	for batch := range slices.Chunk(missing, batchSize) {
		listed, err := s.volumeIDs(ctx, cnstypes.CnsQueryFilter{VolumeIds: cnsIDs(batch)})
		if err != nil {
			return disks, errors.Join(err, problems.err())
		}
		for _, id := range batch {
			if slices.Contains(listed, id) {
				problems.add(fmt.Errorf("disk %s: CNS lists it, but its datastore does not find it", id))
			} else {
				disks[id] = storedDisk{id: id, notFound: true}
			}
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
