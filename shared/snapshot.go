package shared

import (
	"context"
	"errors"
	"io"

	"github.com/unmoor/unmoor/shared/internal/decide"
	"github.com/unmoor/unmoor/shared/internal/files"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/reconcile"
	"github.com/unmoor/unmoor/shared/internal/view"
	"github.com/unmoor/unmoor/shared/report"
)

// Snapshot is Kubernetes' view and the clouds' at one time. Its methods do no I/O.
type Snapshot struct{ cluster *model.Cluster }

// Observe reads the whole cluster and its clouds, and never writes. What is forbidden
// or unreachable is left out and noted; where pods and claims are forbidden, it
// tries those of namespace. It calls progress as it starts on each part.
func (e *Engine) Observe(ctx context.Context, namespace string, progress func(step string)) (*Snapshot, error) {
	snapshot, err := e.observer.Survey(ctx, namespace, progress)
	if err != nil {
		return nil, err
	}
	progress("asking the cloud")
	result := e.reconciler.Survey(ctx, snapshot)
	if err := errors.Join(context.Cause(ctx), result.Err); err != nil {
		return nil, err
	}
	return &Snapshot{result.Cluster}, nil
}

// Load reads one saved Snapshot, or Kubernetes objects as kubectl prints them, from
// files, folders and, for "-", stdin. It opens no connection, so Config.Kube may be nil.
func (e *Engine) Load(paths []string, stdin io.Reader) (*Snapshot, error) {
	snapshot, err := files.Read(paths, stdin)
	if err != nil {
		return nil, err
	}
	// A saved Snapshot keeps the settings that it was taken with. Plain objects have none.
	if snapshot.FromFiles {
		snapshot.Policy = e.reconciler.Policy
	}
	for name := range snapshot.Clouds {
		if e.observer.Catalog.Provider(name) == nil {
			return nil, errors.New("the snapshot is of a cloud that this build does not know: " + name)
		}
	}
	return &Snapshot{model.Build(snapshot, e.observer.Catalog)}, nil
}

// Save writes the file that Load reads.
func (s *Snapshot) Save(out io.Writer) error { return files.Write(out, s.cluster.Snapshot) }

// Diagnose applies a sweep's rules, and reports what bears on the subject: a "Pod",
// a "PersistentVolumeClaim", a "Node", a namespace alone or, for the zero value,
// everything. An error means that the subject was not found.
func (s *Snapshot) Diagnose(subject report.Object) (report.Report, error) {
	return view.Narrow(s.cluster, s.report(), subject)
}

// Volumes lists the volumes of a namespace, or of all if that is empty.
func (s *Snapshot) Volumes(namespace string) report.Volumes {
	result := s.report()
	return report.Volumes{Version: report.Version, Volumes: view.Table(s.cluster, result.Findings, namespace), NotChecked: result.NotChecked}
}

func (s *Snapshot) report() report.Report {
	var b reconcile.ReportBuilder
	b.AddPlan(s.cluster, decide.Decide(s.cluster))
	result := b.Report()
	result.NotChecked, result.Commands = view.NotChecked(s.cluster)
	return result
}
