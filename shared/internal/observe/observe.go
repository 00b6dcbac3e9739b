// Package observe reads Kubernetes and the clouds into a snapshot. It never writes.
package observe

import (
	"context"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/clouds"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// Observer reads one cluster.
type Observer struct {
	Kube    kube.Client
	Clouds  clouds.Set
	Catalog model.Catalog
	// Cache may be nil. Reads take objects from it on trust only if cached is set, by Trusting.
	Cache  *Cache
	cached *mirrors
}

// Cluster reads Kubernetes' side, but for the settings.
func (o Observer) Cluster(ctx context.Context, scope Scope) (s *state.Snapshot, err error) {
	around := o.around
	if o.cached != nil {
		around = o.aroundCached
	}
	if scope.All {
		s, err = o.everything(ctx)
	} else if s, err = around(ctx, scope); err == nil {
		if holders := o.holdersOutOfFocus(s); len(holders) > 0 {
			scope.Nodes = append(holders, scope.Nodes...)
			s, err = around(ctx, scope)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := o.rereadDeleted(ctx, s); err != nil {
		return nil, err
	}
	if arrived := o.Cache.mirrors().arrivals; arrived != nil {
		arrived.date(s)
	}
	return s, o.otherPods(ctx, s)
}

// everything reads an object before those that it refers to, so that one which
// is missing has been deleted, and is not merely new.
func (o Observer) everything(ctx context.Context) (*state.Snapshot, error) {
	s := &state.Snapshot{}
	err := together(ctx, list(&s.Attachments, o.Kube.Attachments(), o.Cache.mirrors().attachments.sharing(state.TrimAttachment)))
	if err == nil {
		err = together(ctx, append(o.workloads(s), list(&s.OwnLeases, o.Kube.OwnLeases(), trimOwnLease))...)
	}
	if err == nil {
		err = together(ctx, o.nodes(s)...)
	}
	return s, err
}

func (o Observer) workloads(s *state.Snapshot) []read {
	return []read{
		list(&s.Pods, o.Kube.Pods(metav1.NamespaceAll), state.TrimPod),
		list(&s.Claims, o.Kube.Claims(metav1.NamespaceAll), state.TrimClaim),
		list(&s.Volumes, o.Kube.Volumes(), state.TrimVolume),
	}
}

func (o Observer) nodes(s *state.Snapshot) []read {
	cached := o.Cache.mirrors()
	return []read{
		o.date(s),
		list(&s.Nodes, o.Kube.Nodes(), cached.nodes.sharing(state.TrimNode)),
		list(&s.CSINodes, o.Kube.CSINodes(), cached.csiNodes.sharing(state.TrimCSINode)),
		list(&s.Leases, o.Kube.NodeLeases(), state.TrimLease),
	}
}

// date gives the snapshot the API server's time for this moment. It has to be called
// before the Leases are asked for, and its read can then run beside that one.
func (o Observer) date(s *state.Snapshot) read {
	s.ReadAt = time.Now()
	return func(ctx context.Context) error {
		err := o.Kube.Clock.Sync(ctx)
		s.Time, s.Uncertainty = o.Kube.Clock.At(s.ReadAt)
		return err
	}
}

func trimOwnLease(lease *coordinationv1.Lease) *coordinationv1.Lease {
	if !strings.HasPrefix(lease.Name, wellknown.LeasePrefix) {
		return nil
	}
	return state.TrimLease(lease)
}

type read func(context.Context) error

const readsAtOnce = 16

func together(ctx context.Context, reads ...read) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readsAtOnce)
	for _, read := range reads {
		group.Go(func() error { return read(ctx) })
	}
	return group.Wait()
}

func list[T any](into *[]*T, resource kube.Resource[T], trim func(*T) *T) read {
	return func(ctx context.Context) (err error) {
		*into, err = resource.List(ctx, metav1.ListOptions{}, trim)
		return err
	}
}
