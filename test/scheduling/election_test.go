package scheduling

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/unmoor/unmoor/internal/app/metrics"
	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/internal/command/service"
	"github.com/unmoor/unmoor/shared"
)

// These delay the election's requests.
type (
	slowClient struct {
		kubernetes.Interface
		delay time.Duration
	}
	slowGroup struct {
		coordination.CoordinationV1Interface
		delay time.Duration
	}
	slowLeases struct {
		coordination.LeaseInterface
		delay time.Duration
	}
)

func (c slowClient) CoordinationV1() coordination.CoordinationV1Interface {
	return slowGroup{c.Interface.CoordinationV1(), c.delay}
}

func (g slowGroup) Leases(namespace string) coordination.LeaseInterface {
	return slowLeases{g.CoordinationV1Interface.Leases(namespace), g.delay}
}

func (l slowLeases) wait(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, service.ElectionTimeout)
	defer cancel()
	return sleep.For(ctx, l.delay)
}

func (l slowLeases) Get(ctx context.Context, name string, options metav1.GetOptions) (*coordinationv1.Lease, error) {
	if err := l.wait(ctx); err != nil {
		return nil, err
	}
	return l.LeaseInterface.Get(ctx, name, options)
}

func (l slowLeases) Update(ctx context.Context, lease *coordinationv1.Lease, options metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	if err := l.wait(ctx); err != nil {
		return nil, err
	}
	return l.LeaseInterface.Update(ctx, lease, options)
}

func TestALeaderKeepsItsTermOnASlowAPIServer(t *testing.T) {
	for _, delay := range []time.Duration{3200 * time.Millisecond, 7 * time.Second} {
		withWorld(t, func(w *world) {
			var terms atomic.Int32
			w.background(func(ctx context.Context) {
				relay := &service.Relay{Kube: w.Clientset, Election: slowClient{w.Clientset, delay}, SweepInterval: time.Hour}
				engine := &service.Engine{Config: w.config(), OnUpdate: func(update shared.Update) {
					if update.Sweep {
						terms.Add(1)
					}
				}}
				_ = service.Run(ctx, service.Config{Relay: relay, Engine: engine, Metrics: metrics.New(), Log: slog.New(slog.DiscardHandler)})
			})
			time.Sleep(2 * time.Minute)
			w.destroy("a")
			if w.within(15*time.Second, "the eviction", w.evicted("db")); terms.Load() != 1 {
				w.t.Errorf("%d terms at %s a request", terms.Load(), delay)
			}
		})
	}
}
