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

func (s *sequence) noteHolder(ctx context.Context, step plan.Step) error {
	note := state.HolderNote{Machine: step.Volume.Holder, Volume: step.Target.UID}.String()
	return s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) error {
		_, err := permit.Kube.Volumes().Update(ctx, step.Target.Name, step.Target.UID, func(pv *corev1.PersistentVolume) (kube.Fields, error) {
			if noted := pv.Annotations[wellknown.HolderAnnotation]; noted == note || noted != "" && step.Volume.HolderUnlikely {
				return nil, safety.Skip.Because("the holder is noted already")
			}
			return kube.Fields{"metadata": kube.Fields{"annotations": kube.Fields{wellknown.HolderAnnotation: note}}}, nil
		})
		return err
	})
}

func (s *sequence) forgetHolder(ctx context.Context, step plan.Step) error {
	return s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) error {
		return permit.Kube.Volumes().Annotate(ctx, step.Target.Name, step.Target.UID, wellknown.HolderAnnotation, nil)
	})
}

func (s *sequence) removeAnnotation(ctx context.Context, step plan.Step) error {
	return s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) error {
		return permit.Kube.Attachments().Annotate(ctx, step.Target.Name, step.Target.UID, step.Mark, nil)
	})
}

func (s *sequence) deleteRecord(ctx context.Context, step plan.Step) error {
	return s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) error {
		if step.Target.Kind == "ConfigMap" {
			return permit.Kube.ConfigMaps().Delete(ctx, step.Target.Name, step.Target.UID)
		}
		return permit.Kube.OwnLeases().Delete(ctx, step.Target.Name, step.Target.UID)
	})
}
