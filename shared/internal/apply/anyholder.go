package apply

import (
	"context"
	"fmt"
	"time"

	"github.com/unmoor/unmoor/internal/sleep"
	"github.com/unmoor/unmoor/shared/internal/plan"
)

// Where a detach hits whoever holds the disk, a cloud's answer that is a few
// seconds old can send it to the disk's next machine. These guard against that.

// outlastLag waits unless the driver is still failing to detach: it, or another
// invocation, may just have freed the disk. The claim keeps new detaches away meanwhile.
func (d *detachment) outlastLag(ctx context.Context) error {
	if d.volume.Traits.DetachNamesMachine {
		return nil
	}
	driverActs, err := d.awaitDriver(ctx, d.volume)
	if d.driverless = !driverActs; err != nil || driverActs {
		return err
	}
	return sleep.For(ctx, secondRead)
}

// quietElsewhere reports whether Kubernetes shows no sign that the disk has moved on.
func (d *detachment) quietElsewhere(ctx context.Context) (bool, error) {
	if d.volume.Traits.DetachNamesMachine {
		return true, nil
	}
	others, err := d.attachments.others(ctx, d.volume)
	for _, other := range others {
		switch {
		case other.Status.Attached:
			return false, halted(fmt.Sprintf("Kubernetes shows the disk attached to node %s", other.Spec.NodeName))
		case other.Status.AttachError == nil && time.Since(other.CreationTimestamp.Time) < plan.DriverPatience:
			return false, err // its first try may be succeeding
		}
	}
	return err == nil, err
}

// stillQuiet is the last look before the request, at the driver's detach too.
func (d *detachment) stillQuiet(ctx context.Context) (bool, error) {
	if err := d.notTheDriversTurn(ctx); err != nil {
		return false, err
	}
	if !d.volume.Traits.DetachNamesMachine && !d.driverless {
		if driverActs, err := d.awaitDriver(ctx, d.volume); !driverActs {
			return false, err
		}
	}
	return d.quietElsewhere(ctx)
}
