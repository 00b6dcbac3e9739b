package apply

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// unpinClaim does what a provisioner does to have the scheduler choose again.
func (l *lane) unpinClaim(ctx context.Context, step plan.Step) error {
	if err := l.unpaused(ctx); err != nil {
		return err
	}
	_, err := l.kube.Claims(step.Target.Namespace).Update(ctx, step.Target.Name, step.Target.UID, func(claim *corev1.PersistentVolumeClaim) (kube.Fields, error) {
		pinnedTo := claim.Annotations[state.SelectedNodeAnnotation]
		switch {
		case marks.Skipped(claim):
			return nil, halted("the claim is marked " + marks.SkipLabel)
		case claim.Spec.VolumeName != "", pinnedTo == "":
			return nil, needless("the claim is no longer pinned")
		}
		node, err := l.kube.Nodes().Get(ctx, pinnedTo)
		if node != nil && !marks.IsPlaceholder(node) {
			return nil, needless("node " + pinnedTo + " exists now")
		}
		return kube.Fields{"metadata": kube.Fields{"annotations": kube.Fields{state.SelectedNodeAnnotation: nil}}}, err
	})
	return err
}
