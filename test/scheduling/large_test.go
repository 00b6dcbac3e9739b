package scheduling

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared"
)

// BenchmarkPassOverOneOf5000Nodes is unmoor's own share of the time from an event to a write.
func BenchmarkPassOverOneOf5000Nodes(b *testing.B) {
	w := &world{Clientset: fake.NewSimpleClientset(), t: b, period: time.Hour}
	w.cloud = &cloud{machines: map[providers.MachineID]providers.Machine{}, holders: map[providers.DiskID]providers.MachineID{}}
	for n := range 5000 {
		node := fmt.Sprint("node-", n)
		w.addNode(node)
		w.add(w.lease(node))
		for v := range 4 {
			w.attach(fmt.Sprint(node, "-", v), node)
		}
	}
	clear(w.cloud.machines)
	// The fake would copy all 5,000 for a list by name.
	w.PrependReactor("list", "csinodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return !action.(clienttesting.ListAction).GetListRestrictions().Fields.Empty(), &storagev1.CSINodeList{}, nil
	})
	cache, err := shared.NewCache(b.Context(), w.Clientset, slog.New(slog.DiscardHandler))
	w.must(err)
	synced := make(chan struct{})
	w.background(func(ctx context.Context) { cache.Run(ctx, shared.Changes{Synced: func() { close(synced) }}) })
	<-synced
	engine := shared.New(w.config())
	pass := func() {
		ctx, stop := context.WithCancel(b.Context())
		defer stop()
		scheduler := engine.NewScheduler(cache)
		scheduler.Submit(events.Signal{Kind: events.NodeDeleted, Node: "node-7", ProviderID: "cloud://node-7"}, nil)
		scheduler.Run(ctx, func(update shared.Update) {
			w.must(update.Err)
			stop()
		})
	}
	pass() // The first is live.
	for b.Loop() {
		pass()
	}
}
