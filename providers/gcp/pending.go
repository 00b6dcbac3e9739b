package gcp

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
)

const (
	operationFields = "kind,nextPageToken,items(operationType,status,insertTime,targetLink,targetId)"
	recentPage      = 200
	// listingLag allows for an operation that shows in a list later than it began.
	listingLag = time.Minute
)

// listPending returns a zone's unfinished operations on instances.
//
// A filter finds them all, but is charged for every finished one that it skips,
// against a quota that the whole project shares and that cannot be raised. So the
// newest page is read unfiltered. That is enough if it reaches back to the zone's
// horizon: the time before which an earlier read saw every operation finished.
func (c *client) listPending(ctx context.Context, at zone) ([]*compute.Operation, error) {
	known, _ := c.horizons.Load(at)
	horizon, _ := known.(time.Time)
	recent, err := c.operationPage(ctx, at,
		googleapi.QueryParameter("orderBy", "creationTimestamp desc"), googleapi.QueryParameter("maxResults", strconv.Itoa(recentPage)))
	if err != nil {
		return nil, err
	}
	operations := recent.Items
	if recent.NextPageToken != "" && !slices.ContainsFunc(operations, func(o *compute.Operation) bool { return beganBefore(o, horizon) }) {
		if operations, err = c.listFiltered(ctx, at); err != nil {
			return nil, err
		}
	}
	pending := slices.DeleteFunc(slices.Clone(operations), func(o *compute.Operation) bool {
		return o.Status == statusDone || changes[o.OperationType] == 0 || !strings.Contains(o.TargetLink, "/instances/")
	})
	if len(recent.Items) > 0 {
		horizon = timeOf(recent.Items[0].InsertTime).Add(-listingLag)
		for _, operation := range pending {
			if began := timeOf(operation.InsertTime); began.Before(horizon) {
				horizon = began
			}
		}
		c.horizons.Store(at, horizon)
	}
	return pending, nil
}

func beganBefore(operation *compute.Operation, horizon time.Time) bool {
	began := timeOf(operation.InsertTime)
	return !began.IsZero() && began.Before(horizon)
}

func (c *client) listFiltered(ctx context.Context, at zone) (operations []*compute.Operation, err error) {
	for token := ""; ; {
		page, err := c.operationPage(ctx, at, listOptions(`status ne "DONE"`, token)...)
		if err != nil {
			return nil, err
		}
		operations = append(operations, page.Items...)
		if token = page.NextPageToken; token == "" {
			return operations, nil
		}
	}
}

func (c *client) operationPage(ctx context.Context, at zone, options ...googleapi.CallOption) (*compute.OperationList, error) {
	page, err := retryRead(ctx, func(ctx context.Context) (*compute.OperationList, error) {
		return c.api.listOperations(ctx, at, options)
	})
	if err == nil && page.Kind != "compute#operationList" {
		return nil, errUnexpectedReply
	}
	return page, err
}

// nameOf returns the path of the instance with a numeric id, or nothing if it is gone.
func (c *client) nameOf(ctx context.Context, at zone, id uint64) (string, error) {
	instance, err := retryRead(ctx, func(ctx context.Context) (*compute.Instance, error) {
		return c.api.getInstance(ctx, at.project, at.name, strconv.FormatUint(id, 10), "selfLink")
	})
	if reply, ok := apiError(err); ok && notFound(reply) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("read instance %d in %s of project %s: %w", id, at.name, at.project, translate(err))
	}
	return linkPath(instance.SelfLink), nil
}
