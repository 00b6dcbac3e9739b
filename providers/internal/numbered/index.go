package numbered

import (
	"maps"
	"slices"
	"sync"
)

// maxAbsent bounds what an Index remembers of deleted items.
const maxAbsent = 1000

// Index remembers on which page of a list each item was last seen, so that a few
// items can be read with one page in place of a call each. It only chooses the
// calls: no answer comes from it. The zero value is ready to use.
type Index struct {
	mu       sync.Mutex
	pages    map[int][]int64
	total    int
	absent   map[int64]bool
	explored int
}

func (x *Index) notePage(page int, ids []int64, total int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.pages == nil {
		x.pages = map[int][]int64{}
	}
	x.pages[page], x.total = ids, total
	maps.DeleteFunc(x.pages, func(page int, _ []int64) bool { return page > total })
}

func (x *Index) noteAbsent(ids map[int64]bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.absent == nil || len(x.absent) > maxAbsent {
		x.absent = map[int64]bool{}
	}
	maps.Copy(x.absent, ids)
}

// plan picks calls that should answer for all the ids when sent together.
func (x *Index) plan(ids []int64) (pages []int, singles []int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.total == 1 && len(ids) > 1 {
		return []int{1}, nil
	}
	singles = slices.Clone(ids)
	unplaced := slices.DeleteFunc(slices.Clone(ids), func(id int64) bool { return x.absent[id] })
	for _, page := range slices.Sorted(maps.Keys(x.pages)) {
		onPage := func(id int64) bool { return slices.Contains(x.pages[page], id) }
		unplaced = slices.DeleteFunc(unplaced, onPage)
		if rest := slices.DeleteFunc(slices.Clone(singles), onPage); len(singles)-len(rest) > 1 {
			pages, singles = append(pages, page), rest
		}
	}
	if len(unplaced) > 1 {
		// One more page with each read finds them in the end, and delays none.
		x.explored = x.explored%max(x.total, 1) + 1
		if !slices.Contains(pages, x.explored) {
			pages = append(pages, x.explored)
		}
	}
	return pages, singles
}
