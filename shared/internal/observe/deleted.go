package observe

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// rereadDeleted replaces what the snapshot has on deleted Nodes. Only those objects
// say which machine such a node was on, and it has no heartbeat to gainsay them. If
// they were read before the deletion, a new machine may have had the name in between.
func (o Observer) rereadDeleted(ctx context.Context, s *state.Snapshot) error {
	deleted := deletedInUse(s)
	if len(deleted) == 0 {
		return nil
	}
	err := o.readOn(ctx, s, deleted)
	if err == nil && o.cached != nil && o.lacksAttachment(s, deleted) {
		o.cached = nil
		err = o.readOn(ctx, s, deleted)
	}
	return err
}

func (o Observer) readOn(ctx context.Context, s *state.Snapshot, deleted map[string]bool) error {
	reads := []read{
		o.rereadAttachments(&s.Attachments, func(a *storagev1.VolumeAttachment) bool { return deleted[a.Spec.NodeName] }),
		func(ctx context.Context) error { return o.rereadPods(ctx, s, deleted) },
	}
	// As a rule, garbage collection has taken these already.
	if slices.ContainsFunc(s.CSINodes, func(node *storagev1.CSINode) bool { return deleted[node.Name] }) {
		reads = append(reads, refresh(&s.CSINodes, deleted, o.csiNode))
	}
	return together(ctx, reads...)
}

// rereadPods takes only names from the API server's cache, which may lag behind a pod's start.
// A consistent list by node would have an older etcd scan every pod.
func (o Observer) rereadPods(ctx context.Context, s *state.Snapshot, deleted map[string]bool) error {
	cached, err := each(ctx, deleted, o.podsOn)
	if err != nil {
		return err
	}
	onDeleted := func(pod *corev1.Pod) bool { return deleted[pod.Spec.NodeName] }
	names := map[types.NamespacedName]bool{}
	for _, pod := range append(cached, s.Pods...) {
		if onDeleted(pod) {
			names[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = true
		}
	}
	current, err := each(ctx, names, func(ctx context.Context, name types.NamespacedName) ([]*corev1.Pod, error) {
		pod, err := o.Kube.Pods(name.Namespace).Get(ctx, name.Name)
		if pod == nil {
			return nil, err
		}
		return []*corev1.Pod{state.TrimPod(pod)}, nil
	})
	// A name may now be that of a pod elsewhere, or of one that trimming drops.
	current = slices.DeleteFunc(current, func(pod *corev1.Pod) bool { return pod == nil || !onDeleted(pod) })
	s.Pods = append(slices.DeleteFunc(s.Pods, onDeleted), current...)
	return err
}

// confirmAfter is the age from which a look leaves its repairs too little time.
const confirmAfter = 5 * time.Second

// ConfirmDeleted notes, after a slow cloud has answered, that the deleted Nodes still
// are, and that no other machine has left a trace on their objects. If it cannot, their
// repairs find the look too old and ask for another.
func (o Observer) ConfirmDeleted(ctx context.Context, s *state.Snapshot) {
	if time.Since(s.ReadAt) < confirmAfter {
		return
	}
	deleted, asked := deletedInUse(s), time.Now()
	if nodes, err := each(ctx, deleted, o.node); err != nil || len(nodes) > 0 || len(deleted) == 0 {
		return
	}
	again := &state.Snapshot{Attachments: slices.Clone(s.Attachments)}
	if o.readOn(ctx, again, deleted) == nil && maps.Equal(tracesOn(s, deleted), tracesOn(again, deleted)) {
		s.StillDeleted = asked
	}
}

func (o Observer) node(ctx context.Context, name string) ([]*corev1.Node, error) {
	node, err := o.Kube.Nodes().Get(ctx, name)
	if node == nil || wellknown.IsPlaceholder(node) {
		return nil, err
	}
	return []*corev1.Node{node}, nil
}

// trace is what a new machine would change in a pod or an attachment of its node.
type trace struct {
	machine string
	inUse   bool
}

func tracesOn(s *state.Snapshot, nodes map[string]bool) map[types.UID]trace {
	traces := map[types.UID]trace{}
	for _, attachment := range s.Attachments {
		if nodes[attachment.Spec.NodeName] {
			traces[attachment.UID] = trace{attachment.Annotations[state.AttachmentIDAnnotation], attachment.Status.Attached}
		}
	}
	for _, pod := range s.Pods {
		if nodes[pod.Spec.NodeName] {
			traces[pod.UID] = trace{inUse: state.Started(pod)}
		}
	}
	return traces
}

// relist replaces the chosen objects with those that there are now.
func relist[T any](all *[]*T, resource kube.Resource[T], trim func(*T) *T, chosen func(*T) bool) read {
	return func(ctx context.Context) error {
		current, err := resource.List(ctx, metav1.ListOptions{}, func(object *T) *T {
			if !chosen(object) {
				return nil
			}
			return trim(object)
		})
		*all = append(slices.DeleteFunc(*all, chosen), current...)
		return err
	}
}

// deletedInUse names the deleted Nodes in focus that still have a pod or an attachment.
func deletedInUse(s *state.Snapshot) map[string]bool {
	registered, deleted := map[string]bool{}, map[string]bool{}
	for _, node := range s.Nodes {
		registered[node.Name] = !wellknown.IsPlaceholder(node)
	}
	note := func(name string) {
		if name != "" && !registered[name] && (s.Focus == nil || s.Focus[name]) {
			deleted[name] = true
		}
	}
	for _, attachment := range s.Attachments {
		note(attachment.Spec.NodeName)
	}
	for _, pod := range s.Pods {
		note(pod.Spec.NodeName)
	}
	return deleted
}
