package shared

import (
	"context"
	"log/slog"

	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/shared/internal/observe"
	"github.com/unmoor/unmoor/shared/internal/reconcile"
)

type (
	// Scheduler is the engine for a long-running process: Submit gives it signals, and Run works on them.
	Scheduler = reconcile.Scheduler
	// Update is news from a Scheduler.
	Update = reconcile.Update
	// Cache watches the cluster, for a relay and for a Scheduler.
	Cache = observe.Cache
	// Changes is what a Cache tells of.
	Changes = observe.Changes
)

// NewScheduler returns a Scheduler for one Run. With a cache, which may be nil, a
// pass over a few nodes lists no kind of object across the cluster.
func (e *Engine) NewScheduler(cache *Cache) *Scheduler {
	reconciler := *e.reconciler
	reconciler.Observer.Cache = cache
	return reconciler.NewScheduler()
}

// NewCache tries each watch once, and fails if one that it needs is refused.
// The client must have no timeout.
func NewCache(ctx context.Context, client kubernetes.Interface, log *slog.Logger) (*Cache, error) {
	return observe.NewCache(ctx, client, log)
}
