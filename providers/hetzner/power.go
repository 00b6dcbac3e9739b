package hetzner

import (
	"context"
	"fmt"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
)

var (
	startCommands = []string{"create_server", "start_server", "reboot_server", "reset_server", "rebuild_server"}
	stopCommands  = []string{"stop_server", "shutdown_server"}
)

// PowerOff cuts the power. The API's "shutdown" only signals a guest that may be deaf.
func (c *client) PowerOff(ctx context.Context, request providers.Power) error {
	return power(ctx, "power off", request, c.api.Server.Poweroff)
}

func (c *client) PowerOn(ctx context.Context, request providers.Power) error {
	return power(ctx, "power on", request, c.api.Server.Poweron)
}

func power(
	ctx context.Context, what string, request providers.Power, call func(context.Context, *hcloud.Server) (*hcloud.Action, *hcloud.Response, error),
) error {
	server, err := numbered.ConfirmPower(request)
	if err == nil {
		action, _, callErr := call(ctx, &hcloud.Server{ID: server})
		err = accepted(action, callErr)
	}
	if err != nil {
		return fmt.Errorf("hetzner: %s server %s: %w", what, request.Machine.ID, err)
	}
	return nil
}

// addPower answers Query.Power from a server's actions. A reboot from inside the
// guest leaves none.
func addPower(machine *providers.Machine, actions []*hcloud.Action) {
	for _, action := range actions {
		starts := slices.Contains(startCommands, action.Command)
		if starts && action.Status != hcloud.ActionStatusError && action.Started.After(machine.StartedAt) {
			machine.StartedAt = action.Started
		}
		if !ended(action) && (starts || slices.Contains(stopCommands, action.Command)) {
			machine.Busy = true
		}
	}
}
