// Package observe reads Kubernetes and the clouds into a snapshot. It never writes.
package observe

import (
	"context"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/marks"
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
}

// Cluster reads Kubernetes' side, but for the settings.
func (o Observer) Cluster(ctx context.Context, scope Scope) (s *state.Snapshot, err error) {
	if scope.All {
		s, err = o.everything(ctx)
	} else {
		s, err = o.around(ctx, scope)
	}
	if err != nil {
		return nil, err
	}
	return s, o.rereadDeleted(ctx, s)
}

// everything reads an object before those that it refers to, so that one which
// is missing has been deleted, and is not merely new.
func (o Observer) everything(ctx context.Context) (*state.Snapshot, error) {
	s := &state.Snapshot{}
	err := together(ctx, list(&s.Attachments, o.Kube.Attachments(), state.TrimAttachment))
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
	s.Time = time.Now()
	return []read{
		list(&s.Nodes, o.Kube.Nodes(), state.TrimNode),
		list(&s.CSINodes, o.Kube.CSINodes(), state.TrimCSINode),
		list(&s.Leases, o.Kube.NodeLeases(), state.TrimLease),
	}
}

func trimOwnLease(lease *coordinationv1.Lease) *coordinationv1.Lease {
	if !strings.HasPrefix(lease.Name, marks.LeasePrefix) {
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
