package observe

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// otherPods adds the pods without volumes that a repair would evict. Most of a
// cluster's pods are such, so only those of silent nodes are kept.
func (o Observer) otherPods(ctx context.Context, s *state.Snapshot) error {
	pods, err := each(ctx, silentInUse(s), func(ctx context.Context, node string) ([]*corev1.Pod, error) {
		options := metav1.ListOptions{ResourceVersion: "0", FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()}
		return o.Kube.Pods(metav1.NamespaceAll).List(ctx, options, state.TrimOtherPod)
	})
	for _, pod := range pods {
		s.OtherPods = append(s.OtherPods, *pod)
	}
	return err
}

// silentInUse names the silent Nodes in focus that have a volume, a CSI controller or unmoor's taint.
func silentInUse(s *state.Snapshot) map[string]bool {
	used, leases, silent := map[string]bool{}, map[string]*coordinationv1.Lease{}, map[string]bool{}
	for _, pod := range s.Pods {
		used[pod.Spec.NodeName] = true
	}
	for _, attachment := range s.Attachments {
		used[attachment.Spec.NodeName] = true
	}
	for _, lease := range s.Leases {
		leases[lease.Name] = lease
	}
	for _, node := range s.Nodes {
		if s.Focus != nil && !s.Focus[node.Name] || !used[node.Name] && !wellknown.HasOurTaint(node) {
			continue
		}
		if at, known := s.SilentAt(node, leases[node.Name], safety.MissedHeartbeat); known && s.Time.After(at) {
			silent[node.Name] = true
		}
	}
	return silent
}
