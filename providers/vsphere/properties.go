package vsphere

import (
	"context"
	"errors"
	"fmt"

	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"
)

const (
	// batchSize is how many VMs or disks one call asks about in detail.
	batchSize = 200
	// pageSize is how many entries of a list one call asks for.
	pageSize = 1000
)

type reference = types.ManagedObjectReference

// object is what the property collector told of one managed object.
type object struct {
	ref    reference
	values map[string]any
	// unread says why some properties are missing.
	unread error
}

func (o object) text(path string) string {
	if value := o.values[path]; value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// value returns a property, or the zero T if it is unset.
func value[T any](o object, path string) T {
	v, _ := o.values[path].(T)
	return v
}

// retrieve reads properties page by page.
func (s *session) retrieve(ctx context.Context, from service, spec types.PropertyFilterSpec) ([]object, error) {
	collector := s.content.PropertyCollector
	first, err := methods.RetrievePropertiesEx(ctx, from, &types.RetrievePropertiesEx{
		This: collector, SpecSet: []types.PropertyFilterSpec{spec}, Options: types.RetrieveOptions{MaxObjects: pageSize},
	})
	if err != nil || first.Returnval == nil {
		return nil, err
	}
	contents := first.Returnval.Objects
	for token := first.Returnval.Token; token != ""; {
		next, err := methods.ContinueRetrievePropertiesEx(ctx, from, &types.ContinueRetrievePropertiesEx{This: collector, Token: token})
		if err != nil {
			return nil, err
		}
		contents, token = append(contents, next.Returnval.Objects...), next.Returnval.Token
	}
	return toObjects(contents)
}

// retrieveAtOnce uses the older call, which vCenter does not split into pages.
func (s *session) retrieveAtOnce(ctx context.Context, spec types.PropertyFilterSpec) ([]object, error) {
	all, err := methods.RetrieveProperties(ctx, s.vim, &types.RetrieveProperties{
		This: s.content.PropertyCollector, SpecSet: []types.PropertyFilterSpec{spec},
	})
	if err != nil {
		return nil, err
	}
	return toObjects(all.Returnval)
}

func toObjects(contents []types.ObjectContent) ([]object, error) {
	objects := make([]object, len(contents))
	for i, content := range contents {
		o := object{ref: content.Obj, values: map[string]any{}}
		for _, property := range content.PropSet {
			o.values[property.Name] = property.Val
		}
		for _, missing := range content.MissingSet {
			// With an expired login the call succeeds, and each property fails.
			if o.unread = faultError(&missing.Fault); errors.Is(o.unread, errLoggedOut) {
				return nil, o.unread
			}
		}
		objects[i] = o
	}
	return objects, nil
}

func follow(from, path string) types.BaseSelectionSpec {
	return &types.TraversalSpec{Type: from, Path: path}
}
