// Package shared is the engine behind every trigger. A signal only says where
// to look: what is done follows from a fresh read of Kubernetes and the cloud.
package shared

import (
	"context"
	"log/slog"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/apply"
	"github.com/unmoor/unmoor/shared/internal/clouds"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/observe"
	"github.com/unmoor/unmoor/shared/internal/reconcile"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// Config needs only Kube and Providers.
type Config struct {
	Kube      kubernetes.Interface
	Providers []providers.Provider

	// DryRun plans as usual and writes nothing.
	DryRun bool
	// NoPlaceholder deletes a deleted Node's attachments instead, which is slower.
	NoPlaceholder bool
	// ClusterTags, all together, mark a machine in the cloud as this cluster's.
	ClusterTags map[string]string
	// IgnoredDrivers are the CSI drivers whose pods are never moved.
	IgnoredDrivers []string
	// FenceAfter, unless zero, is how long a node may be silent before its machine is powered off.
	FenceAfter time.Duration
	// FenceKeepOff leaves a fenced machine off after its pods have left.
	FenceKeepOff bool
	// NodeName is the node that this process runs on, if any. It is never fenced.
	NodeName string

	Log *slog.Logger
	// OnCloudCall is called once for each request to a cloud.
	OnCloudCall func(cloud string)
}

// Engine is safe for concurrent use, and so are several engines on one cluster.
type Engine struct {
	kube       kube.Client
	observer   observe.Observer
	reconciler *reconcile.Reconciler
}

// New does no I/O. A cloud is connected to when the cluster has its volumes.
func New(config Config) *Engine {
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	if config.OnCloudCall == nil {
		config.OnCloudCall = func(string) {}
	}
	client, set := kube.New(config.Kube), clouds.NewSet(config.Providers, config.OnCloudCall)
	observer := observe.Observer{Kube: client, Clouds: set, Catalog: model.NewCatalog(config.Providers)}
	return &Engine{kube: client, observer: observer, reconciler: &reconcile.Reconciler{
		Observer: observer,
		Applier:  apply.New(client, set, config.Log),
		Policy:   state.Policy{NoPlaceholder: config.NoPlaceholder, ClusterTags: config.ClusterTags, IgnoredDrivers: config.IgnoredDrivers, Fence: fencePolicy(config)},
		DryRun:   config.DryRun,
		Log:      config.Log,
	}}
}

// Handle looks where the signals point, repairs what it can prove, and waits for
// the pods: up to a minute, or ten seconds for one that cannot start. It returns
// within three minutes, or two seconds after ctx ends; any later call resumes.
//
// An error means that the cluster could not be read. The report still holds what
// was found and done before that.
func (e *Engine) Handle(ctx context.Context, signals ...events.Signal) (report.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, reconcile.Timeout)
	defer cancel()
	return e.reconciler.Handle(ctx, signals)
}

// Retryable reports whether an error of an Engine's may pass without a person's help.
func Retryable(err error) bool { return err != nil && !kube.Refused(err) }
