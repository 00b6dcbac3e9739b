package gate

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
)

const marksAtOnce = 64

// marksCheck reads the affected objects once, before a repair's first write, since
// the plan may date from before a mark was set. A dead Node's mark, and a pod's own,
// are read again before each write.
type marksCheck struct {
	started atomic.Bool
	done    chan struct{}
	err     error
}

func (m *marksCheck) run(ctx context.Context, client kube.Client, affected []plan.Target) error {
	if !m.started.Swap(true) {
		m.err = readMarks(ctx, client, affected)
		close(m.done)
	}
	<-m.done
	return m.err
}

func readMarks(ctx context.Context, client kube.Client, affected []plan.Target) error {
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(marksAtOnce)
	for _, target := range affected {
		reads.Go(func() error {
			switch target.Kind {
			case "Node":
				return unmarked(ctx, client.Nodes(), target)
			case "Pod":
				return unmarked(ctx, client.Pods(target.Namespace), target)
			case "PersistentVolumeClaim":
				return unmarked(ctx, client.Claims(target.Namespace), target)
			}
			return unmarked(ctx, client.Volumes(), target)
		})
	}
	return reads.Wait()
}

func unmarked[T any](ctx context.Context, resource kube.Resource[T], target plan.Target) error {
	object, err := resource.Get(ctx, target.Name)
	if object != nil && wellknown.Skipped(any(object).(metav1.Object)) {
		return safety.Replan.Because("%s is marked %s", target, wellknown.SkipLabel)
	}
	return err
}
