package shared

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/shared/internal/decide"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/observe"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// Pause stops the repairs of every function on the cluster, at their next step.
// Like Resume, it writes whatever Config.DryRun says.
func (e *Engine) Pause(ctx context.Context, reason string) error {
	return e.setSettings(ctx, map[string]string{state.PausedKey: "true", state.ReasonKey: reason})
}

// Resume ends a pause. For the time liftBrake it also allows repairs when so many
// nodes are down that it looks planned; zero puts that brake back.
func (e *Engine) Resume(ctx context.Context, liftBrake time.Duration) error {
	data := map[string]string{state.PausedKey: "false", state.ReasonKey: "", state.BrakeLiftedKey: ""}
	if liftBrake > 0 {
		data[state.BrakeLiftedKey] = time.Now().Add(liftBrake).UTC().Format(time.RFC3339)
	}
	return e.setSettings(ctx, data)
}

func (e *Engine) setSettings(ctx context.Context, data map[string]string) error {
	_, err := e.kube.ConfigMaps().Update(ctx, marks.SettingsName, "", func(*corev1.ConfigMap) (kube.Fields, error) {
		return kube.Fields{"data": data}, nil
	})
	if errors.Is(err, kube.ErrGone) {
		_, err = e.kube.ConfigMaps().Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: marks.SettingsName}, Data: data})
	}
	return err
}

// Cleanup removes all that unmoor has put on the cluster, a pause included. It asks no cloud.
func (e *Engine) Cleanup(ctx context.Context) (report.Report, error) {
	ledger := newLedger()
	snapshot, err := e.observer.Cluster(ctx, observe.Scope{All: true})
	if err == nil {
		snapshot.Settings, err = e.kube.Settings(ctx)
	}
	if err != nil {
		return ledger.report(), err
	}
	for _, finding := range decide.Cleanup(model.Build(snapshot, e.observer.Catalog)).Findings {
		if len(finding.Steps) == 0 {
			ledger.note(finding)
			continue
		}
		ledger.begin(finding, 1)
		ledger.end(finding, e.applier.Apply(ctx, finding, func() {}))
	}
	return ledger.report(), ctx.Err()
}
