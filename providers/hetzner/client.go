package hetzner

import (
	"context"
	"errors"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
	"github.com/unmoor/unmoor/providers/internal/rest"
)

const pageSize = 50

type client struct {
	api                      *hcloud.Client
	budget                   *rest.Budget
	serverIndex, volumeIndex numbered.Index
	busy                     numbered.BusyReader
}

var _ providers.PowerController = (*client)(nil)

var byID = []string{"id:asc"}

func (c *client) servers() numbered.Collection[*hcloud.Server] {
	return numbered.Collection[*hcloud.Server]{
		List: list(func(server *hcloud.Server) int64 { return server.ID },
			func(ctx context.Context, page hcloud.ListOpts) ([]*hcloud.Server, *hcloud.Response, error) {
				return c.api.Server.List(ctx, hcloud.ServerListOpts{ListOpts: page, Sort: byID})
			}),
		Get:   get(c.api.Server.GetByID),
		Index: &c.serverIndex,
	}
}

func (c *client) volumes() numbered.Collection[*hcloud.Volume] {
	return numbered.Collection[*hcloud.Volume]{
		List: list(func(volume *hcloud.Volume) int64 { return volume.ID },
			func(ctx context.Context, page hcloud.ListOpts) ([]*hcloud.Volume, *hcloud.Response, error) {
				return c.api.Volume.List(ctx, hcloud.VolumeListOpts{ListOpts: page, Sort: byID})
			}),
		Get:   get(c.api.Volume.GetByID),
		Index: &c.volumeIndex,
	}
}

func list[T any](id func(T) int64, call func(context.Context, hcloud.ListOpts) ([]T, *hcloud.Response, error)) numbered.List[T] {
	return numbered.List[T]{PageSize: pageSize, ID: id, Page: func(ctx context.Context, page, size int) ([]T, int, error) {
		items, response, err := call(ctx, hcloud.ListOpts{Page: page, PerPage: size})
		if err != nil {
			return nil, 0, classify(err)
		}
		paging := response.Meta.Pagination
		if paging == nil || paging.Page != page {
			return nil, 0, fmt.Errorf("the reply is not page %d of a list", page)
		}
		// last_page may be null.
		return items, max(paging.LastPage, paging.NextPage), nil
	}}
}

func get[T any](call func(context.Context, int64) (*T, *hcloud.Response, error)) func(context.Context, int64) (*T, bool, error) {
	return func(ctx context.Context, id int64) (*T, bool, error) {
		item, _, err := call(ctx, id)
		return item, item != nil, classify(err)
	}
}

// status is that of the API's own error reply, or zero.
func status(err error) int {
	if apiErr, ok := errors.AsType[hcloud.Error](err); ok && apiErr.Response() != nil {
		return apiErr.Response().StatusCode
	}
	return 0
}

func refused(err error) bool { return rest.Refused(status(err)) }

func classify(err error) error {
	// Status 403 also stands for limits and maintenance, which no token cures.
	if rest.Denied(status(err)) && hcloud.IsError(err, hcloud.ErrorCodeUnauthorized, hcloud.ErrorCodeForbidden, "token_readonly") {
		return fmt.Errorf("%w: %w: %s must give a Read & Write token of the cluster's project", providers.ErrCredentials, err, tokenSetting)
	}
	return err
}
