package numbered

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	// fewIDs are read one by one without asking how long the list is.
	fewIDs = 2
	// parallelReads is also how many failures end a run of single reads.
	parallelReads = 8
)

// Collection is a List whose items can also be read by id.
type Collection[T any] struct {
	List[T]
	// Get returns false only for the API's own "not found".
	Get func(ctx context.Context, id int64) (T, bool, error)
}

// Found is what became known. An id in neither map could not be read.
type Found[T any] struct {
	// Items may hold more than was asked for.
	Items  map[int64]T
	Absent map[int64]bool
}

// Find reads ids by whichever takes fewer calls, the list or single reads. With
// wholeList it goes through all pages in any case.
func (c Collection[T]) Find(ctx context.Context, ids []int64, wholeList bool) (Found[T], error) {
	pass := c.begin()
	found := Found[T]{Items: pass.items, Absent: map[int64]bool{}}
	wanted := slices.Compact(slices.Sorted(slices.Values(ids)))
	dropSeen := func() {
		wanted = slices.DeleteFunc(wanted, func(id int64) bool { _, seen := pass.items[id]; return seen })
	}

	worthListing := wholeList || len(wanted) > fewIDs
	for worthListing && pass.pagesLeft() > 0 && (wholeList || pass.pagesLeft() <= len(wanted)) {
		if err := pass.next(ctx); err != nil {
			return found, err
		}
		dropSeen()
	}
	if pass.pagesLeft() == 0 && len(wanted) >= len(pass.pages) {
		err := pass.closeSeams(ctx)
		dropSeen()
		if err == nil {
			for _, id := range wanted {
				found.Absent[id] = true
			}
		}
		if !errors.Is(err, ErrShifting) {
			return found, err
		}
	}
	return found, c.getEach(ctx, wanted, found)
}

func (c Collection[T]) getEach(ctx context.Context, ids []int64, found Found[T]) error {
	var (
		mu       sync.Mutex
		failures = map[int64]error{}
		group    errgroup.Group
	)
	group.SetLimit(parallelReads)
	for _, id := range ids {
		mu.Lock()
		hopeless := len(failures) >= parallelReads
		mu.Unlock()
		if hopeless {
			break
		}
		group.Go(func() error {
			item, exists, err := c.One(ctx, id)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err != nil:
				failures[id] = err
			case exists:
				found.Items[id] = item
			default:
				found.Absent[id] = true
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil || len(failures) == 0 {
		return err
	}
	return failures[slices.Min(slices.Collect(maps.Keys(failures)))]
}

// One reads one item, and makes sure that the reply is about it: SDKs decode
// any JSON into a blank item, and a blank volume reads as detached.
func (c Collection[T]) One(ctx context.Context, id int64) (T, bool, error) {
	item, exists, err := c.Get(ctx, id)
	if err == nil && exists && c.ID(item) != id {
		err = fmt.Errorf("the reply is not about id %d", id)
	}
	return item, exists && err == nil, err
}
