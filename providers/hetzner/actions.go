package hetzner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
)

var newestFirst = []string{"id:desc"}

func actionID(action *hcloud.Action) int64 { return action.ID }

// runningVolumeActions lists every volume action of the project that has yet to end.
func (c *client) runningVolumeActions(ctx context.Context) ([]numbered.Operation, error) {
	running := []hcloud.ActionStatus{hcloud.ActionStatusRunning}
	actions, err := list(actionID, func(ctx context.Context, page hcloud.ListOpts) ([]*hcloud.Action, *hcloud.Response, error) {
		return c.api.Volume.Action.List(ctx, hcloud.ActionListOpts{ListOpts: page, Status: running, Sort: byID})
	}).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the volumes' running actions: %w", err)
	}
	return toOperations(slices.Collect(maps.Values(actions))), nil
}

// volumeActions adds the project's newest volume actions to the running ones, so
// that an attach shows even if it ends while the volumes are read.
func (c *client) volumeActions(ctx context.Context, running func() ([]numbered.Operation, error)) ([]numbered.Operation, error) {
	var (
		newest    []*hcloud.Action
		newestErr error
		reading   sync.WaitGroup
	)
	reading.Go(func() {
		newest, _, newestErr = list(actionID, func(ctx context.Context, page hcloud.ListOpts) ([]*hcloud.Action, *hcloud.Response, error) {
			return c.api.Volume.Action.List(ctx, hcloud.ActionListOpts{ListOpts: page, Sort: newestFirst})
		}).Page(ctx, 1, pageSize)
	})
	operations, err := running()
	reading.Wait()
	if err == nil && newestErr != nil {
		err = fmt.Errorf("read the volumes' newest actions: %w", newestErr)
	}
	return slices.Concat(operations, toOperations(newest)), err
}

func toOperations(actions []*hcloud.Action) []numbered.Operation {
	operations := make([]numbered.Operation, len(actions))
	for i, action := range actions {
		op := numbered.Operation{ID: action.ID, Attach: action.Command == "attach_volume", Detach: action.Command == "detach_volume", Ended: ended(action)}
		for _, resource := range action.Resources {
			switch resource.Type {
			case hcloud.ActionResourceTypeVolume:
				op.Disk = numbered.Format[providers.DiskID](resource.ID)
			case hcloud.ActionResourceTypeServer:
				op.Machine = numbered.Format[providers.MachineID](resource.ID)
			}
		}
		operations[i] = op
	}
	return operations
}

func ended(action *hcloud.Action) bool {
	return action.Status == hcloud.ActionStatusSuccess || action.Status == hcloud.ActionStatusError
}

// serverActions returns a server's newest actions.
func (c *client) serverActions(ctx context.Context, id providers.MachineID) ([]*hcloud.Action, error) {
	number, err := numbered.Parse(id)
	if err != nil {
		return nil, err
	}
	actions, _, err := list(actionID, func(ctx context.Context, page hcloud.ListOpts) ([]*hcloud.Action, *hcloud.Response, error) {
		return c.api.Server.Action.ListFor(ctx, &hcloud.Server{ID: number}, hcloud.ActionListOpts{ListOpts: page, Sort: newestFirst})
	}).Page(ctx, 1, pageSize)
	return actions, err
}

// accepted classes the reply to a write.
func accepted(action *hcloud.Action, err error) error {
	switch {
	case refused(err) && hcloud.IsError(err, hcloud.ErrorCodeLocked, hcloud.ErrorCodeConflict):
		return fmt.Errorf("%w: %w", providers.ErrBusy, err)
	case refused(err):
		return fmt.Errorf("%w: %w", providers.ErrNotDone, classify(err))
	case err != nil:
		return err
	case action.ID == 0:
		return errors.New("the reply names no action")
	}
	return failure(action)
}

func failure(action *hcloud.Action) error {
	if action.Status == hcloud.ActionStatusError {
		return fmt.Errorf("%w: action %d failed: %s (%s)", providers.ErrNotDone, action.ID, action.ErrorMessage, action.ErrorCode)
	}
	return nil
}
