package apply

import (
	"context"
	"fmt"
	"time"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/shared/internal/gate"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
)

// attachWatch is how long the driver is watched as it attaches.
const attachWatch = 30 * time.Second

// reattach has the driver attach again, by telling it that the attach never finished.
// The disk must be missing on two reads, since a cloud's replica may lag behind an attach.
func (s *sequence) reattach(ctx context.Context, step plan.Step) error {
	err := whileWaiting(ctx, cloudPoll, safety.PendingWait, func() error {
		if err := s.session.NoDetachInFlight(ctx, step.Volume); err != nil {
			return err
		}
		s.unlockIfExpired(ctx)
		if err := s.session.Pass(ctx, step, func(context.Context, gate.Permit) error { return nil }); err != nil {
			return err
		}
		if err := sleep.For(ctx, safety.LagWait(step.Volume.Traits)); err != nil {
			return err
		}
		return s.markDetached(ctx, step)
	})
	if err != nil {
		return err
	}
	attachment, err := s.attachments.await(ctx, step.Target, attachWatch, func(a *storagev1.VolumeAttachment) bool { return a.Status.Attached })
	switch {
	case err != nil || attachment == nil || attachment.Status.Attached:
		return err
	case attachment.Status.AttachError != nil:
		return fmt.Errorf("the driver cannot attach the disk: %s", attachment.Status.AttachError.Message)
	}
	return underWay("the driver has not finished the attach yet")
}

func (s *sequence) markDetached(ctx context.Context, step plan.Step) error {
	seen, err := s.attachments.get(ctx, step.Target)
	if err != nil {
		return err
	}
	return s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) error {
		_, err := permit.Kube.Attachments().From(seen).Update(ctx, step.Target.Name, step.Target.UID, func(a *storagev1.VolumeAttachment) (kube.Fields, error) {
			if a.DeletionTimestamp != nil || !a.Status.Attached {
				return nil, safety.Skip.Because("the attachment no longer says attached")
			}
			return kube.Fields{"status": kube.Fields{"attached": false}}, nil
		}, "status")
		return err
	})
}
