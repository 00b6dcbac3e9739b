// Package settings holds the engine's settings, which the command takes as flags
// and every function as UNMOOR_ variables.
package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/notify"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
)

// Engine is what a user chooses about repairs.
type Engine struct {
	DryRun        bool
	NoPlaceholder bool
	ClusterTags   map[string]string

	WebhookURL, WebhookPrefix string
}

// AddRuleFlags adds the settings that change what is found and planned.
func (e *Engine) AddRuleFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&e.NoPlaceholder, "no-placeholder", false, "never create a placeholder Node; a deleted Node's volumes then take up to a minute")
	flags.StringToStringVar(&e.ClusterTags, "cluster-tags", nil, "cloud tags, as key=value,..., that together mark a machine as this cluster's")
}

// AddDryRunFlag adds --dry-run.
func (e *Engine) AddDryRunFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&e.DryRun, "dry-run", false, "show the plan and write nothing")
}

// AddFlags adds every setting.
func (e *Engine) AddFlags(flags *pflag.FlagSet) {
	e.AddDryRunFlag(flags)
	e.AddRuleFlags(flags)
	flags.StringVar(&e.WebhookURL, "webhook-url", "", "where to POST each repair, and each finding that needs a person; prefer the variable, as it is a secret")
	flags.StringVar(&e.WebhookPrefix, "webhook-prefix", "", "text that starts each of the webhook's messages, such as the cluster's name")
}

// FromEnv reads the settings of a function, which has no flags.
func FromEnv() (Engine, error) {
	var e Engine
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	e.AddFlags(flags)
	err := FillFromEnv(flags)
	return e, err
}

// Variable is the name of a flag's environment variable.
func Variable(flag string) string {
	return "UNMOOR_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// FillFromEnv sets each flag that was not given from its variable, unless that is empty.
func FillFromEnv(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		value := strings.TrimSpace(os.Getenv(Variable(flag.Name)))
		if !flag.Changed && value != "" && flag.Name != "help" {
			if err := flags.Set(flag.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", Variable(flag.Name), err))
			}
		}
	})
	return errors.Join(errs...)
}

const requestTimeout = 20 * time.Second

// Kube returns a client whose every request is bounded, so it cannot watch.
func Kube(config *rest.Config) (kubernetes.Interface, error) {
	config = rest.CopyConfig(config)
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	// A lost fleet needs a few thousand requests at once; the API server's own fairness limits them.
	config.QPS, config.Burst = 500, 2000
	config.UserAgent = "unmoor"
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	return client, nil
}

// Config completes the settings.
func (e Engine) Config(cluster *rest.Config, log *slog.Logger, clouds []providers.Provider) (shared.Config, error) {
	client, err := Kube(cluster)
	tags := map[string]string{}
	for key, value := range e.ClusterTags {
		tags[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	return shared.Config{Kube: client, Providers: clouds, DryRun: e.DryRun, NoPlaceholder: e.NoPlaceholder, ClusterTags: tags, Log: log}, err
}

// Notifier returns nil if no webhook is set.
func (e Engine) Notifier(config shared.Config) (*notify.Notifier, error) {
	return notify.New(notify.Config{URL: e.WebhookURL, Prefix: e.WebhookPrefix, DryRun: e.DryRun, Kube: config.Kube, Log: config.Log})
}

// Handler is an engine whose Handle also tells the webhook, after the repairs.
type Handler struct {
	*shared.Engine
	notifier *notify.Notifier
}

// New returns an engine with these settings.
func (e Engine) New(cluster *rest.Config, log *slog.Logger, clouds []providers.Provider) (*Handler, error) {
	config, err := e.Config(cluster, log, clouds)
	if err != nil {
		return nil, err
	}
	notifier, err := e.Notifier(config)
	if err != nil {
		return nil, err
	}
	return &Handler{shared.New(config), notifier}, nil
}

// Handle tells of what was done even if ctx has ended meanwhile.
func (h *Handler) Handle(ctx context.Context, signals ...events.Signal) (report.Report, error) {
	result, err := h.Engine.Handle(ctx, signals...)
	swept := slices.ContainsFunc(signals, func(signal events.Signal) bool { return signal.Kind == events.Sweep })
	h.notifier.Tell(context.WithoutCancel(ctx), result, swept && err == nil && ctx.Err() == nil)
	return result, err
}
