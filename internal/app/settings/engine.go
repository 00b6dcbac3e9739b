// Package settings holds the engine's settings, which the command takes as flags
// and every function as UNMOOR_ variables.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared"
)

// Engine is what a user chooses about repairs.
type Engine struct {
	DryRun         bool
	NoPlaceholder  bool
	ClusterTags    map[string]string
	IgnoredDrivers []string

	FenceAfter   time.Duration
	FenceKeepOff bool
	NodeName     string

	WebhookURL, WebhookAuthorization, WebhookPrefix string

	// function is set by FromEnv, so that `unmoor status` can tell one from a command.
	function bool
}

// AddRuleFlags adds the settings that change what is found and planned.
func (e *Engine) AddRuleFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&e.NoPlaceholder, "no-placeholder", false, "never create a placeholder Node; a deleted Node's volumes then take up to a minute")
	flags.StringToStringVar(&e.ClusterTags, "cluster-tags", nil, "cloud tags, as key=value,..., that together mark a machine as this cluster's")
	flags.StringSliceVar(&e.IgnoredDrivers, "ignore-drivers", nil, "CSI drivers, with commas, whose pods are never moved off a dead node")
}

// AddDryRunFlag adds --dry-run.
func (e *Engine) AddDryRunFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&e.DryRun, "dry-run", false, "show the plan and write nothing")
}

// AddFlags adds every setting.
func (e *Engine) AddFlags(flags *pflag.FlagSet) {
	e.AddRepairFlags(flags)
	e.AddFenceAfterFlag(flags)
}

// AddRepairFlags adds every setting but the one that fences unasked.
func (e *Engine) AddRepairFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&e.FenceKeepOff, "fence-keep-off", false, "leave a fenced machine off after its pods have left")
	flags.StringVar(&e.NodeName, "node-name", "", "the node that unmoor itself runs on, which is never fenced")
	e.AddDryRunFlag(flags)
	e.AddRuleFlags(flags)
	e.AddWebhookFlags(flags)
}

// AddWebhookFlags adds the settings that say where messages go.
func (e *Engine) AddWebhookFlags(flags *pflag.FlagSet) {
	flags.StringVar(&e.WebhookURL, "webhook-url", "", "where to POST each repair, and each finding that needs a person; prefer the variable, as it is a secret")
	flags.StringVar(&e.WebhookAuthorization, "webhook-authorization", "", "value of the webhook's Authorization header; prefer the variable, as it is a secret")
	flags.StringVar(&e.WebhookPrefix, "webhook-prefix", "", "text that starts each of the webhook's messages, such as the cluster's name")
}

// FromEnv reads the settings of a function, which has no flags.
func FromEnv() (Engine, error) {
	e := Engine{function: true}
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

// Rules is the part of the configuration that needs no cluster, as for saved files.
func (e Engine) Rules(clouds []providers.Provider) shared.Config {
	config := shared.Config{Providers: clouds, NoPlaceholder: e.NoPlaceholder, ClusterTags: map[string]string{}}
	for key, value := range e.ClusterTags {
		config.ClusterTags[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	for _, driver := range e.IgnoredDrivers {
		config.IgnoredDrivers = append(config.IgnoredDrivers, strings.TrimSpace(driver))
	}
	return config
}

// Config completes the settings.
func (e Engine) Config(cluster *rest.Config, log *slog.Logger, clouds []providers.Provider) (config shared.Config, err error) {
	config = e.Rules(clouds)
	config.Log, config.DryRun = log, e.DryRun
	config.FenceAfter, config.FenceKeepOff, config.NodeName = e.FenceAfter, e.FenceKeepOff, e.NodeName
	config.Kube, err = Kube(cluster)
	return config, err
}
