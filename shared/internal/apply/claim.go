package apply

import (
	"context"
	"errors"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/state"
)

const (
	// sendTimeout bounds the wait for the cloud's answer to a detach.
	sendTimeout = 20 * time.Second
	// claimLife is how long a detach is taken to be in flight though the cloud does not show it.
	claimLife = 60 * time.Second
	// sendWindow is how long after the time in its claim a detach may still be sent.
	sendWindow = claimLife - 2*sendTimeout
)

var errClaimTaken = errors.New("another invocation has claimed the detach")

// readClaim returns a nil Lease if the disk has no claim.
func (l *lane) readClaim(ctx context.Context, volume *plan.Volume) (*coordinationv1.Lease, state.DetachClaim, error) {
	lease, err := l.kube.OwnLeases().Get(ctx, state.DetachClaimName(volume.Cloud, volume.Disk))
	if lease == nil {
		return nil, state.DetachClaim{}, err
	}
	claim, _ := state.DetachClaimFrom(lease)
	return lease, claim, nil
}

// claimed reports whether a detach in flight could hit the disk's next attachment.
// One that names its machine cannot.
func (l *lane) claimed(ctx context.Context, volume *plan.Volume) (bool, error) {
	if volume.Traits.DetachNamesMachine || volume.Disk == "" {
		return false, nil
	}
	_, claim, err := l.readClaim(ctx, volume)
	return !claim.Expired(time.Now()), err
}

func (l *lane) awaitUnclaimed(ctx context.Context, volume *plan.Volume) error {
	unclaimed, err := poll(ctx, cloudPoll, pendingPatience, func() (bool, error) {
		claimed, err := l.claimed(ctx, volume)
		return !claimed, err
	})
	if err == nil && !unclaimed {
		return postponed("a detach of the disk may still be in flight")
	}
	return err
}

// writeClaim replaces the very claim that was seen, or creates one if none was.
func (l *lane) writeClaim(ctx context.Context, seen *coordinationv1.Lease, claim state.DetachClaim) error {
	lease := claim.Lease()
	var err error
	if seen == nil {
		lease, err = l.kube.OwnLeases().Create(ctx, lease)
	} else {
		lease, err = l.kube.OwnLeases().Patch(ctx, seen, kube.Fields{"metadata": kube.Fields{"annotations": lease.Annotations}, "spec": lease.Spec})
	}
	if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || errors.Is(err, kube.ErrGone) {
		return errClaimTaken
	}
	if err == nil {
		l.claim = lease
	}
	return err
}

// releaseClaim cannot fail a repair: a claim that stays runs out, and a sweep removes it.
func (l *lane) releaseClaim(ctx context.Context) {
	ours := l.claim
	if l.claim = nil; ours == nil {
		return
	}
	ctx, cancel := lastWrite(ctx)
	defer cancel()
	err := l.kube.OwnLeases().DeleteIf(ctx, ours.Name, ours.UID, func(current *coordinationv1.Lease) error {
		if current.ResourceVersion != ours.ResourceVersion {
			return kube.ErrGone
		}
		return nil
	})
	if err != nil && !errors.Is(err, kube.ErrGone) {
		l.log.Warn("a detach claim is left for a later sweep to remove", "error", err)
	}
}

// endDriverWait releases a claim that only waited out the driver's call, or has run out.
func (l *lane) endDriverWait(ctx context.Context) {
	if l.claim == nil {
		return
	}
	if claim, _ := state.DetachClaimFrom(l.claim); claim.Lasts == plan.DriverPatience || claim.Expired(time.Now()) {
		l.releaseClaim(ctx)
	}
}

func (l *lane) removeClaim(ctx context.Context, step plan.Step) error {
	return l.kube.OwnLeases().DeleteIf(ctx, step.Target.Name, step.Target.UID, func(lease *coordinationv1.Lease) error {
		if claim, _ := state.DetachClaimFrom(lease); !claim.Expired(time.Now()) {
			return needless("a detach may be in flight; the claim runs out within a minute")
		}
		return nil
	})
}
