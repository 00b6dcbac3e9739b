package gcp

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"google.golang.org/api/compute/v1"

	"github.com/unmoor/unmoor/providers"
)

// groupKey is the metadata that a managed instance group puts on its machines.
const groupKey = "created-by"

var tpuType = regexp.MustCompile(`/machineTypes/(?:ct|tpu)\d`)

// addPower answers Query.Power, but for the operations that have not yet changed the status.
func addPower(machine *providers.Machine, instance *compute.Instance) {
	machine.StartedAt = timeOf(instance.LastStartTimestamp)
	machine.CannotStop = whyNoStop(instance)
	machine.LocalDisks = slices.ContainsFunc(instance.Disks, func(disk *compute.AttachedDisk) bool { return disk.Type == "SCRATCH" })
	machine.InGroup = instance.Metadata != nil &&
		slices.ContainsFunc(instance.Metadata.Items, func(item *compute.MetadataItems) bool { return item.Key == groupKey })
	machine.Busy = machine.Stopping || starting(instance) || instance.Status == "SUSPENDING"
}

func whyNoStop(instance *compute.Instance) string {
	if tpuType.MatchString(instance.MachineType) {
		return "it has a TPU, so it can only be deleted"
	}
	return ""
}

// starting matters because lastStartTimestamp may change only once the start is over.
func starting(instance *compute.Instance) bool {
	return slices.Contains([]string{"PENDING", "PROVISIONING", "STAGING"}, instance.Status)
}

// PowerOff skips the optional graceful shutdown. Compute Engine still gives the
// guest up to two minutes in STOPPING, and has nothing more abrupt.
func (c *client) PowerOff(ctx context.Context, request providers.Power) error {
	machine, err := c.readAgain(ctx, request.Machine)
	if err != nil {
		return notDone(err)
	}
	if reason := whyNoStop(machine.item); reason != "" {
		return notDone(fmt.Errorf("instance %s cannot be stopped: %s", machine.name, reason))
	}
	if read := request.Machine.StartedAt; starting(machine.item) || !read.IsZero() && timeOf(machine.item.LastStartTimestamp).After(read) {
		return notDone(fmt.Errorf("instance %s has been started again", machine.name))
	}
	return sendPower(ctx, "stop", request, func(ctx context.Context) (*compute.Operation, error) {
		// The API refuses unless told to discard a Local SSD, so one is lost only if the caller knew of it.
		return c.api.stop(ctx, machine, request.Machine.LocalDisks)
	})
}

func (c *client) PowerOn(ctx context.Context, request providers.Power) error {
	machine, err := c.readAgain(ctx, request.Machine)
	if err != nil {
		return notDone(err)
	}
	if stateOf(machine.item) != providers.Stopped {
		return notDone(fmt.Errorf("instance %s is %s", machine.name, machine.item.Status))
	}
	return sendPower(ctx, "start", request, func(ctx context.Context) (*compute.Operation, error) {
		return c.api.start(ctx, machine)
	})
}

func sendPower(ctx context.Context, verb string, request providers.Power, call func(context.Context) (*compute.Operation, error)) error {
	operation, err := sendOnce(ctx, request.NotAfter, call)
	if err == nil {
		err = outcomeOf(operation)
	}
	if err != nil {
		return fmt.Errorf("%s instance %s: %w", verb, request.Machine.Name, err)
	}
	return nil
}

func (c *client) CheckPower(ctx context.Context, request providers.Power) error {
	return c.checkPermissions(ctx, request.Machine.ID, "compute.instances.stop", "compute.instances.start")
}
