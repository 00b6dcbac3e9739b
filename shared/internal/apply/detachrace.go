package apply

import (
	"context"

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
	reads.Go(func() error { return d.driverUnchanged(ctx) })
	return reads.Wait()
}

// driverUnchanged refuses if the driver has got a detach to make since the plan, or
// has finished the one that it was failing at.
func (d *detachment) driverUnchanged(ctx context.Context) error {
	switch {
	case !d.volume.AwaitDriver && d.volume.Attachment.Name != "":
		attachment, err := d.attachments.get(ctx, d.volume.Attachment)
		if attachment != nil && attachment.DeletionTimestamp != nil {
			return safety.Replan.Because("the attachment has been deleted meanwhile, so the driver goes first")
		}
		return err
	case !d.volume.Traits.DetachNamesMachine && !d.driverless:
		attachment, err := d.awaitDriver(ctx, d.volume)
		if err == nil && attachment == nil {
			return safety.Wait.Because("the driver has finished the detach")
		}
		return err
	}
	return nil
}
