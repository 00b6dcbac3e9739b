package settings

import (
	"context"
	"log/slog"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/app/metrics"
	"github.com/unmoor/unmoor/internal/app/notify"
	"github.com/unmoor/unmoor/internal/app/oncall"
	"github.com/unmoor/unmoor/internal/app/status"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
)

// Notifier returns nil if no webhook is set.
func (e Engine) Notifier(config shared.Config) (*notify.Notifier, error) {
	return notify.New(notify.Config{
		URL: e.WebhookURL, Authorization: e.WebhookAuthorization, Prefix: e.WebhookPrefix,
		DryRun: e.DryRun, Kube: config.Kube, Log: config.Log,
	})
}

// Recorder returns the one for that trigger. Only a service has metrics.
func (e Engine) Recorder(config shared.Config, trigger status.Trigger, counts *metrics.Metrics) (*oncall.Recorder, error) {
	notifier, err := e.Notifier(config)
	if err != nil {
		return nil, err
	}
	trigger.FenceAfterSeconds = e.FenceAfter.Seconds()
	return oncall.New(oncall.Config{Kube: config.Kube, DryRun: e.DryRun, Trigger: trigger, Notifier: notifier, Metrics: counts, Log: config.Log}), nil
}

// Handler is an engine that also tells the webhook and writes the history, after
// the repairs, and even if their context has ended meanwhile.
type Handler struct {
	*shared.Engine
	recorder *oncall.Recorder
}

// New returns an engine with these settings.
func (e Engine) New(cluster *rest.Config, log *slog.Logger, clouds []providers.Provider) (*Handler, error) {
	config, err := e.Config(cluster, log, clouds)
	if err != nil {
		return nil, err
	}
	trigger := status.Trigger{Kind: status.Command}
	if e.function {
		trigger.Kind = status.Function
	}
	recorder, err := e.Recorder(config, trigger, nil)
	if err != nil {
		return nil, err
	}
	return &Handler{shared.New(config), recorder}, nil
}

// Fence is the engine's.
func (h *Handler) Fence(ctx context.Context, node string) (report.Report, error) {
	result, err := h.Engine.Fence(ctx, node)
	h.recorder.Record(context.WithoutCancel(ctx), result, false)
	return result, err
}

// Handle is the engine's.
func (h *Handler) Handle(ctx context.Context, signals ...events.Signal) (report.Report, error) {
	result, err := h.Engine.Handle(ctx, signals...)
	swept := slices.ContainsFunc(signals, func(signal events.Signal) bool { return signal.Kind == events.Sweep })
	h.recorder.Record(context.WithoutCancel(ctx), result, swept && err == nil && ctx.Err() == nil)
	return result, err
}
