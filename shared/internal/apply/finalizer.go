package apply

import (
	"context"
	"errors"
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/shared/internal/gate"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

func (s *sequence) removeFinalizer(ctx context.Context, step plan.Step) error {
	defer s.unlockIfExpired(ctx)
	volume := step.Volume
	// The driver's turn and the wait for a pending operation can follow one another.
	err := whileWaiting(ctx, cloudPoll, safety.DriverTurn+safety.PendingWait, func() error {
		attachment, err := s.readyToStrip(ctx, volume)
		if err != nil {
			return err
		}
		return s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) error {
			return s.strip(ctx, permit, attachment, volume)
		})
	})
	if err == nil && volume.Traits.DriverDetachesBlindly {
		s.outwaitLastCall(ctx, volume)
	}
	if errors.Is(err, kube.ErrGone) {
		return safety.Skip.Because("the driver has finished the detach")
	}
	return err
}

// readyToStrip returns the attachment once nothing but the gate's proof is missing.
func (s *sequence) readyToStrip(ctx context.Context, volume *plan.Volume) (*storagev1.VolumeAttachment, error) {
	attachment, err := s.awaitDriver(ctx, volume)
	if err != nil {
		return nil, err
	}
	if attachment == nil {
		return nil, kube.ErrGone
	}
	s.hindered = true
	// A lagging cloud may still show the disk as it was before the attach, which looks like off.
	// It may do so even after one answer has shown the disk on, and our detach was sent.
	settled := volume.MachineGone || s.detached && volume.AttachIsOld
	if !settled && s.cluster.Clock().Now().Before(s.attachShowsBy) {
		return nil, safety.Wait.Because("the cloud may not show the disk's attach yet")
	}
	// The gate asks this too. Asking first saves the cloud a read for each poll.
	if err := s.session.NoDetachInFlight(ctx, volume); err != nil || !volume.Traits.DriverDetachesBlindly {
		return attachment, err
	}
	return s.betweenCalls(ctx, volume, attachment)
}

// betweenCalls waits for a moment at which a driver that detaches blindly has no call
// in flight: the back-off after a fresh error. If none comes within a call's timeout,
// the attacher is down or deep in its back-off.
func (s *sequence) betweenCalls(ctx context.Context, volume *plan.Volume, seen *storagev1.VolumeAttachment) (*storagev1.VolumeAttachment, error) {
	attachment, err := s.attachments.await(ctx, volume.Attachment, safety.DriverTimeout(volume.Traits)+safety.TimestampStep, func(a *storagev1.VolumeAttachment) bool {
		before, now := seen.Status.DetachError, a.Status.DetachError
		return now != nil && (before == nil || !now.Time.Equal(&before.Time))
	})
	if err == nil && attachment == nil {
		return nil, kube.ErrGone
	}
	return attachment, err
}

// outwaitLastCall keeps the next attach from being hurried while a call that began just
// before the finalizer came off may still repeat its detach. The lock tells other invocations.
func (s *sequence) outwaitLastCall(ctx context.Context, volume *plan.Volume) {
	if volume.Disk == "" {
		return
	}
	timeout := safety.DriverTimeout(volume.Traits)
	lease, lock, err := s.session.ReadLock(ctx, volume)
	if err == nil && lock.Expired(s.cluster.Clock().Now()) {
		err = s.writeLock(ctx, safety.UpdateDetachLock, volume, lease, state.DetachLock{Lasts: timeout})
	}
	if err != nil && !errors.Is(err, errLocked) {
		s.log.Warn("other invocations are not told that a detach may be in flight", "error", err)
	}
	if sleep.For(ctx, timeout) == nil {
		s.unlock(ctx)
	}
}

func (s *sequence) strip(ctx context.Context, permit gate.Permit, seen *storagev1.VolumeAttachment, volume *plan.Volume) error {
	stripped, err := permit.Kube.Attachments().From(seen).Update(ctx, seen.Name, seen.UID, func(a *storagev1.VolumeAttachment) (kube.Fields, error) {
		if !slices.Contains(a.Finalizers, volume.Finalizer) {
			return nil, kube.ErrGone
		}
		others := slices.DeleteFunc(a.Finalizers, func(name string) bool { return name == volume.Finalizer })
		return kube.Fields{"metadata": kube.Fields{"finalizers": others}}, nil
	})
	// An update that lets the object go may be answered with the object as it was.
	if err == nil && slices.Contains(stripped.Finalizers, volume.Finalizer) {
		if stripped, _ = s.attachments.get(ctx, volume.Attachment); stripped != nil {
			return errors.New("the API server kept the finalizer; look for an admission webhook that restores it")
		}
	}
	return err
}
