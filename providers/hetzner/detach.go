package hetzner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/unmoor/unmoor/internal/sleep"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
	"github.com/unmoor/unmoor/providers/internal/rest"
)

// The project's allowance refills by one call a second, and the CSI driver needs it too.
const (
	firstPoll   = 500 * time.Millisecond
	slowestPoll = 2 * time.Second
)

func (c *client) Detach(ctx context.Context, request providers.Detach) error {
	if err := c.detach(ctx, request); err != nil {
		return fmt.Errorf("hetzner: detach volume %s from server %s: %w", request.Disk.ID, request.Machine.ID, err)
	}
	return nil
}

func (c *client) detach(ctx context.Context, request providers.Detach) error {
	volume, err := numbered.ConfirmHolder(ctx, c.volumes(), request, toDisk)
	if err != nil {
		return fmt.Errorf("%w: %w", providers.ErrNotDone, err)
	}
	action, _, err := c.api.Volume.Detach(ctx, &hcloud.Volume{ID: volume})
	switch {
	case rest.Refused(status(err)):
		return fmt.Errorf("%w: %w", providers.ErrNotDone, classify(err))
	case err != nil:
		return err
	case action.ID == 0:
		return errors.New("the reply names no action")
	}
	return c.await(ctx, action)
}

func (c *client) await(ctx context.Context, action *hcloud.Action) error {
	id := action.ID
	for wait := firstPoll; ; wait = min(2*wait, slowestPoll) {
		switch action.Status {
		case hcloud.ActionStatusSuccess:
			return nil
		case hcloud.ActionStatusError:
			return fmt.Errorf("%w: action %d failed: %s (%s)", providers.ErrNotDone, id, action.ErrorMessage, action.ErrorCode)
		}
		err := sleep.For(ctx, wait)
		if err == nil {
			action, _, err = c.api.Volume.Action.GetByID(ctx, id)
		}
		if err != nil {
			return fmt.Errorf("wait for action %d: %w", id, classify(err))
		}
		if action == nil || action.ID != id {
			return fmt.Errorf("wait for action %d: the API does not know it", id)
		}
	}
}
