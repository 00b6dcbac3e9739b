package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
)

// promptPatience is how long Kubernetes gets to delete an attachment itself. If
// it does, it attaches elsewhere at once; if not, at its next check, within 60 s.
const promptPatience = 5 * time.Second

func (l *lane) deleteAttachment(ctx context.Context, step plan.Step) error {
	patience := promptPatience
	if !step.Prompted || l.unprompted {
		patience = 0
	}
	deleting := func(a *storagev1.VolumeAttachment) bool { return a.DeletionTimestamp != nil }
	attachment, err := l.attachments.await(ctx, step.Target, patience, deleting)
	switch {
	case err != nil:
		return err
	case attachment == nil || deleting(attachment):
		return needless("Kubernetes has deleted it")
	}
	return l.onDeath(ctx, step, func(ctx context.Context) error {
		return l.kube.Attachments().Delete(ctx, step.Target.Name, step.Target.UID)
	})
}

// awaitDriver returns when the driver has finished, has failed or has had its
// time. It reports whether the driver still has the attachment to act on.
func (l *lane) awaitDriver(ctx context.Context, volume *plan.Volume) (bool, error) {
	if !volume.AwaitDriver {
		return false, nil
	}
	// The timestamp is cut to whole seconds.
	patience := plan.DriverPatience + time.Second
	attachment, err := l.attachments.await(ctx, volume.Attachment, patience, func(a *storagev1.VolumeAttachment) bool {
		return a.DeletionTimestamp == nil || !slices.Contains(a.Finalizers, volume.Finalizer) ||
			a.Status.DetachError != nil || time.Since(a.DeletionTimestamp.Time) > patience
	})
	switch {
	case err != nil || attachment == nil:
		return false, err
	case attachment.DeletionTimestamp == nil:
		return false, halted("the attachment is not being deleted")
	}
	return slices.Contains(attachment.Finalizers, volume.Finalizer), nil
}

func (l *lane) removeFinalizer(ctx context.Context, step plan.Step) error {
	const finished = needless("the driver has finished the detach")
	volume := step.Volume
	done, err := poll(ctx, cloudPoll, pendingPatience, func() (bool, error) {
		driverActs, err := l.awaitDriver(ctx, volume)
		switch {
		case err != nil:
			return false, err
		case !driverActs:
			return true, finished
		}
		l.hindered = true
		if claimed, err := l.claimed(ctx, volume); claimed || err != nil {
			return false, err
		}
		if lately, err := l.attachedLately(ctx, volume); lately || err != nil {
			return false, err
		}
		return l.stripIfOff(ctx, step)
	})
	if !done && err == nil {
		return postponed("an operation on the disk is still pending")
	}
	if done {
		l.endDriverWait(ctx)
	}
	if errors.Is(err, kube.ErrGone) {
		return finished
	}
	return err
}

// attachedLately reports whether a lagging cloud could still show the disk as it
// was before the attach, which looks the same as off.
func (l *lane) attachedLately(ctx context.Context, volume *plan.Volume) (bool, error) {
	if volume.MachineGone || l.detached {
		return false, nil
	}
	attachment, err := l.attachments.get(ctx, volume.Attachment)
	return attachment != nil && time.Since(attachment.DeletionTimestamp.Time) < secondRead, err
}

// stripIfOff is not done while an operation may be pending on the disk.
func (l *lane) stripIfOff(ctx context.Context, step plan.Step) (done bool, err error) {
	volume := step.Volume
	err = l.proven(ctx, step, volume.Query(), func(ctx context.Context, inventory providers.Inventory) error {
		disk := inventory.Disks[volume.Disk]
		off, evidence := volume.Off(inventory)
		detaching := slices.ContainsFunc(disk.Holders, func(h providers.Holder) bool { return h.Detaching })
		if disk.Busy || !off && detaching {
			return nil
		}
		if !off {
			return halted(evidence)
		}
		// Whoever detached the disk had claimed it first, so this read must come second.
		if claimed, err := l.claimed(ctx, volume); claimed || err != nil {
			return err
		}
		done = true
		return l.strip(ctx, step)
	})
	return done, err
}

func (l *lane) strip(ctx context.Context, step plan.Step) error {
	finalizer := step.Volume.Finalizer
	stripped, err := l.kube.Attachments().Update(ctx, step.Target.Name, step.Target.UID, func(a *storagev1.VolumeAttachment) (kube.Fields, error) {
		if !slices.Contains(a.Finalizers, finalizer) {
			return nil, kube.ErrGone
		}
		others := slices.DeleteFunc(a.Finalizers, func(name string) bool { return name == finalizer })
		return kube.Fields{"metadata": kube.Fields{"finalizers": others}}, nil
	})
	// An update that lets the object go may be answered with the object as it was.
	if err == nil && slices.Contains(stripped.Finalizers, finalizer) {
		if stripped, err = l.attachments.get(ctx, step.Target); stripped != nil {
			return errors.New("the API server kept the finalizer; look for an admission webhook that restores it")
		}
	}
	return err
}

// retryAttach ends the back-off of attachments that failed while the disk was held.
func (l *lane) retryAttach(ctx context.Context, step plan.Step) error {
	const nothingWaits = needless("no attachment is waiting to be tried again")
	if !l.hindered && !step.Volume.Waiting {
		return nothingWaits
	}
	others, err := l.attachments.others(ctx, step.Volume)
	if err != nil {
		return err
	}
	others = slices.DeleteFunc(others, func(a *storagev1.VolumeAttachment) bool { return a.Status.Attached || a.Status.AttachError == nil })
	if len(others) == 0 {
		return nothingWaits
	}
	if err := l.awaitUnclaimed(ctx, step.Volume); err != nil {
		return err
	}
	if err := l.unpaused(ctx); err != nil {
		return err
	}
	for _, waiting := range others {
		for _, value := range []*string{new(time.Now().UTC().Format(time.RFC3339Nano)), nil} {
			if err := l.kube.Attachments().Annotate(ctx, waiting.Name, waiting.UID, marks.RetryAnnotation, value); err != nil {
				return err
			}
		}
	}
	return nil
}
