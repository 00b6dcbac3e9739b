package memkube

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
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
}

// Path lies between one client and the store.
type Path interface {
	// Carry calls serve, or not, when the request arrives.
	Carry(ctx context.Context, request Request, serve func() error) error
	// Admit may refuse a write.
	Admit(Write) error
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
	var items []T
	err := v.path.Carry(ctx, Request{"list", v.resource, v.namespace + " " + options.FieldSelector}, func() error {
		items = make([]T, 0, len(v.items))
		for _, item := range v.items {
			pod, isPod := any(item).(*corev1.Pod)
			selected := options.FieldSelector == "" || isPod && options.FieldSelector == "spec.nodeName="+pod.Spec.NodeName
			if selected && (v.namespace == metav1.NamespaceAll || v.namespace == item.GetNamespace()) {
				items = append(items, *item)
			}
		}
		return nil
	})
	return v.wrap(items), err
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
	var patch map[string]json.RawMessage
	var sent metav1.PartialObjectMetadata
	if err := errors.Join(json.Unmarshal(body, &patch), json.Unmarshal(body, &sent)); err != nil || kind != types.MergePatchType {
		return nil, apierrors.NewBadRequest("only a JSON merge patch is served")
	}
	// The status is written through its subresource, and nothing else is.
	maps.DeleteFunc(patch, func(key string, _ json.RawMessage) bool {
		return (key == "status") != slices.Contains(subresource, "status")
	})
	request, patched := Request{"patch", v.resource, name}, P(new(T))
	err := v.withObject(ctx, request, func(stored P) error {
		if sent.ResourceVersion != "" && sent.ResourceVersion != stored.GetResourceVersion() {
			return apierrors.NewConflict(v.group(), name, errChanged)
		}
		if err := merge(stored, patch, patched); err != nil {
			return apierrors.NewBadRequest(err.Error())
		}
		return v.admit(Write{request, stored, patched, sent.ResourceVersion != ""})
	})
	return patched.DeepCopy(), err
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
		if marked := markDeleted(stored, 0); marked != stored {
			return v.admit(Write{request, stored, marked, wanted != metav1.Preconditions{}})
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
