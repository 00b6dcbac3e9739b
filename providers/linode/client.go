package linode

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
	"github.com/unmoor/unmoor/providers/internal/rest"
)

const (
	pageSize = 500
	// busyReason refuses a job while another runs on the Linode.
	busyReason = "Linode busy"
)

type client struct {
	api                        *linodego.Client
	instanceIndex, volumeIndex numbered.Index
	busy                       numbered.BusyReader
}

var (
	_ providers.PowerController = (*client)(nil)
	_ providers.PowerChecker    = (*client)(nil)
)

func (c *client) instances() numbered.Collection[linodego.Instance] {
	return numbered.Collection[linodego.Instance]{
		List:  list(func(instance linodego.Instance) int64 { return int64(instance.ID) }, "", c.api.ListInstances),
		Get:   get(c.api.GetInstance),
		Index: &c.instanceIndex,
	}
}

func volumeID(volume linodego.Volume) int64 { return int64(volume.ID) }

func (c *client) volumes() numbered.Collection[linodego.Volume] {
	return numbered.Collection[linodego.Volume]{List: list(volumeID, "", c.api.ListVolumes), Get: get(c.api.GetVolume), Index: &c.volumeIndex}
}

// listOf reads a list that belongs to one Linode.
func listOf[T any](
	ctx context.Context, machine providers.MachineID, id func(T) int64, call func(context.Context, int, *linodego.ListOptions) ([]T, error),
) (map[int64]T, error) {
	number, err := numbered.Parse(machine)
	if err != nil {
		return nil, err
	}
	return list(id, "", func(ctx context.Context, options *linodego.ListOptions) ([]T, error) {
		return call(ctx, int(number), options)
	}).All(ctx)
}

func list[T any](id func(T) int64, filter string, call func(context.Context, *linodego.ListOptions) ([]T, error)) numbered.List[T] {
	return numbered.List[T]{PageSize: pageSize, ID: id, Page: func(ctx context.Context, page, size int) ([]T, int, error) {
		options := &linodego.ListOptions{PageOptions: &linodego.PageOptions{Page: page}, PageSize: size, Filter: filter}
		items, err := call(ctx, options)
		if err != nil {
			return nil, 0, classify(ctx, err)
		}
		// Even an empty list has one page.
		if options.Pages == 0 {
			return nil, 0, errors.New("the reply is not a list")
		}
		return items, options.Pages, nil
	}}
}

func get[T any](call func(context.Context, int) (*T, error)) func(context.Context, int64) (T, bool, error) {
	return func(ctx context.Context, id int64) (blank T, exists bool, err error) {
		item, err := call(ctx, int(id))
		switch {
		case status(err) == http.StatusNotFound:
			return blank, false, nil
		case err != nil:
			return blank, false, classify(ctx, err)
		}
		return *item, true, nil
	}
}

// status is that of the API's own error reply, or zero.
func status(err error) int {
	if apiErr, ok := errors.AsType[*linodego.Error](err); ok && apiErr.Response != nil {
		return apiErr.Code
	}
	return 0
}

func classify(ctx context.Context, err error) error {
	switch {
	case rest.Denied(status(err)):
		return fmt.Errorf("%w: %w: %s", providers.ErrCredentials, err, wantedToken)
	case ctx.Err() != nil:
		// linodego keeps only an error's text.
		return ctx.Err()
	}
	return err
}

// accepted classes the reply to a write.
func accepted(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case status(err) == http.StatusBadRequest && strings.Contains(err.Error(), busyReason):
		return fmt.Errorf("%w: %w", providers.ErrBusy, err)
	case rest.Refused(status(err)):
		return fmt.Errorf("%w: %w", providers.ErrNotDone, classify(ctx, err))
	}
	return classify(ctx, err)
}
