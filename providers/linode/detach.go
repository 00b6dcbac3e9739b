package linode

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
	"github.com/unmoor/unmoor/providers/internal/rest"
)

// Detach returns once the request is accepted: the reply names nothing to wait for.
func (c *client) Detach(ctx context.Context, request providers.Detach) error {
	if err := c.detach(ctx, request); err != nil {
		return fmt.Errorf("linode: detach volume %s from Linode %s: %w", request.Disk.ID, request.Machine.ID, err)
	}
	return nil
}

func (c *client) detach(ctx context.Context, request providers.Detach) error {
	volume, err := c.detachable(ctx, request)
	if err != nil {
		return fmt.Errorf("%w: %w", providers.ErrNotDone, err)
	}
	err = c.api.DetachVolume(ctx, int(volume))
	switch {
	case rest.Refused(status(err)):
		return fmt.Errorf("%w: %w", providers.ErrNotDone, classify(ctx, err))
	case err != nil:
		return classify(ctx, err)
	}
	return nil
}

func (c *client) detachable(ctx context.Context, request providers.Detach) (int64, error) {
	boot, err := c.bootVolumes(ctx, request.Machine.ID)
	if err != nil {
		return 0, err
	}
	if slices.Contains(boot, request.Disk.ID) {
		return 0, errors.New("it is a boot disk")
	}
	return numbered.ConfirmHolder(ctx, c.volumes(), request, toDisk)
}
