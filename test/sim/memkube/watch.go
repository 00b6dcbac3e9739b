package memkube

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// change is one commit. Old is nil for a creation.
type change[P comparable] struct {
	version      int
	old, current P
	removed      bool
}

// watcher hands a table's changes to one client, in order, each after its lag.
type watcher[P comparable] struct {
	ctx      context.Context
	stop     context.CancelFunc
	selected func(P) bool
	lag      func() time.Duration
	result   chan watch.Event

	mu     sync.Mutex
	queue  []delivery
	queued chan struct{}
}

type delivery struct {
	watch.Event
	at time.Time
}

// Watch starts after the given resourceVersion or, without one, with every object as added.
func (v verbs[T, P, List]) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	selected, err := v.selector(options)
	if err != nil {
		return nil, err
	}
	w := &watcher[P]{
		selected: selected, lag: func() time.Duration { return v.path.WatchLag(v.resource) },
		result: make(chan watch.Event), queued: make(chan struct{}, 1),
	}
	w.ctx, w.stop = context.WithCancel(ctx)
	err = v.path.Carry(ctx, Request{"watch", v.resource, v.namespace + " " + options.FieldSelector}, func() error {
		v.watchers = append(v.watchers, w)
		after, _ := strconv.Atoi(options.ResourceVersion)
		if after == 0 {
			for _, item := range v.items {
				w.add(change[P]{current: item})
			}
			return nil
		}
		for _, missed := range v.changes {
			if missed.version > after {
				w.add(missed)
			}
		}
		return nil
	})
	if err != nil {
		w.stop()
		return nil, err
	}
	go w.deliver()
	return w, nil
}

func (t *Table[T, P]) publish(made change[P]) {
	t.changes = append(t.changes, made)
	t.watchers = slices.DeleteFunc(t.watchers, func(w *watcher[P]) bool { return w.ctx.Err() != nil })
	for _, w := range t.watchers {
		w.add(made)
	}
}

// DropWatches ends every watch, as a restart of the API server does.
func (c *Cluster) DropWatches() {
	for _, table := range c.tables {
		table.dropWatches()
	}
}

func (t *Table[T, P]) dropWatches() {
	for _, w := range t.watchers {
		w.stop()
	}
}

// add shows an object that enters or leaves the selection as added or deleted.
func (w *watcher[P]) add(made change[P]) {
	var none P
	was, is := made.old != none && w.selected(made.old), !made.removed && w.selected(made.current)
	event := watch.Event{Type: watch.Modified, Object: any(made.current).(runtime.Object)}
	switch {
	case !was && !is:
		return
	case !was:
		event.Type = watch.Added
	case !is:
		event.Type = watch.Deleted
	}
	w.mu.Lock()
	w.queue = append(w.queue, delivery{event, time.Now().Add(w.lag())})
	w.mu.Unlock()
	select {
	case w.queued <- struct{}{}:
	default:
	}
}

func (w *watcher[P]) deliver() {
	defer close(w.result)
	for {
		select {
		case <-w.queued:
		case <-w.ctx.Done():
			return
		}
		w.mu.Lock()
		batch := w.queue
		w.queue = nil
		w.mu.Unlock()
		for _, next := range batch {
			select {
			case <-time.After(time.Until(next.at)):
			case <-w.ctx.Done():
				return
			}
			select {
			case w.result <- watch.Event{Type: next.Type, Object: next.Object.DeepCopyObject()}:
			case <-w.ctx.Done():
				return
			}
		}
	}
}

func (w *watcher[P]) Stop() { w.stop() }

func (w *watcher[P]) ResultChan() <-chan watch.Event { return w.result }
