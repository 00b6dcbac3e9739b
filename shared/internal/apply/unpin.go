package apply

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/gate"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// unpinClaim does what a provisioner does to have the scheduler choose again.
func (s *sequence) unpinClaim(ctx context.Context, step plan.Step) error {
	return s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) error {
		_, err := permit.Kube.Claims(step.Target.Namespace).Update(ctx, step.Target.Name, step.Target.UID, func(claim *corev1.PersistentVolumeClaim) (kube.Fields, error) {
			pinnedTo := claim.Annotations[state.SelectedNodeAnnotation]
			if claim.Spec.VolumeName != "" || pinnedTo == "" {
				return nil, safety.Skip.Because("the claim is no longer pinned")
			}
			node, err := s.cluster.Nodes().Get(ctx, pinnedTo)
			if node != nil && !wellknown.IsPlaceholder(node) {
				return nil, safety.Skip.Because("node %s exists now", pinnedTo)
			}
			return kube.Fields{"metadata": kube.Fields{"annotations": kube.Fields{state.SelectedNodeAnnotation: nil}}}, err
		})
		return err
	})
}
