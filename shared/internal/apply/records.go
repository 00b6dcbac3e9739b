package apply

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/state"
)

func (l *lane) noteHolder(ctx context.Context, step plan.Step) error {
	if err := l.unpaused(ctx); err != nil {
		return err
	}
	note := state.HolderNote{Machine: step.Death.Machine, Volume: step.Target.UID}.String()
	_, err := l.kube.Volumes().Update(ctx, step.Target.Name, step.Target.UID, func(pv *corev1.PersistentVolume) (kube.Fields, error) {
		if pv.Annotations[marks.HolderAnnotation] == note {
			return nil, needless("the holder is noted already")
		}
		return kube.Fields{"metadata": kube.Fields{"annotations": kube.Fields{marks.HolderAnnotation: note}}}, nil
	})
	return err
}

func (l *lane) forgetHolder(ctx context.Context, step plan.Step) error {
	return l.kube.Volumes().Annotate(ctx, step.Target.Name, step.Target.UID, marks.HolderAnnotation, nil)
}

func (l *lane) deleteRecord(ctx context.Context, step plan.Step) error {
	if step.Target.Kind == "ConfigMap" {
		return l.kube.ConfigMaps().Delete(ctx, step.Target.Name, step.Target.UID)
	}
	return l.kube.OwnLeases().Delete(ctx, step.Target.Name, step.Target.UID)
}
