package memkube

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Request is a call on its way to the store.
type Request struct {
	Verb, Resource string
	// Name is a list's namespace and selector, and empty for a generated name.
	Name string
}

// Write is a change that is about to be stored.
type Write struct {
	Request
	// Old is nil for a creation. New is marked for deletion by a deletion.
	Old, New metav1.Object
	// Conditional means that the request named a UID or a resourceVersion.
	Conditional bool
	// Fields are what a patch sets, such as "spec.taints" or "metadata.labels.app".
	Fields []string
}

// Path lies between one client and the store.
type Path interface {
	// Carry calls serve, or not, when the request arrives.
	Carry(ctx context.Context, request Request, serve func() error) error
	// Admit may refuse a write.
	Admit(Write) error
	// WatchLag says how long a change that is made now takes to reach the client.
	WatchLag(resource string) time.Duration
}

type verbs[T any, P object[T], List any] struct {
	*Table[T, P]
	path      Path
	namespace string
	wrap      func([]T) *List
}

func newVerbs[T any, P object[T], List any](table *Table[T, P], path Path, namespace string, wrap func([]T) *List) verbs[T, P, List] {
	return verbs[T, P, List]{table, path, namespace, wrap}
}

func (v verbs[T, P, List]) group() schema.GroupResource {
	return schema.GroupResource{Resource: v.resource}
}

// withObject carries a request about an object that has to exist.
func (v verbs[T, P, List]) withObject(ctx context.Context, request Request, serve func(P) error) error {
	return v.path.Carry(ctx, request, func() error {
		stored := v.Table.Get(request.Name)
		if stored == nil || v.namespace != v.Table.namespace {
			return apierrors.NewNotFound(v.group(), request.Name)
		}
		return serve(stored)
	})
}

func (v verbs[T, P, List]) Get(ctx context.Context, name string, _ metav1.GetOptions) (found *T, err error) {
	err = v.withObject(ctx, Request{"get", v.resource, name}, func(stored P) error {
		found = stored.DeepCopy()
		return nil
	})
	return found, err
}

// List answers in one page, whose items share their maps and slices with the store.
func (v verbs[T, P, List]) List(ctx context.Context, options metav1.ListOptions) (*List, error) {
	selected, err := v.selector(options)
	if err != nil {
		return nil, err
	}
	list := v.wrap(nil)
	err = v.path.Carry(ctx, Request{"list", v.resource, v.namespace + " " + options.FieldSelector}, func() error {
		var items []T
		for i, item := range v.items {
			if !selected(item) {
				continue
			}
			if items == nil {
				items = make([]T, 0, len(v.items)-i)
			}
			items = append(items, *item)
		}
		list = v.wrap(items)
		any(list).(metav1.ListInterface).SetResourceVersion(strconv.Itoa(v.cluster.version))
		return nil
	})
	return list, err
}

func (v verbs[T, P, List]) Create(ctx context.Context, sent *T, _ metav1.CreateOptions) (*T, error) {
	created := P(P(sent).DeepCopy())
	request := Request{"create", v.resource, created.GetName()}
	err := v.path.Carry(ctx, request, func() error {
		if v.Table.Get(request.Name) != nil {
			return apierrors.NewAlreadyExists(v.group(), request.Name)
		}
		err := v.path.Admit(Write{Request: request, New: created})
		if err == nil {
			v.Add(created)
		}
		return err
	})
	return created.DeepCopy(), err
}

var errChanged = errors.New("the object has been modified")

func (v verbs[T, P, List]) Patch(ctx context.Context, name string, kind types.PatchType, body []byte, _ metav1.PatchOptions, subresource ...string) (*T, error) {
	// An apply is served only where it creates the object.
	if applied := new(T); kind == types.ApplyPatchType && json.Unmarshal(body, applied) == nil {
		return v.Create(ctx, applied, metav1.CreateOptions{})
	}
	var patch map[string]any
	var sent metav1.PartialObjectMetadata
	if err := errors.Join(json.Unmarshal(body, &patch), json.Unmarshal(body, &sent)); err != nil || kind != types.MergePatchType {
		return nil, apierrors.NewBadRequest("only a JSON merge patch is served")
	}
	// The status is written through its subresource, and nothing else is.
	maps.DeleteFunc(patch, func(key string, _ any) bool {
		return (key == "status") != slices.Contains(subresource, "status")
	})
	request, patched := Request{"patch", v.resource, name}, P(new(T))
	err := v.withObject(ctx, request, func(stored P) error {
		if sent.ResourceVersion != "" && sent.ResourceVersion != stored.GetResourceVersion() || sent.UID != "" && sent.UID != stored.GetUID() {
			return apierrors.NewConflict(v.group(), name, errChanged)
		}
		if err := merge(stored, patch, patched); err != nil {
			return apierrors.NewBadRequest(err.Error())
		}
		return v.admit(Write{request, stored, patched, sent.ResourceVersion != "" || sent.UID != "", fieldsOf("", patch)})
	})
	return patched.DeepCopy(), err
}

// fieldsOf leaves out the preconditions, which change nothing.
func fieldsOf(prefix string, patch map[string]any) (all []string) {
	for key, value := range patch {
		if inner, nested := value.(map[string]any); nested {
			all = append(all, fieldsOf(prefix+key+".", inner)...)
		} else if path := prefix + key; path != "metadata.resourceVersion" && path != "metadata.uid" {
			all = append(all, path)
		}
	}
	return all
}

// Update replaces the object, and so has no Fields to show.
func (v verbs[T, P, List]) Update(ctx context.Context, sent *T, _ metav1.UpdateOptions) (*T, error) {
	updated := P(P(sent).DeepCopy())
	request, version := Request{"update", v.resource, updated.GetName()}, updated.GetResourceVersion()
	err := v.withObject(ctx, request, func(stored P) error {
		if version != "" && version != stored.GetResourceVersion() {
			return apierrors.NewConflict(v.group(), request.Name, errChanged)
		}
		return v.admit(Write{Request: request, Old: stored, New: updated, Conditional: version != ""})
	})
	return updated.DeepCopy(), err
}

func merge(stored, patch, into any) error {
	before, storedErr := json.Marshal(stored)
	change, patchErr := json.Marshal(patch)
	after, mergeErr := jsonpatch.MergePatch(before, change)
	return errors.Join(storedErr, patchErr, mergeErr, json.Unmarshal(after, into))
}

// Delete gives no grace period, as the engine asks for none.
func (v verbs[T, P, List]) Delete(ctx context.Context, name string, options metav1.DeleteOptions) error {
	request := Request{"delete", v.resource, name}
	var wanted metav1.Preconditions
	if options.Preconditions != nil {
		wanted = *options.Preconditions
	}
	return v.withObject(ctx, request, func(stored P) error {
		if wanted.UID != nil && *wanted.UID != stored.GetUID() || wanted.ResourceVersion != nil && *wanted.ResourceVersion != stored.GetResourceVersion() {
			return apierrors.NewConflict(v.group(), name, errChanged)
		}
		if marked := v.markDeleted(stored, 0); marked != stored {
			return v.admit(Write{request, stored, marked, wanted != metav1.Preconditions{}, nil})
		}
		return nil
	})
}

func (v verbs[T, P, List]) admit(write Write) error {
	err := v.path.Admit(write)
	if err == nil {
		v.commit(write.Old.(P), write.New.(P))
	}
	return err
}
