package numbered

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// maxPages ends a list whose pages never do.
const maxPages = 2000

// ErrShifting means that a list changed too fast to be read whole.
var ErrShifting = errors.New("the list kept changing while it was read")

// List is a paged list whose items keep their order.
type List[T any] struct {
	PageSize int
	// Page returns one page, counted from 1, and how many there are.
	Page func(ctx context.Context, page, size int) (items []T, pages int, err error)
	ID   func(T) int64

	// seen, if set, learns of each full-sized page.
	seen func(page int, ids []int64, total int)
}

// listing is one pass over a List.
//
// When an item is deleted, the rest move up, and one can cross from a page not
// yet read to a page already read. So only a single page proves an absence by
// itself. Longer listings do once each seam between two pages has been read
// again, inside one page that shares an item with both.
type listing[T any] struct {
	List[T]
	items map[int64]T
	pages [][]int64
	total int
}

func (l List[T]) begin() *listing[T] { return &listing[T]{List: l, items: map[int64]T{}, total: 1} }

func (l *listing[T]) pagesLeft() int { return max(l.total-len(l.pages), 0) }

func (l *listing[T]) next(ctx context.Context) error {
	if len(l.pages) == maxPages {
		return fmt.Errorf("the list has more than %d pages", maxPages)
	}
	ids, total, err := l.read(ctx, len(l.pages)+1, l.PageSize)
	if err != nil {
		return err
	}
	l.pages, l.total = append(l.pages, ids), total
	return nil
}

func (l *listing[T]) read(ctx context.Context, page, size int) (ids []int64, total int, err error) {
	items, total, err := l.Page(ctx, page, size)
	if err != nil {
		return nil, 0, err
	}
	for _, item := range items {
		id := l.ID(item)
		if id <= 0 {
			return nil, 0, errors.New("the list has an entry with no id")
		}
		l.items[id], ids = item, append(ids, id)
	}
	if l.seen != nil && size == l.PageSize {
		l.seen(page, ids, total)
	}
	return ids, total, nil
}

func (l *listing[T]) finish(ctx context.Context) error {
	for l.pagesLeft() > 0 {
		if err := l.next(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *listing[T]) closeSeams(ctx context.Context) error {
	for seam := 1; seam < len(l.pages); seam++ {
		page, size := straddle(seam*l.PageSize, l.PageSize)
		ids, _, err := l.read(ctx, page, size)
		if err != nil {
			return err
		}
		if !overlap(ids, l.pages[seam-1]) || !overlap(ids, l.pages[seam]) {
			return ErrShifting
		}
	}
	return nil
}

// straddle picks the page that reaches furthest to both sides of a position.
func straddle(position, maxSize int) (page, size int) {
	reach := -1
	for candidate := maxSize; candidate > maxSize/2; candidate-- {
		before := position % candidate
		if r := min(before, candidate-before); r > reach {
			reach, size = r, candidate
		}
	}
	return position/size + 1, size
}

func overlap(a, b []int64) bool {
	return slices.ContainsFunc(a, func(id int64) bool { return slices.Contains(b, id) })
}

// All returns every item that was in the list throughout, or an error.
func (l List[T]) All(ctx context.Context) (map[int64]T, error) {
	pass := l.begin()
	if err := pass.finish(ctx); err != nil {
		return nil, err
	}
	if err := pass.closeSeams(ctx); err != nil {
		return nil, err
	}
	return pass.items, nil
}
