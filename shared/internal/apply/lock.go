package apply

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/semaphore"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/gate"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

var errLocked = safety.Wait.Because("another invocation holds the lock on the disk's detach")

// writeLock replaces the very Lease that was seen, or creates one if none was.
func (s *sequence) writeLock(ctx context.Context, as report.ActionType, volume *plan.Volume, seen *coordinationv1.Lease, lock state.DetachLock) error {
	lock.Cloud, lock.Disk, lock.Machine = volume.Cloud, volume.Disk, volume.Holder
	return s.session.Pass(ctx, plan.Step{Type: as}, func(ctx context.Context, permit gate.Permit) (err error) {
		if lock.Since.IsZero() {
			lock.Since = permit.Kube.Clock.Latest()
		}
		lease := lock.Lease()
		if seen == nil {
			lease, err = permit.Kube.OwnLeases().Create(ctx, lease)
		} else {
			lease, err = permit.Kube.OwnLeases().Patch(ctx, seen, kube.Fields{"metadata": kube.Fields{"annotations": lease.Annotations}, "spec": lease.Spec})
		}
		if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || errors.Is(err, kube.ErrGone) {
			return errLocked
		}
		if err == nil {
			s.lock = lease
		}
		return err
	})
}

// heldLock is this sequence's lock, or one that has long expired.
func (s *sequence) heldLock() (lock state.DetachLock) {
	if s.lock != nil {
		lock, _ = state.DetachLockFrom(s.lock)
	}
	return lock
}

// unlock cannot fail a repair: a lock that stays expires, and a sweep removes it.
func (s *sequence) unlock(ctx context.Context) {
	ours := s.lock
	if s.lock = nil; ours == nil {
		return
	}
	ctx, cancel := lastWrite(ctx)
	defer cancel()
	err := s.session.Pass(ctx, plan.Step{Type: safety.UpdateDetachLock}, func(ctx context.Context, permit gate.Permit) error {
		return permit.Kube.OwnLeases().From(ours).DeleteIf(ctx, ours.Name, ours.UID, func(current *coordinationv1.Lease) error {
			if current.ResourceVersion != ours.ResourceVersion {
				return kube.ErrGone
			}
			return nil
		})
	})
	if err != nil && !errors.Is(err, kube.ErrGone) {
		s.log.Warn("a detach lock is left for a later sweep to remove", "error", err)
	}
}

// unlockIfExpired removes a lock that was left in place to be waited out.
func (s *sequence) unlockIfExpired(ctx context.Context) {
	if s.heldLock().Expired(s.cluster.Clock().Now()) {
		s.unlock(ctx)
	}
}

func (s *sequence) removeExpiredLock(ctx context.Context, step plan.Step) error {
	return s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) error {
		return permit.Kube.OwnLeases().DeleteIf(ctx, step.Target.Name, step.Target.UID, func(lease *coordinationv1.Lease) error {
			if lock, _ := state.DetachLockFrom(lease); !lock.Expired(permit.Kube.Clock.Now()) {
				return safety.Skip.Because("a detach may be in flight; its lock expires within a minute")
			}
			return nil
		})
	})
}

// machineTurns lets one detach at a time go to a machine that its cloud locks as a whole.
type machineTurns struct {
	mu    sync.Mutex
	turns map[providers.MachineID]*machineTurn
}

type machineTurn struct {
	*semaphore.Weighted
	users int
}

// during calls send in the turn of the disk's holder.
func (m *machineTurns) during(ctx context.Context, volume *plan.Volume, send func() error) error {
	if !volume.Traits.LocksMachine {
		return send()
	}
	turn := m.count(volume.Holder, +1)
	defer m.count(volume.Holder, -1)
	if turn.Acquire(ctx, 1) != nil {
		return safety.Wait.Because("the machine's other disks are coming off first")
	}
	defer turn.Release(1)
	return send()
}

func (m *machineTurns) count(machine providers.MachineID, change int) *machineTurn {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.turns == nil {
		m.turns = map[providers.MachineID]*machineTurn{}
	}
	turn := m.turns[machine]
	if turn == nil {
		turn = &machineTurn{Weighted: semaphore.NewWeighted(1)}
		m.turns[machine] = turn
	}
	if turn.users += change; turn.users == 0 {
		delete(m.turns, machine)
	}
	return turn
}
