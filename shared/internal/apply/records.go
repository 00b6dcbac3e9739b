package apply

import (
	"context"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/state"
)

func (l *lane) noteHolder(ctx context.Context, step plan.Step) error {
	if err := l.unpaused(ctx); err != nil {
		return err
	}
	note := state.HolderNote{Machine: step.Death.Machine, Volume: step.Target.UID}
	return l.kube.Volumes().Annotate(ctx, step.Target.Name, step.Target.UID, marks.HolderAnnotation, new(note.String()))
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
