package apply

import (
	"context"
	"fmt"
	"time"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/sleep"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/proof"
	"github.com/unmoor/unmoor/shared/internal/state"
)

const (
	// secondRead outlasts a cloud's replicas that lag behind an attach.
	secondRead = 10 * time.Second
	// attachPatience is how long the driver is watched as it attaches.
	attachPatience = 30 * time.Second
)

// reattach has the driver attach again, by telling it that the attach never finished.
func (l *lane) reattach(ctx context.Context, step plan.Step) error {
	err := l.awaitUnclaimed(ctx, step.Volume)
	if err == nil {
		l.endDriverWait(ctx)
		err = l.ifMissing(ctx, step, func(context.Context) error { return nil })
	}
	if err == nil {
		err = sleep.For(ctx, secondRead)
	}
	if err == nil {
		err = l.ifMissing(ctx, step, func(ctx context.Context) error { return l.markDetached(ctx, step) })
	}
	if err != nil {
		return err
	}
	attachment, err := l.attachments.await(ctx, step.Target, attachPatience, func(a *storagev1.VolumeAttachment) bool { return a.Status.Attached })
	switch {
	case err != nil || attachment == nil || attachment.Status.Attached:
		return err
	case attachment.Status.AttachError != nil:
		return fmt.Errorf("the driver cannot attach the disk: %s", attachment.Status.AttachError.Message)
	}
	return underWay("the driver has not finished the attach yet")
}

// ifMissing calls write if the disk is still free, and no pod has started without it.
func (l *lane) ifMissing(ctx context.Context, step plan.Step, write func(context.Context) error) error {
	volume := step.Volume
	query := providers.Query{Machines: []providers.MachineID{volume.Home}, Disks: []providers.DiskID{volume.Disk}, Operations: true}
	return l.proven(ctx, step, query, func(ctx context.Context, inventory providers.Inventory) error {
		switch disk, read := inventory.Disks[volume.Disk]; {
		case proof.Holds(disk, volume.Home):
			return needless("the cloud now shows the disk on the node's machine")
		case !read || disk.NotFound || disk.Busy || len(disk.Holders) > 0 && !disk.Shareable:
			return halted("the disk is not free any more")
		case inventory.Machines[volume.Home].State != providers.Running:
			return halted("the node's machine is not running any more")
		}
		// Kubernetes would forget the attachment, and not ask for it again.
		switch node, err := l.kube.Nodes().Get(ctx, volume.Node.Name); {
		case err != nil:
			return err
		case node == nil || node.UID != volume.Node.UID:
			return halted(fmt.Sprintf("node %s has been deleted", volume.Node.Name))
		}
		for _, waiting := range volume.Pods {
			switch pod, err := l.kube.Pods(waiting.Namespace).Get(ctx, waiting.Name); {
			case err != nil:
				return err
			case pod == nil || pod.UID != waiting.UID || state.Started(pod):
				return halted(fmt.Sprintf("%s no longer waits for the disk", waiting))
			}
		}
		return write(ctx)
	})
}

func (l *lane) markDetached(ctx context.Context, step plan.Step) error {
	_, err := l.kube.Attachments().Update(ctx, step.Target.Name, step.Target.UID, func(a *storagev1.VolumeAttachment) (kube.Fields, error) {
		if a.DeletionTimestamp != nil || !a.Status.Attached {
			return nil, needless("the attachment no longer says attached")
		}
		return kube.Fields{"status": kube.Fields{"attached": false}}, nil
	}, "status")
	return err
}
