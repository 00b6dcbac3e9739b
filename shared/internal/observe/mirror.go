package observe

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

type watchable[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// mirror holds one kind of object, trimmed. It is the store of a client-go
// reflector. An informer would not do: it keeps an entry for every pod, and
// holds a whole list untrimmed while it starts.
type mirror[T any] struct {
	// trim returns nil for an object that is not worth keeping.
	trim func(*T) *T
	// changed gets a nil old for a new object, and a nil now for one that has gone.
	changed   func(old, now *T)
	reflector *cache.Reflector
	synced    chan struct{}
	syncOnce  sync.Once

	mu      sync.Mutex
	objects map[cache.ObjectName]*T
}

func newMirror[T any, List runtime.Object](api watchable[List], trim func(*T) *T, changed func(old, now *T)) *mirror[T] {
	m := &mirror[T]{trim: trim, changed: changed, synced: make(chan struct{}), objects: map[cache.ObjectName]*T{}}
	listPage := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		// With a resourceVersion, the API server may answer in one page of any size.
		list, err := api.List(ctx, metav1.ListOptions{Limit: 500, Continue: options.Continue})
		if err != nil {
			return nil, err
		}
		listMeta, page := any(list).(metav1.ListInterface), &internalversion.List{}
		page.ResourceVersion, page.Continue = listMeta.GetResourceVersion(), listMeta.GetContinue()
		return page, meta.EachListItem(list, func(object runtime.Object) error {
			if trimmed := trim(any(object).(*T)); trimmed != nil {
				page.Items = append(page.Items, any(trimmed).(runtime.Object))
			}
			return nil
		})
	}
	source := pagedSource{&cache.ListWatch{ListWithContextFunc: listPage, WatchFuncWithContext: api.Watch}}
	m.reflector = cache.NewReflectorWithOptions(source, new(T), m, cache.ReflectorOptions{})
	return m
}

// pagedSource turns off the reflector's streaming list, which would bypass the trimming of pages.
type pagedSource struct{ *cache.ListWatch }

func (pagedSource) IsWatchListSemanticsUnSupported() bool { return true }

func (m *mirror[T]) run(ctx context.Context) { m.reflector.RunWithContext(ctx) }

func (m *mirror[T]) hasSynced() <-chan struct{} { return m.synced }

// all returns objects that must not be changed.
func (m *mirror[T]) all() []*T {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.AppendSeq(make([]*T, 0, len(m.objects)), maps.Values(m.objects))
}

// sharing is trim for a live list. Where the mirror, which may be nil, has the very
// version that was listed, it gives that, so that a sweep holds no second copy.
func (m *mirror[T]) sharing(trim func(*T) *T) func(*T) *T {
	if m == nil {
		return trim
	}
	versionOf := func(object *T) string { return any(object).(metav1.Object).GetResourceVersion() }
	return func(listed *T) *T {
		m.mu.Lock()
		kept := m.objects[nameOf(listed)]
		m.mu.Unlock()
		if kept != nil && versionOf(kept) != "" && versionOf(kept) == versionOf(listed) {
			return kept
		}
		return trim(listed)
	}
}

func nameOf(object any) cache.ObjectName { return cache.MetaObjectToName(object.(metav1.Object)) }

func (m *mirror[T]) set(name cache.ObjectName, now *T) {
	m.mu.Lock()
	old := m.objects[name]
	if m.objects[name] = now; now == nil {
		delete(m.objects, name)
	}
	m.mu.Unlock()
	if m.changed != nil && (old != nil || now != nil) {
		m.changed(old, now)
	}
}

// Add, Update, Delete, Replace and Resync implement cache.ReflectorStore.

func (m *mirror[T]) Add(object any) error { return m.Update(object) }

func (m *mirror[T]) Update(object any) error {
	m.set(nameOf(object), m.trim(object.(*T)))
	return nil
}

func (m *mirror[T]) Delete(object any) error {
	m.set(nameOf(object), nil)
	return nil
}

func (m *mirror[T]) Replace(trimmed []any, _ string) error {
	listed := map[cache.ObjectName]bool{}
	for _, object := range trimmed {
		listed[nameOf(object)] = true
		m.set(nameOf(object), object.(*T))
	}
	for _, object := range m.all() {
		if name := nameOf(object); !listed[name] {
			m.set(name, nil)
		}
	}
	m.syncOnce.Do(func() { close(m.synced) })
	return nil
}

func (m *mirror[T]) Resync() error { return nil }
