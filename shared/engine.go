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

	Log *slog.Logger
	// OnCloudCall is called once for each request to a cloud.
	OnCloudCall func(cloud string)
}

// Engine is safe for concurrent use, and so are several engines on one cluster.
type Engine struct {
	kube     kube.Client
	observer observe.Observer
	applier  *apply.Applier
	policy   state.Policy
	log      *slog.Logger
}

// New does no I/O. A cloud is connected to when the cluster has its volumes.
func New(config Config) *Engine {
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	if config.OnCloudCall == nil {
		config.OnCloudCall = func(string) {}
	}
	client, set := kube.Client{API: config.Kube}, clouds.NewSet(config.Providers, config.OnCloudCall)
	return &Engine{
		kube:     client,
		observer: observe.Observer{Kube: client, Clouds: set, Catalog: model.NewCatalog(config.Providers)},
		applier:  apply.New(client, set, config.DryRun, config.Log),
		policy:   state.Policy{NoPlaceholder: config.NoPlaceholder, ClusterTags: config.ClusterTags},
		log:      config.Log,
	}
}

// longestInvocation fits a forced detach, the slowest repair.
const longestInvocation = 3 * time.Minute

// Handle looks where the signals point, and repairs what it can prove. It returns
// within three minutes, or two seconds after ctx ends; any later call resumes.
//
// An error means that the cluster could not be read. The report still holds what
// was found and done before that.
func (e *Engine) Handle(ctx context.Context, signals ...events.Signal) (report.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, longestInvocation)
	defer cancel()
	return newInvocation(e).run(ctx, e.scopeOf(signals))
}

// Retryable reports whether an error of an Engine's may pass without a person's help.
func Retryable(err error) bool { return err != nil && !kube.Refused(err) }

func (e *Engine) scopeOf(signals []events.Signal) observe.Scope {
	var scope observe.Scope
	addMachine := func(ref model.MachineRef, err error) {
		if err != nil {
			e.log.Warn("an event names a machine by an id that does not parse", "error", err)
		} else if ref.Known() {
			scope.Machines = append(scope.Machines, ref)
		}
	}
	for _, signal := range signals {
		if signal.Kind == events.MachineWarning {
			continue
		}
		scope.All = scope.All || signal.Kind == events.Sweep
		if signal.Node != "" {
			scope.Nodes = append(scope.Nodes, signal.Node)
		}
		if signal.Attachment != "" {
			scope.Attachments = append(scope.Attachments, signal.Attachment)
		}
		addMachine(e.observer.Catalog.ProviderID(signal.ProviderID))
		for driver, id := range signal.CSINodeIDs {
			addMachine(e.observer.Catalog.NodeID(driver, id))
		}
	}
	return scope
}
