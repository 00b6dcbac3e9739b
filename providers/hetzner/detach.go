package hetzner

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
)

// The project's allowance refills by one call a second, and the CSI driver needs it too.
var actionPoll = wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Cap: 2 * time.Second, Steps: math.MaxInt}

func (c *client) Detach(ctx context.Context, request providers.Detach) error {
	if err := c.detach(ctx, request); err != nil {
		return fmt.Errorf("hetzner: detach volume %s from server %s: %w", request.Disk.ID, request.Machine.ID, err)
	}
	return nil
}

func (c *client) detach(ctx context.Context, request providers.Detach) error {
	volume, err := numbered.ConfirmDetach(ctx, c.volumes(), request, toDisk, func() error {
		server, err := numbered.ConfirmDead(ctx, c.servers(), request.Machine, toMachine)
		if server != nil && toMachine(server).Status == offLocked {
			return fmt.Errorf("%w: the server is locked", providers.ErrBusy)
		}
		return err
	})
	if err != nil {
		return err
	}
	action, _, err := c.api.Volume.Detach(ctx, &hcloud.Volume{ID: volume})
	if err := accepted(action, err); err != nil || ended(action) {
		return err
	}
	if err := c.await(ctx, action.ID); err != nil {
		return fmt.Errorf("wait for action %d: %w", action.ID, err)
	}
	return nil
}

func (c *client) await(ctx context.Context, id int64) error {
	next := actionPoll.DelayFunc()
	delay := wait.DelayFunc(func() time.Duration { return next() + c.budget.Pause(ctx) })
	return delay.Until(ctx, false, true, func(ctx context.Context) (bool, error) {
		action, _, err := c.api.Volume.Action.GetByID(ctx, id)
		switch {
		case err != nil:
			return false, classify(err)
		case action == nil || action.ID != id:
			return false, errors.New("the API does not know it")
		}
		return ended(action), failure(action)
	})
}
