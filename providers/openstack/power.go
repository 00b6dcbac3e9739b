package openstack

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/unmoor/unmoor/providers"
)

// starts are the actions after which a guest boots or wakes.
var starts = []string{"create", "start", "reboot", "rebuild", "evacuate", "unshelve", "resume", "unpause", "unrescue", "restore", "resize", "revertResize", "migrate"}

// machineWithPower takes the last start from the server's actions, since its own
// record dates only its launch.
func (r *reader) machineWithPower(ctx context.Context, id providers.MachineID, withDisks bool) (providers.Machine, error) {
	var actions []action
	var actionsErr error
	var listing sync.WaitGroup
	listing.Go(func() { actions, actionsErr = r.actions(ctx, id) })
	machine, now, err := r.machine(ctx, id, withDisks)
	listing.Wait()
	if err != nil || now.ID == "" {
		return machine, err
	}
	if actionsErr != nil {
		return providers.Machine{}, actionsErr
	}
	times := []time.Time{time.Time(now.LaunchedAt)}
	for _, a := range actions {
		if slices.Contains(starts, a.Action) {
			times = append(times, time.Time(a.StartTime), time.Time(a.UpdatedAt))
		}
	}
	machine.StartedAt, machine.Busy = slices.MaxFunc(times, time.Time.Compare), now.Task != ""
	switch {
	case now.Locked:
		machine.CannotStop = "the server is locked"
	case now.hostLost():
		machine.CannotStop = "its compute host does not answer, so a stop would wait until the host is back"
	}
	return machine, nil
}

// PowerOff is Nova's only stop. It gives the guest up to a minute, and then cuts the power.
func (c *client) PowerOff(ctx context.Context, request providers.Power) error {
	return c.power(ctx, request, "os-stop")
}

func (c *client) PowerOn(ctx context.Context, request providers.Power) error {
	return c.power(ctx, request, "os-start")
}

// power needs no last look: an id is never reused, and Nova refuses a server that is
// in another state, locked, or busy with a task.
func (c *client) power(ctx context.Context, request providers.Power, verb string) error {
	id := request.Machine.ID
	if err := checkID(id); err != nil {
		return notDone("%w", err)
	}
	s, err := c.logins.session(ctx)
	if err != nil {
		return notDone("%w", err)
	}
	if err := s.compute.write(ctx, request.NotAfter, http.MethodPost, "servers/"+string(id)+"/action", accepted(map[string]any{verb: nil})); err != nil {
		return fmt.Errorf("%s server %s: %w", verb, id, err)
	}
	return nil
}
