package apply

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/internal/gate"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/report"
)

var groupVersions = map[string]string{"VolumeAttachment": "storage.k8s.io/v1", "Lease": "coordination.k8s.io/v1"}

// longestEvent is the API's limit on an Event's message.
const longestEvent = 1024

// announce logs a write and leaves its Event, without holding up the next step.
func (e *execution) announce(ctx context.Context, step plan.Step, action report.Action) {
	on := step.Target
	if on.Kind == "Disk" {
		on = cmp.Or(step.Volume.PV, step.Volume.Attachment)
	}
	if on.Kind == "Machine" {
		on = plan.Target{Object: e.finding.Objects[0], UID: step.Power.NodeUID}
	}
	level, eventType := slog.LevelInfo, corev1.EventTypeNormal
	result := string(action.Result)
	if action.Detail != "" {
		result += " (" + action.Detail + ")"
	}
	if action.Result == report.Failed {
		level, eventType = slog.LevelError, corev1.EventTypeWarning
	}
	e.log.Log(ctx, level, string(action.Type), "target", action.Target, "result", result, "finding", e.finding.Code)
	// An inline volume without an attachment has no object.
	if on.Name == "" || action.Type.Bookkeeping() && action.Result == report.Done {
		return
	}
	message := fmt.Sprintf("%s %s: %s. %s Evidence: %s.", action.Type, action.Target, result, e.finding.Summary, strings.Join(e.finding.Evidence, "; "))
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "unmoor-", Namespace: cmp.Or(on.Namespace, metav1.NamespaceDefault)},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: cmp.Or(groupVersions[on.Kind], "v1"), Kind: on.Kind, Namespace: on.Namespace, Name: on.Name, UID: on.UID,
		},
		Type: eventType, Reason: string(action.Type), Message: text.Shorten(message, longestEvent),
		Source: corev1.EventSource{Component: "unmoor"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	e.background.Go(func() {
		ctx, cancel := lastWrite(ctx)
		defer cancel()
		err := e.session.Pass(ctx, plan.Step{Type: safety.RecordEvent}, func(ctx context.Context, permit gate.Permit) error {
			_, err := permit.Kube.Events(event.Namespace).Create(ctx, event)
			return err
		})
		if err != nil {
			e.log.Warn("an action left no Event", "action", action.Type, "error", err)
		}
	})
}
