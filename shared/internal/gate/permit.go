package gate

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/clouds"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
)

// Permit is the means to make one write. Its calls to the cloud carry its expiry, past
// which nothing is sent. They wait for the reply as long as their context allows.
type Permit struct {
	Kube kube.Client
	// Node is the silent node as just read, if the write needs that and it exists.
	Node *corev1.Node

	needs     safety.Needs
	cloud     *clouds.Cloud
	inventory providers.Inventory
	// expires is zero for a write that rests on no cloud's answer.
	expires time.Time
}

// Detach takes the disk off the machine that was proven dead.
func (p Permit) Detach(ctx context.Context, volume *plan.Volume, force bool) error {
	client, err := clientFor[providers.Client](ctx, p, safety.DiskHeld)
	if err != nil {
		return err
	}
	return client.Detach(ctx, providers.Detach{Disk: p.inventory.Disks[volume.Disk], Machine: p.inventory.Machines[volume.Holder], Force: force, NotAfter: p.expires})
}

// PowerOff stops the machine that was shown to hang.
func (p Permit) PowerOff(ctx context.Context, power *safety.Power) error {
	client, err := clientFor[providers.PowerController](ctx, p, safety.MachineHung)
	if err != nil {
		return err
	}
	return client.PowerOff(ctx, providers.Power{Machine: p.inventory.Machines[power.Machine], NotAfter: p.expires})
}

// PowerOn starts the machine that was shown to be empty.
func (p Permit) PowerOn(ctx context.Context, power *safety.Power) error {
	client, err := clientFor[providers.PowerController](ctx, p, safety.MachineEmpty)
	if err != nil {
		return err
	}
	return client.PowerOn(ctx, providers.Power{Machine: p.inventory.Machines[power.Machine], NotAfter: p.expires})
}

// clientFor lends the cloud's client only to the write for which the permit was given.
func clientFor[Client any](ctx context.Context, p Permit, proven safety.Needs) (none Client, err error) {
	if !p.needs.Has(proven) {
		return none, errors.Join(errors.New("the permit is for another kind of write"), providers.ErrNotDone)
	}
	client, err := p.cloud.Client(ctx)
	if err != nil {
		return none, errors.Join(err, providers.ErrNotDone)
	}
	able, can := client.(Client)
	if !can {
		return none, errors.Join(errors.New("this cloud's provider cannot power machines off or on"), providers.ErrNotDone)
	}
	return able, nil
}
