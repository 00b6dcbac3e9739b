package relay_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/functions/relay"
	"github.com/unmoor/unmoor/shared"
)

// cluster is an in-memory API server on a fake clock, with a relay before it.
type cluster struct {
	*fake.Clientset
	t *testing.T
	// deaf drops the events of the Lease watch, and away fails each list.
	deaf, away   atomic.Bool
	leaseSeconds int32

	mu      sync.Mutex
	began   time.Time
	signals []events.Signal
}

func withCluster(t *testing.T, test func(*cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{Clientset: fake.NewSimpleClientset(), t: t, leaseSeconds: 40, began: time.Now()}
		c.PrependReactor("list", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
			return c.away.Load(), nil, errors.New("connection refused")
		})
		c.PrependWatchReactor("leases", func(action clienttesting.Action) (bool, watch.Interface, error) {
			all, err := c.Tracker().Watch(action.GetResource(), action.GetNamespace())
			return true, watch.Filter(all, func(event watch.Event) (watch.Event, bool) { return event, !c.deaf.Load() }), err
		})
		test(c)
	})
}

func (c *cluster) startRelay() {
	ctx, stop := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	c.t.Cleanup(func() { stop(); running.Wait() })
	cache, err := shared.NewCache(ctx, c, slog.New(slog.DiscardHandler))
	c.must(nil, err)
	watching := make(chan struct{})
	running.Go(func() {
		relay.Run(ctx, relay.Config{
			Kube: c, Cache: cache, Log: slog.New(slog.DiscardHandler), OnWatching: func() { close(watching) },
			Send: func(signal events.Signal) {
				c.mu.Lock()
				defer c.mu.Unlock()
				signal.Time = time.Now()
				c.signals = append(c.signals, signal)
			},
		})
	})
	<-watching
	synctest.Wait()
}

func (c *cluster) must(_ any, err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
	synctest.Wait()
}

func newNode(name string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
}

func (c *cluster) newLease(name string, renewed time.Time) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: name},
		Spec:       coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: renewed}, LeaseDurationSeconds: new(c.leaseSeconds)},
	}
}

func (c *cluster) join(node *corev1.Node, leaseAge time.Duration) {
	c.must(nil, c.Tracker().Add(node))
	c.must(nil, c.Tracker().Add(c.newLease(node.Name, time.Now().Add(-leaseAge))))
}

func (c *cluster) renew(clockError time.Duration, names ...string) {
	for _, name := range names {
		lease := c.newLease(name, time.Now().Add(clockError))
		c.must(c.CoordinationV1().Leases(lease.Namespace).Update(c.t.Context(), lease, metav1.UpdateOptions{}))
	}
}

func (c *cluster) beat(times int, clockError time.Duration, names ...string) {
	for range times {
		time.Sleep(10 * time.Second)
		c.renew(clockError, names...)
	}
}

// expect compares all signals so far, as "12s node.silent a", in whole seconds.
// Timers that are due together fire in any order, so within a second it sorts by node.
func (c *cluster) expect(want ...string) {
	c.t.Helper()
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	second := func(signal events.Signal) time.Duration { return signal.Time.Sub(c.began) / time.Second }
	slices.SortStableFunc(c.signals, func(a, b events.Signal) int {
		return cmp.Or(cmp.Compare(second(a), second(b)), cmp.Compare(a.Node, b.Node))
	})
	var got []string
	for _, signal := range c.signals {
		got = append(got, fmt.Sprintf("%ds %s %s", second(signal), signal.Kind, signal.Node))
	}
	if !slices.Equal(got, want) {
		c.t.Errorf("signals: %q\nwant: %q", got, want)
	}
}
