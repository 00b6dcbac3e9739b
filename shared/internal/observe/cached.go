package observe

import (
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// Trusting returns an Observer that takes the nodes out of focus from the cache,
// and reports whether it does. It does not if the cache is not ready, or shows
// so many nodes silent that it either lags or trips the brake.
func (o Observer) Trusting() (Observer, bool) {
	cached := o.Cache.mirrors()
	// Until a pass has asked for the API server's time, no Lease can be judged.
	if _, uncertainty := o.Kube.Clock.At(time.Now()); cached.leases == nil || uncertainty == 0 {
		return o, false
	}
	leases, silent := cached.leases.all(), 0
	renewing := o.renewing(leases)
	for _, lease := range leases {
		if !renewing[lease.Name] {
			silent++
		}
	}
	if silent*3 > len(leases) {
		return o, false
	}
	o.cached = cached
	return o, true
}

func (o Observer) renewing(leases []*coordinationv1.Lease) map[string]bool {
	names, now := make(map[string]bool, len(leases)), o.Kube.Clock.Now()
	for _, lease := range leases {
		at, known := safety.SilentAt(nil, lease, safety.MissedHeartbeat, now)
		names[lease.Name] = known && at.After(now)
	}
	return names
}

// aroundCached is around, with the cache for the cluster at large and the API server for the focus.
func (o Observer) aroundCached(ctx context.Context, scope Scope) (*state.Snapshot, error) {
	s := &state.Snapshot{Nodes: o.cached.nodes.all(), CSINodes: o.cached.csiNodes.all(), Leases: o.cached.leases.all()}
	// Out of focus, the rules ask only about attachments that fail or whose node may
	// be down. To link all the others would take most of the time of a pass.
	renewing, registered := o.renewing(s.Leases), make(map[string]bool, len(s.Nodes))
	for _, node := range s.Nodes {
		registered[node.Name] = true
	}
	all := o.cached.attachments.all()
	keep := func(focus map[string]bool) {
		s.Attachments = nil
		for _, a := range all {
			node := a.Spec.NodeName
			if failure, _ := model.Failure(a); focus[node] || !renewing[node] || !registered[node] || failure != "" || slices.Contains(scope.Attachments, a.Name) {
				s.Attachments = append(s.Attachments, a)
			}
		}
	}
	keep(nil)
	s.Focus = withNeighbours(all, o.named(s, scope))
	if manyInFocus(s) {
		return o.around(ctx, scope)
	}
	keep(s.Focus)

	if err := together(ctx,
		o.date(s),
		o.fenceRecords(s),
		refresh(&s.Nodes, s.Focus, getter(o.Kube.Nodes(), state.TrimNode)),
		refresh(&s.Leases, s.Focus, getter(o.Kube.NodeLeases(), state.TrimLease)),
		refresh(&s.CSINodes, s.Focus, o.csiNode),
		o.rereadAttachments(&s.Attachments, func(a *storagev1.VolumeAttachment) bool { return s.Focus[a.Spec.NodeName] }),
	); err != nil {
		return nil, err
	}
	return s, o.workloadsInFocus(ctx, s)
}

// rereadAttachments replaces the chosen attachments with those that there are now.
// They cannot be listed by node, so with a cache it asks for each that it knows of.
func (o Observer) rereadAttachments(all *[]*storagev1.VolumeAttachment, chosen func(*storagev1.VolumeAttachment) bool) read {
	if o.cached == nil {
		return relist(all, o.Kube.Attachments(), state.TrimAttachment, chosen)
	}
	names := map[string]bool{}
	for _, attachment := range append(o.cached.attachments.all(), *all...) {
		if chosen(attachment) {
			names[attachment.Name] = true
		}
	}
	return refresh(all, names, getter(o.Kube.Attachments(), state.TrimAttachment))
}

// lacksAttachment reports whether a pod on one of the nodes has a disk with no
// attachment there. A lagging cache may have missed one that names a new machine.
func (o Observer) lacksAttachment(s *state.Snapshot, nodes map[string]bool) bool {
	theirs := &state.Snapshot{Claims: s.Claims, Volumes: s.Volumes, Attachments: s.Attachments}
	theirs.Pods = slices.DeleteFunc(slices.Clone(s.Pods), func(pod *corev1.Pod) bool { return !nodes[pod.Spec.NodeName] })
	return slices.ContainsFunc(model.Build(theirs, o.Catalog).Pods, func(pod *model.Pod) bool {
		unattached := func(volume *model.Volume) bool {
			return !slices.ContainsFunc(volume.Attachments, func(a *model.Attachment) bool { return a.Node == pod.Node })
		}
		unread := func(name string) bool {
			return !slices.ContainsFunc(s.Claims, func(claim *corev1.PersistentVolumeClaim) bool {
				return claim.Namespace == pod.Namespace && claim.Name == name
			})
		}
		return slices.ContainsFunc(state.ClaimNames(pod.Pod), unread) || slices.ContainsFunc(pod.Volumes, unattached)
	})
}

// refresh replaces the objects of those names with what get finds.
func refresh[T any](all *[]*T, names map[string]bool, get func(context.Context, string) ([]*T, error)) read {
	return func(ctx context.Context) error {
		current, err := each(ctx, names, get)
		*all = append(slices.DeleteFunc(*all, func(object *T) bool { return names[any(object).(metav1.Object).GetName()] }), current...)
		return err
	}
}

func getter[T any](resource kube.Resource[T], trim func(*T) *T) func(context.Context, string) ([]*T, error) {
	return func(ctx context.Context, name string) ([]*T, error) {
		object, err := resource.Get(ctx, name)
		if object == nil {
			return nil, err
		}
		return []*T{trim(object)}, nil
	}
}

// csiNode lists by name, since the role may not get CSINodes.
func (o Observer) csiNode(ctx context.Context, name string) ([]*storagev1.CSINode, error) {
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()}
	return o.Kube.CSINodes().List(ctx, options, func(node *storagev1.CSINode) *storagev1.CSINode {
		if node.Name != name {
			return nil
		}
		return state.TrimCSINode(node)
	})
}
