package observe

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/marks"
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
	reads := []read{
		relist(&s.Attachments, o.Kube.Attachments(), state.TrimAttachment, func(a *storagev1.VolumeAttachment) bool { return deleted[a.Spec.NodeName] }),
		func(ctx context.Context) error {
			pods, err := each(ctx, deleted, o.podsOn)
			s.Pods = append(slices.DeleteFunc(s.Pods, func(pod *corev1.Pod) bool { return deleted[pod.Spec.NodeName] }), pods...)
			return err
		},
	}
	// As a rule, garbage collection has taken these already.
	if orphaned := func(node *storagev1.CSINode) bool { return deleted[node.Name] }; slices.ContainsFunc(s.CSINodes, orphaned) {
		reads = append(reads, relist(&s.CSINodes, o.Kube.CSINodes(), state.TrimCSINode, orphaned))
	}
	return together(ctx, reads...)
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
		registered[node.Name] = !marks.IsPlaceholder(node)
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
