package gcp

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
)

const (
	// mostGets is the most resources of one project that are fetched one by one.
	mostGets = 8
	// mostFiltered is the most names that go into a list's filter.
	mostFiltered = 64
)

// collection is how to read instances, or disks.
type collection[T any] struct {
	name string
	get  func(context.Context, resource) (*T, error)
	// page reads one page of a project's list across all zones and regions.
	page func(ctx context.Context, project, filter, token string) (*page[T], error)
	// identify reads an item's own link.
	identify func(*T) (resource, error)
}

type page[T any] struct {
	items []*T
	// unreachable are the zones and regions that the list had to leave out.
	unreachable []string
	next        string
}

type located[T any] struct {
	resource
	item *T
}

// findings is what a project holds under one name, in the locations asked for.
type findings[T any] struct {
	matches     []located[T]
	unreachable []string
	err         error
}

// lookUp searches for resources whose projects are known, a project at a time.
func (c collection[T]) lookUp(ctx context.Context, wanted []resource) map[resource]findings[T] {
	byProject := map[string][]resource{}
	results := make(map[resource]findings[T], len(wanted))
	for _, r := range wanted {
		if _, seen := results[r]; !seen {
			results[r] = findings[T]{}
			byProject[r.project] = append(byProject[r.project], r)
		}
	}
	var mu sync.Mutex
	record := func(r resource, found findings[T]) {
		mu.Lock()
		defer mu.Unlock()
		results[r] = found
	}
	var calls sync.WaitGroup
	for project, resources := range byProject {
		var toList []resource
		for _, r := range resources {
			if len(resources) <= mostGets && r.located() {
				calls.Go(func() { record(r, c.getOne(ctx, r)) })
			} else {
				toList = append(toList, r)
			}
		}
		if len(toList) > 0 {
			calls.Go(func() {
				all := c.list(ctx, project, nameFilter(toList))
				for _, r := range toList {
					record(r, all.find(r))
				}
			})
		}
	}
	calls.Wait()
	return results
}

func (c collection[T]) getOne(ctx context.Context, r resource) findings[T] {
	item, err := retryRead(ctx, func(ctx context.Context) (*T, error) { return c.get(ctx, r) })
	if reply, ok := apiError(err); ok && notFound(reply) {
		if strings.Contains(reply.Message, "/"+r.collection+"/"+r.name) {
			return findings[T]{}
		}
		// A missing project has the same status and reason, and Google may reword
		// its messages. A list fails for the first, and does not depend on the second.
		return c.list(ctx, r.project, nameFilter([]resource{r})).find(r)
	}
	if err != nil {
		return findings[T]{err: fmt.Errorf("read %s in %s of project %s: %w", c.name, r.location, r.project, translate(err))}
	}
	// The link is the better id: it names the project even if asked by number.
	self, err := c.identify(item)
	if err != nil || self.name != r.name || self.location != r.location {
		return findings[T]{err: fmt.Errorf("read %s of project %s: %w", c.name, r.project, errUnexpectedReply)}
	}
	return findings[T]{matches: []located[T]{{self, item}}}
}

func nameFilter(resources []resource) string {
	if len(resources) > mostFiltered {
		return ""
	}
	names := make([]string, len(resources))
	for i, r := range resources {
		names[i] = r.name
	}
	return `name eq "` + strings.Join(names, "|") + `"`
}

// listing is a project's list, by name.
type listing[T any] struct {
	byName      map[string][]located[T]
	unreachable []string
	err         error
}

func (c collection[T]) list(ctx context.Context, project, filter string) listing[T] {
	failed := func(err error) listing[T] {
		return listing[T]{err: fmt.Errorf("list %s of project %s: %w", c.name, project, translate(err))}
	}
	all := listing[T]{byName: map[string][]located[T]{}}
	for token := ""; ; {
		page, err := retryRead(ctx, func(ctx context.Context) (*page[T], error) { return c.page(ctx, project, filter, token) })
		if err != nil {
			return failed(err)
		}
		for _, item := range page.items {
			self, err := c.identify(item)
			if err != nil {
				return failed(err)
			}
			all.byName[self.name] = append(all.byName[self.name], located[T]{self, item})
		}
		for _, scope := range page.unreachable {
			if location := path.Base(scope); !slices.Contains(all.unreachable, location) {
				all.unreachable = append(all.unreachable, location)
			}
		}
		if token = page.next; token == "" {
			return all
		}
	}
}

func (l listing[T]) find(r resource) findings[T] {
	found := findings[T]{err: l.err}
	for _, candidate := range l.byName[r.name] {
		if candidate.scope == r.scope && (candidate.location == r.location || !r.located()) {
			found.matches = append(found.matches, candidate)
		}
	}
	if r.located() && len(found.matches) > 0 {
		return found
	}
	for _, location := range l.unreachable {
		if !r.located() || overlaps(location, r.location) {
			found.unreachable = append(found.unreachable, location)
		}
	}
	return found
}

// overlaps reports whether two locations are the same, or a region and one of its zones.
func overlaps(a, b string) bool {
	return a == b || strings.HasPrefix(a, b+"-") || strings.HasPrefix(b, a+"-")
}

// incomplete says why the matches may not be all there are.
func (f findings[T]) incomplete() error {
	if f.err == nil && len(f.unreachable) > 0 {
		return errUnreachable(f.unreachable)
	}
	return f.err
}

func errUnreachable(locations []string) error {
	return fmt.Errorf("no answer from %s: Compute Engine reports it unreachable", strings.Join(locations, ", "))
}
