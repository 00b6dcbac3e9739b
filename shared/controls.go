package shared

import (
	"context"
	"time"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/decide"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/observe"
	"github.com/unmoor/unmoor/shared/internal/reconcile"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// Pause stops the repairs of every function on the cluster, at their next step.
// Like Resume, it writes whatever Config.DryRun says.
func (e *Engine) Pause(ctx context.Context, reason string) error {
	_, err := e.PauseFor(ctx, 0, "", reason)
	return err
}

// PauseFor is a Pause that notes who made it. Unless length is zero, it ends by
// itself, by the API server's clock. It replaces any other pause.
func (e *Engine) PauseFor(ctx context.Context, length time.Duration, by, reason string) (report.Pause, error) {
	now, err := e.Now(ctx)
	if err != nil {
		return report.Pause{}, err
	}
	pause := report.Pause{Reason: reason, By: by, Since: now}
	data := map[string]string{state.PausedKey: "true", state.ReasonKey: reason, state.PausedByKey: by, state.PausedAtKey: stamp(now)}
	if length > 0 {
		// Rounded up, so that it never ends early.
		pause.Until = e.kube.Clock.Latest().Add(length + time.Second - 1).Truncate(time.Second)
		data[state.PausedKey] = state.PausedUntil + stamp(pause.Until)
	}
	return pause, e.kube.SetSettings(ctx, data)
}

// Resume ends a pause. For the time liftBrake it also allows repairs when so many
// nodes are down that it looks planned; zero puts that brake back.
func (e *Engine) Resume(ctx context.Context, liftBrake time.Duration) error {
	data := map[string]string{state.PausedKey: "false", state.ReasonKey: "", state.PausedByKey: "", state.PausedAtKey: "", state.BrakeLiftedKey: ""}
	if liftBrake > 0 {
		now, err := e.Now(ctx)
		if err != nil {
			return err
		}
		data[state.BrakeLiftedKey] = stamp(now.Add(liftBrake))
	}
	return e.kube.SetSettings(ctx, data)
}

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

// Now asks the API server for the time, by which all that is on the cluster is dated.
func (e *Engine) Now(ctx context.Context) (time.Time, error) {
	err := e.kube.Clock.Sync(ctx)
	return e.kube.Clock.Now(), err
}

// Controls reads what holds now. It asks no cloud.
func (e *Engine) Controls(ctx context.Context) (report.Controls, error) {
	now, err := e.Now(ctx)
	if err != nil {
		return report.Controls{}, err
	}
	settings, err := e.kube.Settings(ctx)
	if err != nil {
		return report.Controls{}, err
	}
	controls := report.Controls{Time: now, Pause: settings.Pause()}
	if now.Before(settings.BrakeLiftedUntil) {
		controls.BrakeLiftedUntil = settings.BrakeLiftedUntil
	}
	lease, err := e.kube.OwnLeases().Get(ctx, wellknown.FenceLease)
	fences, _ := state.FencesFrom(lease) // A sweep names a record that is damaged.
	for _, fence := range fences {
		if fence.Open() {
			controls.Fenced = append(controls.Fenced, fence.Node)
		}
	}
	return controls, err
}

// Cleanup removes all that unmoor has put on the cluster, a pause included. It asks no cloud.
func (e *Engine) Cleanup(ctx context.Context) (report.Report, error) {
	snapshot, err := e.observer.Cluster(ctx, observe.Scope{All: true})
	if err == nil {
		snapshot.Settings, err = e.kube.Settings(ctx)
	}
	if err != nil {
		return new(reconcile.ReportBuilder).Report(), err
	}
	return e.reconciler.ApplyOnce(ctx, decide.Cleanup(model.Build(snapshot, e.observer.Catalog))), ctx.Err()
}
