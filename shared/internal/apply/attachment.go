package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/gate"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
)

func (s *sequence) deleteAttachment(ctx context.Context, step plan.Step) error {
	turn := safety.ControllerTurn
	if !step.ControllerFirst || s.notReleased {
		turn = 0
	}
	deleting := func(a *storagev1.VolumeAttachment) bool { return a.DeletionTimestamp != nil }
	attachment, err := s.attachments.await(ctx, step.Target, turn, deleting)
	switch {
	case err != nil:
		return err
	case attachment == nil || deleting(attachment):
		return safety.Skip.Because("Kubernetes has deleted it")
	}
	return s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) error {
		return permit.Kube.Attachments().Delete(ctx, step.Target.Name, step.Target.UID)
	})
}

// awaitDriver returns when the driver has finished, has failed or has had its time.
// It returns the attachment if the driver still has that to act on.
func (s *sequence) awaitDriver(ctx context.Context, volume *plan.Volume) (*storagev1.VolumeAttachment, error) {
	if !volume.AwaitDriver {
		return nil, nil
	}
	withDriver := func(a *storagev1.VolumeAttachment) bool { return slices.Contains(a.Finalizers, volume.Finalizer) }
	attachment, err := s.attachments.await(ctx, volume.Attachment, safety.BusyDriverTurn+2*safety.TimestampStep, func(a *storagev1.VolumeAttachment) bool {
		if a.DeletionTimestamp == nil {
			return true
		}
		clock := s.cluster.Clock()
		if by := safety.AttachShowsBy(a, volume.Traits, clock.Latest()); s.attachShowsBy.IsZero() || by.Before(s.attachShowsBy) {
			s.attachShowsBy = by
		}
		return !withDriver(a) || s.driverHadTurn || safety.DriverHadTurn(a, volume.Traits, clock.Now())
	})
	switch {
	case err != nil || attachment == nil:
		return nil, err
	case attachment.DeletionTimestamp == nil:
		return nil, safety.Replan.Because("the attachment is not being deleted")
	case !withDriver(attachment):
		return nil, nil
	}
	s.driverHadTurn = true
	return attachment, nil
}

// retryAttach ends the back-off of attachments that failed while the disk was held.
func (s *sequence) retryAttach(ctx context.Context, step plan.Step) error {
	defer s.unlockIfExpired(ctx)
	nothingWaits := safety.Skip.Because("no attachment is waiting to be tried again")
	if !s.hindered && !step.Volume.Waiting {
		return nothingWaits
	}
	others, err := s.attachments.others(ctx, step.Volume)
	if err != nil {
		return err
	}
	others = slices.DeleteFunc(others, func(a *storagev1.VolumeAttachment) bool { return a.Status.Attached || a.Status.AttachError == nil })
	if len(others) == 0 {
		return nothingWaits
	}
	return whileWaiting(ctx, cloudPoll, safety.PendingWait, func() error {
		return s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) (err error) {
			attachments, now := permit.Kube.Attachments(), time.Now().UTC().Format(time.RFC3339Nano)
			for _, waiting := range others {
				if err = attachments.Annotate(ctx, waiting.Name, waiting.UID, wellknown.RetryAnnotation, &now); err == nil {
					err = attachments.Annotate(ctx, waiting.Name, waiting.UID, wellknown.RetryAnnotation, nil)
				}
				if err != nil && !errors.Is(err, kube.ErrGone) {
					break
				}
			}
			return err
		})
	})
}
