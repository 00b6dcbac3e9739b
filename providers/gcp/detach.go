package gcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/unmoor/unmoor/internal/sleep"
	"github.com/unmoor/unmoor/providers"
)

const detachPermission = "compute.instances.detachDisk"

func (c *client) Detach(ctx context.Context, request providers.Detach) error {
	machine, device, err := c.findDevice(ctx, request)
	if err != nil {
		return fmt.Errorf("%w: %w", providers.ErrNotDone, err)
	}
	// The numeric id, unlike the name, cannot reach a machine recreated since the read.
	operation, err := once(ctx, func(ctx context.Context) (*compute.Operation, error) {
		return c.api.Instances.DetachDisk(machine.project, machine.location, request.Machine.Incarnation, device).Context(ctx).Do()
	})
	if reply, ok := apiError(err); ok && reply.Code < http.StatusInternalServerError && reply.Code != http.StatusRequestTimeout {
		return fmt.Errorf("%w: %w", providers.ErrNotDone, translate(err))
	}
	if err != nil {
		return fmt.Errorf("detach from %s: %w", machine.name, translate(err))
	}
	return c.await(ctx, machine, operation)
}

// findDevice reads the machine again, for the name under which it has the disk.
func (c *client) findDevice(ctx context.Context, request providers.Detach) (machine resource, device string, err error) {
	if machine, err = parseMachine(string(request.Machine.ID)); err != nil {
		return machine, "", err
	}
	found := c.instances().getOne(ctx, machine)
	if found.err != nil {
		return machine, "", found.err
	}
	if len(found.matches) == 0 {
		return machine, "", fmt.Errorf("instance %s no longer exists", machine.name)
	}
	instance := found.matches[0].item
	if incarnationOf(instance) != request.Machine.Incarnation {
		return machine, "", fmt.Errorf("instance %s has been recreated", machine.name)
	}
	if request.Machine.State == providers.Stopped && stateOf(instance) != providers.Stopped {
		return machine, "", fmt.Errorf("instance %s is now %s", machine.name, instance.Status)
	}
	disk := copyFor(request.Disk.ID, request.Machine.ID)
	i := slices.IndexFunc(instance.Disks, func(attached *compute.AttachedDisk) bool { return sourceOf(attached) == disk })
	switch {
	case i < 0 || disk == "":
		return machine, "", fmt.Errorf("%s is not attached to instance %s", disk, machine.name)
	case instance.Disks[i].Boot:
		return machine, "", fmt.Errorf("%s is the boot disk of instance %s", disk, machine.name)
	}
	return machine, instance.Disks[i].DeviceName, nil
}

func (c *client) await(ctx context.Context, machine resource, operation *compute.Operation) error {
	name := operation.Name
	for waits := 0; operation.Status != "DONE"; waits++ {
		if operation.Name == "" {
			return fmt.Errorf("detach from %s: %w", machine.name, errUnexpectedReply)
		}
		// An overloaded server may end each wait at once.
		if err := sleep.For(ctx, min(firstPause*time.Duration(waits), longestPause)); err != nil {
			return fmt.Errorf("wait for %s: %w", name, err)
		}
		latest, err := retryRead(ctx, func(ctx context.Context) (*compute.Operation, error) {
			return c.api.ZoneOperations.Wait(machine.project, machine.location, name).Context(ctx).Do()
		})
		switch {
		case err == nil:
			operation = latest
		case ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded):
			return fmt.Errorf("wait for %s: %w", name, translate(err))
		}
	}
	return outcomeOf(operation)
}

// outcomeOf reads an operation that is DONE, which says nothing of success.
func outcomeOf(operation *compute.Operation) error {
	if operation.Error == nil {
		return nil
	}
	var causes []string
	for _, cause := range operation.Error.Errors {
		causes = append(causes, cause.Code+": "+cause.Message)
	}
	err := fmt.Errorf("%w: %s failed: %s", providers.ErrNotDone, operation.Name, strings.Join(causes, "; "))
	// The right to act as the instance's service account is checked only now.
	if slices.ContainsFunc(operation.Error.Errors, func(cause *compute.OperationErrorErrors) bool {
		return cause.Code == "SERVICE_ACCOUNT_ACCESS_DENIED"
	}) {
		return fmt.Errorf("%w: %w", providers.ErrCredentials, err)
	}
	return err
}

// CheckDetach asks IAM whether the caller may detach disks from the machine.
func (c *client) CheckDetach(ctx context.Context, request providers.Detach) error {
	machine, err := parseMachine(string(request.Machine.ID))
	if err != nil {
		return err
	}
	reply, err := retryRead(ctx, func(ctx context.Context) (*compute.TestPermissionsResponse, error) {
		question := &compute.TestPermissionsRequest{Permissions: []string{detachPermission}}
		return c.api.Instances.TestIamPermissions(machine.project, machine.location, machine.name, question).Context(ctx).Do()
	})
	if err != nil {
		return fmt.Errorf("test permissions on instance %s: %w", machine.name, translate(err))
	}
	if !slices.Contains(reply.Permissions, detachPermission) {
		return fmt.Errorf("%w: %s is not granted on instance %s", providers.ErrCredentials, detachPermission, machine.name)
	}
	return nil
}
