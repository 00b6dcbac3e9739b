package gcp

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/unmoor/unmoor/providers"
)

func (c *client) Detach(ctx context.Context, request providers.Detach) error {
	machine, err := c.readAgain(ctx, request.Machine)
	if err != nil {
		return notDone(err)
	}
	device, err := deviceOf(machine, request)
	if err != nil {
		return notDone(err)
	}
	operation, err := sendOnce(ctx, request.NotAfter, func(ctx context.Context) (*compute.Operation, error) {
		return c.api.detachDisk(ctx, machine, device)
	})
	if err != nil {
		return fmt.Errorf("detach from %s: %w", machine.name, err)
	}
	return c.await(ctx, machine.resource, operation)
}

// deviceOf returns the name under which a stopped machine has the disk. A
// machine in any other state is refused whatever the request says of it: that
// may be a successor, read under the name of the dead machine.
func deviceOf(machine located[compute.Instance], request providers.Detach) (string, error) {
	instance := machine.item
	if stateOf(instance) != providers.Stopped {
		return "", fmt.Errorf("instance %s is now %s", machine.name, instance.Status)
	}
	disk := copyFor(request.Disk.ID, request.Machine.ID)
	i := slices.IndexFunc(instance.Disks, func(attached *compute.AttachedDisk) bool { return sourceOf(attached) == disk })
	switch {
	case i < 0 || disk == "":
		return "", fmt.Errorf("%s is not attached to instance %s", disk, machine.name)
	case instance.Disks[i].Boot:
		return "", fmt.Errorf("%s is the boot disk of instance %s", disk, machine.name)
	}
	return instance.Disks[i].DeviceName, nil
}

func (c *client) await(ctx context.Context, machine resource, operation *compute.Operation) error {
	name := operation.Name
	// The pauses matter when an overloaded server ends each wait at once.
	pauses := wait.Backoff{Duration: firstPause, Factor: 2, Steps: 5}.DelayFunc()
	err := pauses.Until(ctx, true, false, func(ctx context.Context) (bool, error) {
		if operation.Status == statusDone {
			return true, nil
		}
		latest, err := retryRead(ctx, func(ctx context.Context) (*compute.Operation, error) {
			return c.api.awaitOperation(ctx, machine, name)
		})
		switch {
		case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
			return false, nil
		case err != nil:
			return false, translate(err)
		case latest.Name != name:
			return false, errUnexpectedReply
		}
		operation = latest
		return operation.Status == statusDone, nil
	})
	if err != nil {
		return fmt.Errorf("wait for %s: %w", name, err)
	}
	return outcomeOf(operation)
}

func (c *client) CheckDetach(ctx context.Context, request providers.Detach) error {
	return c.checkPermissions(ctx, request.Machine.ID, "compute.instances.detachDisk")
}
