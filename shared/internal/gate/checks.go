package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/clouds"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// cloudQuery is the one read of the cloud that answers all of a step's needs. The
// cloud's name is empty if none is needed.
func cloudQuery(step plan.Step, needs safety.Needs) (cloud string, query providers.Query) {
	if needs.Has(safety.NodeDead) {
		cloud, query = step.Death.Cloud, step.Death.Query()
	}
	switch volume := step.Volume; {
	case needs.Has(safety.MachineHung | safety.MachineEmpty):
		return step.Power.Cloud, step.Power.Query()
	case needs.Has(safety.DiskHeld):
		return volume.Cloud, clouds.Merge(query, HolderQuery(volume))
	case needs.Has(safety.DiskOff):
		return volume.Cloud, volume.Query()
	case needs.Has(safety.DiskMissing):
		return volume.Cloud, providers.Query{Machines: []providers.MachineID{volume.Home}, Disks: []providers.DiskID{volume.Disk}, Operations: true}
	}
	return cloud, query
}

// HolderQuery asks where a disk that is to be detached is, and what is pending on it.
func HolderQuery(volume *plan.Volume) providers.Query {
	return providers.Query{Disks: []providers.DiskID{volume.Disk}, Near: []providers.MachineID{volume.Holder}, Operations: true}
}

// check judges the cloud's answer, and then makes the reads that must be newer than it.
func (s *Session) check(ctx context.Context, step plan.Step, needs safety.Needs, inventory providers.Inventory) error {
	volume := step.Volume
	checks := []struct {
		need  safety.Needs
		check func() error
	}{
		{safety.NodeDead, func() error { return step.Death.CheckCloud(inventory) }},
		{safety.NodeDead, func() error {
			// A detach concerns only the machine, whoever has had the node's name since.
			if needs.Has(safety.DiskHeld) {
				return nil
			}
			return s.nameWatched(step.Death.Silence)
		}},
		{safety.DiskHeld, func() error {
			if !slices.ContainsFunc(step.Death.Machines, func(dead safety.DeadMachine) bool { return dead.ID == volume.Holder }) {
				return safety.Replan.Because("machine %s is not among those proven dead", volume.Holder)
			}
			return safety.MayDetach(inventory.Disks[volume.Disk], volume.Holder, volume.Traits, step.Type == report.ForceDetachDisk)
		}},
		{safety.MachineHung, func() error { return step.Power.MayPowerOff(inventory.Machines[step.Power.Machine]) }},
		{safety.MachineHung, func() error { return s.nameWatched(step.Power.Silence) }},
		{safety.MachineEmpty, func() error { return step.Power.MayPowerOn(inventory) }},
		{safety.DiskOff, func() error { return safety.MayRemoveFinalizer(volume.DetachCheck, inventory) }},
		{safety.DiskMissing, func() error { return safety.MayReattach(inventory, volume.Disk, volume.Home) }},
		{safety.DiskOff | safety.DiskMissing, func() error { return s.outwaitUnlisted(inventory.Disks[volume.Disk]) }},
		// Whoever detached the disk took its lock first, so this read must follow the cloud's.
		{safety.NoDetachInFlight, func() error {
			var reads errgroup.Group
			reads.Go(func() error { return s.NoDetachInFlight(ctx, volume) })
			if needs.Has(safety.DiskMissing) {
				reads.Go(func() error { return s.nodeRenews(ctx, volume.Node) })
				for _, pod := range volume.Pods {
					reads.Go(func() error { return s.podWaits(ctx, pod) })
				}
			}
			return reads.Wait()
		}},
	}
	for _, each := range checks {
		if !needs.Has(each.need) {
			continue
		}
		if err := each.check(); err != nil {
			return err
		}
	}
	return nil
}

// outwaitUnlisted stands in for the list of pending operations where the credentials
// may not read it: the disk must look right for as long as one takes to show.
func (s *Session) outwaitUnlisted(disk providers.Disk) error {
	if !disk.BusyUnknown {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idleSince[disk.ID] = cmp.Or(s.idleSince[disk.ID], time.Now())
	if time.Since(s.idleSince[disk.ID]) < safety.DetachShowsWithin {
		return safety.Wait.Because("these credentials cannot list pending operations, so any is waited out")
	}
	return nil
}

// ReadLock returns a nil Lease if the disk has no lock.
func (g *Gate) ReadLock(ctx context.Context, volume *plan.Volume) (*coordinationv1.Lease, state.DetachLock, error) {
	lease, err := g.kube.OwnLeases().Get(ctx, state.DetachLockName(volume.Cloud, volume.Disk))
	if lease == nil {
		return nil, state.DetachLock{}, err
	}
	lock, _ := state.DetachLockFrom(lease)
	return lease, lock, nil
}

// NoDetachInFlight refuses while a detach could hit the disk's next machine. One
// that names its machine cannot.
func (g *Gate) NoDetachInFlight(ctx context.Context, volume *plan.Volume) error {
	if volume.Traits.DetachNamesMachine || volume.Disk == "" {
		return nil
	}
	_, lock, err := g.ReadLock(ctx, volume)
	if err == nil && !lock.Expired(g.kube.Clock.Now()) {
		return safety.Wait.Because("a detach of the disk may still be in flight")
	}
	return err
}

// stillFenced refuses once another invocation has ended the fence, which may have
// left the machine off on purpose.
func (s *Session) stillFenced(ctx context.Context, seen *state.Fence) error {
	lease, err := s.kube.OwnLeases().Get(ctx, wellknown.FenceLease)
	if err != nil {
		return err
	}
	all, err := state.FencesFrom(lease)
	if now := all.Of(seen.Node); err == nil && (now == nil || !now.Open() || !now.Since.Equal(seen.Since)) {
		return safety.Replan.Because("another invocation has ended the fence of node %s", seen.Node)
	}
	return err
}

// nodeRenews and podWaits guard a Reattach. Kubernetes forgets an attachment that says
// "not attached" once no pod on a live node wants it, and then never detaches the disk.
func (s *Session) nodeRenews(ctx context.Context, target plan.Target) error {
	now := s.kube.Clock.Now()
	seen, err := readKubelet(ctx, s.kube, target.Name)
	if err != nil {
		return err
	}
	if seen.node == nil || seen.node.UID != target.UID {
		return safety.Replan.Because("node %s has been deleted", target.Name)
	}
	if silentAt, known := safety.SilentAt(seen.node, seen.lease, safety.MissedHeartbeat, now); known && now.After(silentAt) {
		return safety.Replan.Because("node %s has fallen silent", target.Name)
	}
	return nil
}

func (s *Session) podWaits(ctx context.Context, target plan.Target) error {
	pod, err := s.kube.Pods(target.Namespace).Get(ctx, target.Name)
	if err == nil && (pod == nil || pod.UID != target.UID || pod.DeletionTimestamp != nil || state.Finished(pod) || state.Started(pod)) {
		return safety.Replan.Because("%s no longer waits for the disk", target)
	}
	return err
}
