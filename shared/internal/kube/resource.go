package kube

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"
	"k8s.io/client-go/util/retry"
)

// ErrGone means that the object does not exist, or that another has its name.
var ErrGone = errors.New("it no longer exists")

// Fields is a JSON merge patch, or a part of one.
type Fields = map[string]any

// Resource is one kind of object, in one namespace or all.
type Resource[T any] struct {
	name string
	api  objectAPI[T]
	list pager.ListPageFunc
	// seen, if set, saves the first read of an Update or a DeleteIf.
	seen *T
}

type objectAPI[T any] interface {
	Get(context.Context, string, metav1.GetOptions) (*T, error)
	Create(context.Context, *T, metav1.CreateOptions) (*T, error)
	Patch(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (*T, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
}

type typedAPI[T any, List runtime.Object] interface {
	objectAPI[T]
	List(context.Context, metav1.ListOptions) (List, error)
}

func newResource[T any, List runtime.Object](name string, api typedAPI[T, List]) Resource[T] {
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return api.List(ctx, options)
	}
	return Resource[T]{name: name, api: api, list: list}
}

// Get returns nil if there is no such object.
func (r Resource[T]) Get(ctx context.Context, name string) (*T, error) {
	object, err := r.api.Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, explain("get", r.name, err)
	}
	return object, nil
}

// List reads in pages, and keeps what trim returns unless that is nil.
func (r Resource[T]) List(ctx context.Context, options metav1.ListOptions, trim func(*T) *T) ([]*T, error) {
	pages := pager.New(r.list)
	pages.PageBufferSize = 0
	var kept []*T
	err := pages.EachListItem(ctx, options, func(object runtime.Object) error {
		if trimmed := trim(any(object).(*T)); trimmed != nil {
			kept = append(kept, trimmed)
		}
		return nil
	})
	return kept, explain("list", r.name, err)
}

// Create fails if the name is taken.
func (r Resource[T]) Create(ctx context.Context, object *T) (*T, error) {
	created, err := r.api.Create(ctx, object, metav1.CreateOptions{})
	return created, explain("create", r.name, err)
}

// From starts the next Update or DeleteIf from an object that has been read already.
// A permit is short, and should be spent on the write.
func (r Resource[T]) From(seen *T) Resource[T] {
	r.seen = seen
	return r
}

// Update patches the very version that change saw, and starts again if another
// writer came between. An empty uid is any. A nil patch writes nothing.
func (r Resource[T]) Update(ctx context.Context, name string, uid types.UID, change func(*T) (Fields, error), subresource ...string) (*T, error) {
	var result *T
	err := r.withCurrent(ctx, name, uid, func(current *T) error {
		patch, err := change(current)
		if result = current; err != nil || patch == nil {
			return err
		}
		result, err = r.Patch(ctx, current, patch, subresource...)
		return err
	})
	return result, err
}

// Patch fails with a conflict unless seen is the current version.
func (r Resource[T]) Patch(ctx context.Context, seen *T, patch Fields, subresource ...string) (*T, error) {
	meta := any(seen).(metav1.Object)
	if patch["metadata"] == nil {
		patch["metadata"] = Fields{}
	}
	patch["metadata"].(Fields)["resourceVersion"] = meta.GetResourceVersion()
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	patched, err := r.api.Patch(ctx, meta.GetName(), types.MergePatchType, body, metav1.PatchOptions{}, subresource...)
	if apierrors.IsNotFound(err) {
		return nil, ErrGone
	}
	return patched, explain("patch", strings.Join(append([]string{r.name}, subresource...), "/"), err)
}

// Annotate sets an annotation, or removes it if value is nil.
func (r Resource[T]) Annotate(ctx context.Context, name string, uid types.UID, key string, value *string) error {
	_, err := r.Update(ctx, name, uid, func(*T) (Fields, error) {
		return Fields{"metadata": Fields{"annotations": Fields{key: value}}}, nil
	})
	return err
}

// Delete deletes the object with that UID, without a grace period.
func (r Resource[T]) Delete(ctx context.Context, name string, uid types.UID) error {
	err := r.delete(ctx, name, metav1.Preconditions{UID: &uid})
	if apierrors.IsConflict(err) {
		return ErrGone
	}
	return err
}

// DeleteIf deletes the very version for which check returns nil.
func (r Resource[T]) DeleteIf(ctx context.Context, name string, uid types.UID, check func(*T) error) error {
	return r.withCurrent(ctx, name, uid, func(current *T) error {
		if err := check(current); err != nil {
			return err
		}
		return r.DeleteVersion(ctx, current)
	})
}

// DeleteVersion fails with a conflict unless seen is the current version.
func (r Resource[T]) DeleteVersion(ctx context.Context, seen *T) error {
	meta := any(seen).(metav1.Object)
	return r.delete(ctx, meta.GetName(), metav1.Preconditions{UID: new(meta.GetUID()), ResourceVersion: new(meta.GetResourceVersion())})
}

func (r Resource[T]) delete(ctx context.Context, name string, preconditions metav1.Preconditions) error {
	err := r.api.Delete(ctx, name, metav1.DeleteOptions{Preconditions: &preconditions, GracePeriodSeconds: new(int64(0))})
	if apierrors.IsNotFound(err) {
		return ErrGone
	}
	return explain("delete", r.name, err)
}

func (r Resource[T]) withCurrent(ctx context.Context, name string, uid types.UID, write func(*T) error) error {
	backoff := retry.DefaultRetry
	backoff.Steps = 10
	return retry.RetryOnConflict(backoff, func() error {
		var current *T
		var err error
		if r.seen != nil {
			current, r.seen = any(any(r.seen).(runtime.Object).DeepCopyObject()).(*T), nil
		} else {
			current, err = r.Get(ctx, name)
		}
		switch {
		case err != nil:
			return err
		case current == nil, uid != "" && any(current).(metav1.Object).GetUID() != uid:
			return ErrGone
		}
		return write(current)
	})
}
