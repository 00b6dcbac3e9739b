package apply

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/unmoor/unmoor/shared/internal/safety"
)

// The cloud's answers are seconds old, and Kubernetes may know better. These checks
// keep a detach from racing the driver's, or from hitting the disk's next machine.

// notMovedOn refuses if Kubernetes shows the disk on, or on its way to, another node.
// That cannot matter where a detach names its machine.
func (d *detachment) notMovedOn(ctx context.Context) error {
	if d.volume.Traits.DetachNamesMachine {
		return nil
	}
	others, err := d.attachments.others(ctx, d.volume)
	for _, other := range others {
		switch {
		case other.Status.Attached:
			return safety.Replan.Because("Kubernetes shows the disk attached to node %s", other.Spec.NodeName)
		case other.Status.AttachError == nil && d.now().Sub(other.CreationTimestamp.Time) < safety.DriverTimeout(d.volume.Traits):
			return safety.Wait.Because("the first try to attach the disk to node %s may be succeeding", other.Spec.NodeName)
		}
	}
	return err
}

// lastLook comes between the gate's proof and the request.
func (d *detachment) lastLook(ctx context.Context) error {
	var reads errgroup.Group
	reads.Go(func() error { return d.notMovedOn(ctx) })
	reads.Go(func() error { return d.noNewDetach(ctx) })
	reads.Go(func() error { return d.driverStillFails(ctx) })
	return reads.Wait()
}

// noNewDetach refuses if the driver has got a detach to make since the plan. Kubernetes
// may have made an attachment again meanwhile, under the same name, and deleted that too.
func (d *detachment) noNewDetach(ctx context.Context) error {
	attachments, err := d.attachments.toHolder(ctx, d.volume)
	for _, a := range attachments {
		planned := d.volume.AwaitDriver && a.UID == d.volume.Attachment.UID || slices.Contains(d.volume.Deleted, a.UID)
		if a.DeletionTimestamp != nil && !planned {
			return safety.Replan.Because("an attachment has been deleted meanwhile, so the driver goes first")
		}
	}
	return err
}

// driverStillFails refuses if the driver has finished the detach that it was failing at.
func (d *detachment) driverStillFails(ctx context.Context) error {
	if d.volume.Traits.DetachNamesMachine || d.driverless {
		return nil
	}
	attachment, err := d.awaitDriver(ctx, d.volume)
	if err == nil && attachment == nil {
		return safety.Wait.Because("the driver has finished the detach")
	}
	return err
}
