package numbered

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	// fewIDs are read in one round trip. It covers a machine and all its volumes.
	fewIDs = 20
	// parallelReads is also how many failures end a run of single reads.
	parallelReads = 8
)

// Collection is a List whose items can also be read by id.
type Collection[T any] struct {
	List[T]
	// Get returns false only for the API's own "not found".
	Get func(ctx context.Context, id int64) (T, bool, error)
	// Index is the same for every read of this collection.
	Index *Index
}

// Found is what became known. An id in neither map could not be read.
type Found[T any] struct {
	// Items may hold more than was asked for.
	Items  map[int64]T
	Absent map[int64]bool
}

// Find reads a few ids by the quickest way, and more by whichever takes fewer
// calls, the list or single reads. With wholeList it goes through all pages.
func (c Collection[T]) Find(ctx context.Context, ids []int64, wholeList bool) (found Found[T], err error) {
	wanted := slices.Compact(slices.Sorted(slices.Values(ids)))
	c.seen = c.Index.notePage
	if wholeList || len(wanted) > fewIDs {
		found, err = c.findMany(ctx, wanted, wholeList)
	} else {
		found, err = c.findFew(ctx, wanted)
	}
	c.Index.noteAbsent(found.Absent)
	return found, err
}

// findFew sends all its calls at once. Only an id that has left its page takes
// a second round trip.
func (c Collection[T]) findFew(ctx context.Context, wanted []int64) (Found[T], error) {
	found := Found[T]{Items: map[int64]T{}, Absent: map[int64]bool{}}
	pages, singles := c.Index.plan(wanted)
	passes := make([]*listing[T], len(pages))
	pageErrs := make([]error, len(pages))
	var reading sync.WaitGroup
	for i, page := range pages {
		passes[i] = c.begin()
		reading.Go(func() { _, passes[i].total, pageErrs[i] = passes[i].read(ctx, page, c.PageSize) })
	}
	err := c.getEach(ctx, singles, found, fewIDs)
	reading.Wait()

	for i, pass := range passes {
		// A list of one page is the only one that proves an absence by itself.
		whole := pageErrs[i] == nil && pages[i] == 1 && pass.total == 1
		for _, id := range wanted {
			if item, seen := pass.items[id]; seen && !found.has(id) {
				found.Items[id] = item
			} else if whole && !found.has(id) {
				found.Absent[id] = true
			}
		}
	}
	missing := slices.DeleteFunc(wanted, found.has)
	if err = cmp.Or(err, cmp.Or(pageErrs...)); err != nil && len(missing) > 0 {
		return found, err
	}
	return found, c.getEach(ctx, missing, found, fewIDs)
}

func (f Found[T]) has(id int64) bool {
	_, seen := f.Items[id]
	return seen || f.Absent[id]
}

func (c Collection[T]) findMany(ctx context.Context, wanted []int64, wholeList bool) (Found[T], error) {
	pass := c.begin()
	found := Found[T]{Items: pass.items, Absent: map[int64]bool{}}
	dropSeen := func() {
		wanted = slices.DeleteFunc(wanted, func(id int64) bool { _, seen := pass.items[id]; return seen })
	}

	for pass.pagesLeft() > 0 && (wholeList || pass.pagesLeft() <= len(wanted)) {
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
	return found, c.getEach(ctx, wanted, found, parallelReads)
}

func (c Collection[T]) getEach(ctx context.Context, ids []int64, found Found[T], atOnce int) error {
	var (
		mu       sync.Mutex
		failures = map[int64]error{}
		group    errgroup.Group
	)
	group.SetLimit(atOnce)
	for _, id := range ids {
		mu.Lock()
		hopeless := len(failures) >= atOnce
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
