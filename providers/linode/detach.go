package linode

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
)

// Detach returns once the request is accepted: the reply names nothing to wait for.
func (c *client) Detach(ctx context.Context, request providers.Detach) error {
	stillDead := func() error {
		_, err := numbered.ConfirmDead(ctx, c.instances(), request.Machine, toMachine)
		return err
	}
	notBoot := func() error {
		boot, err := c.bootVolumes(ctx, request.Machine.ID)
		if slices.Contains(boot, request.Disk.ID) {
			return errors.New("it is a boot disk")
		}
		return err
	}
	volume, err := numbered.ConfirmDetach(ctx, c.volumes(), request, toDisk, stillDead, notBoot)
	if err == nil {
		err = accepted(ctx, c.api.DetachVolume(ctx, int(volume)))
	}
	if err != nil {
		return fmt.Errorf("linode: detach volume %s from Linode %s: %w", request.Disk.ID, request.Machine.ID, err)
	}
	return nil
}
