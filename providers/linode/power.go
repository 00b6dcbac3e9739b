package linode

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
)

var powerActions = []linodego.EventAction{
	linodego.ActionLinodeShutdown,
	// The rest end with the Linode started.
	linodego.ActionLinodeBoot, linodego.ActionLinodeReboot, linodego.ActionLassieReboot, linodego.ActionHostReboot,
	linodego.ActionLinodePowerOffOn, linodego.ActionLinodeRebuild,
}

// PowerOff queues a shutdown job: the API has no call that cuts the power.
func (c *client) PowerOff(ctx context.Context, request providers.Power) error {
	return power(ctx, "shut down", request, c.api.ShutdownInstance)
}

// PowerOn boots the configuration profile that was booted last.
func (c *client) PowerOn(ctx context.Context, request providers.Power) error {
	return power(ctx, "boot", request, func(ctx context.Context, id int) error { return c.api.BootInstance(ctx, id, 0) })
}

func power(ctx context.Context, what string, request providers.Power, call func(context.Context, int) error) error {
	instance, err := numbered.ConfirmPower(request)
	if err == nil {
		err = accepted(ctx, call(ctx, int(instance)))
	}
	if err != nil {
		return fmt.Errorf("linode: %s Linode %s: %w", what, request.Machine.ID, err)
	}
	return nil
}

// addPower answers Query.Power, or removes the machines for which it cannot.
func addPower(machines map[providers.MachineID]providers.Machine, powerEvents func() ([]linodego.Event, error)) error {
	events, err := powerEvents()
	if err != nil && !errors.Is(err, errNoEvents) {
		clear(machines)
		return err
	}
	for asked, machine := range machines {
		if err != nil && machine.Name != "" {
			// Lassie may just have rebooted it, and nothing else would show that.
			machine.CannotStop = "the token lacks the scope events:read_only, which tells when a Linode was last booted"
		}
		for _, event := range events {
			if entityOf[providers.MachineID](event, linodego.EntityLinode) == machine.ID {
				notePowerEvent(&machine, event)
			}
		}
		machines[asked] = machine
	}
	return nil
}

func notePowerEvent(machine *providers.Machine, event linodego.Event) {
	machine.Busy = machine.Busy || !ended(event)
	if event.Action == linodego.ActionLinodeShutdown || slices.Contains([]linodego.EventStatus{linodego.EventFailed, linodego.EventCanceled}, event.Status) {
		return
	}
	if event.Created != nil && event.Created.After(machine.StartedAt) {
		machine.StartedAt = *event.Created
	}
	if !ended(event) && machine.State == providers.Stopped {
		machine.State, machine.Status = providers.Unknown, "offline, with a boot queued"
	}
}
