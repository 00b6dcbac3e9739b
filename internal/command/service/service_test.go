package service_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/app/metrics"
	"github.com/unmoor/unmoor/internal/app/natsbus"
	"github.com/unmoor/unmoor/internal/app/natsbus/bustest"
	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/internal/command/service"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/process"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// recorder notes the signals that an engine has worked on.
type recorder struct {
	mu    sync.Mutex
	kinds []events.Kind
}

func (r *recorder) engine(objects ...runtime.Object) *service.Engine {
	return &service.Engine{
		Config: shared.Config{Kube: fake.NewSimpleClientset(objects...)},
		OnUpdate: func(update shared.Update) {
			r.mu.Lock()
			defer r.mu.Unlock()
			for _, signal := range update.Signals {
				r.kinds = append(r.kinds, signal.Kind)
			}
		},
	}
}

func (r *recorder) waitFor(t *testing.T, kind events.Kind) {
	t.Helper()
	bustest.WaitFor(t, string(kind), func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return slices.Contains(r.kinds, kind)
	})
}

func newConfig(url string, relay *service.Relay, engine *service.Engine) service.Config {
	return service.Config{
		Relay: relay, Engine: engine, Bus: natsbus.Config{URL: url, Cluster: "prod"},
		Metrics: metrics.New(), Log: slog.New(slog.DiscardHandler),
	}
}

func start(t *testing.T, config service.Config) {
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	t.Cleanup(func() { stop(); running.Wait() })
	running.Go(func() {
		if err := service.Run(ctx, config); err != nil {
			t.Error(err)
		}
	})
}

func relayOfOneNode() (relay *service.Relay, deleteNode func() error) {
	kube := fake.NewSimpleClientset(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}})
	return &service.Relay{Kube: kube, SweepInterval: time.Hour}, func() error {
		return kube.CoreV1().Nodes().Delete(context.Background(), "a", metav1.DeleteOptions{})
	}
}

type outcome struct {
	Type string
	Data struct {
		Signals   []struct{ ID, Kind, Node string }
		Report    report.Report
		Error     string
		Truncated bool
	}
}

func subscribeToOutcomes(t *testing.T, conn *nats.Conn, cluster string) (next func() outcome) {
	subscription, err := conn.SubscribeSync("unmoor." + cluster + ".outcomes")
	must(t, err)
	must(t, conn.Flush())
	return func() (event outcome) {
		t.Helper()
		message, err := subscription.NextMsg(2 * time.Minute)
		must(t, err)
		must(t, json.Unmarshal(message.Data, &event))
		return event
	}
}

func TestOutcomeTooLargeForNATSIsCutToFit(t *testing.T) {
	url := bustest.Start(t, func(o *server.Options) { o.MaxPayload = 8 << 10 }).ClientURL()
	next := subscribeToOutcomes(t, bustest.Connect(t, url), "prod")
	var adopted []runtime.Object
	for i := range 100 {
		labels := map[string]string{wellknown.PlaceholderLabel: "true", corev1.LabelHostname: "host"}
		adopted = append(adopted, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", i), Labels: labels}})
	}
	relay, _ := relayOfOneNode()
	start(t, newConfig(url, relay, (&recorder{}).engine(adopted...)))

	got := next()
	if got.Type != "unmoor.outcome.v1" || got.Data.Signals[0].Kind != "sweep" || !got.Data.Truncated || len(got.Data.Report.Findings) == 0 {
		t.Errorf("outcome: %.300v", got.Data)
	}
}

func TestADryRunSeesSignalsAndTakesNone(t *testing.T) {
	url, dry, repairing := bustest.Start(t).ClientURL(), &recorder{}, &recorder{}
	engine := dry.engine()
	engine.Config.DryRun = true
	start(t, newConfig(url, nil, engine))
	js, err := jetstream.New(bustest.Connect(t, url))
	must(t, err)
	payload, err := events.EncodeSignal("test", events.Signal{Kind: events.NodeDeleted, ID: "1", Node: "a"})
	must(t, err)
	published := uint64(0)
	bustest.WaitFor(t, "the dry run to see a signal", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := js.Publish(ctx, "unmoor.prod.signals.node.deleted", payload); err == nil {
			published++
		}
		dry.mu.Lock()
		defer dry.mu.Unlock()
		return len(dry.kinds) > 0
	})
	stream, err := js.Stream(t.Context(), "unmoor-prod-signals")
	must(t, err)
	if state := stream.CachedInfo().State; state.Msgs < published || state.Consumers != 0 {
		t.Errorf("of %d signals the stream has %d, and %d consumers", published, state.Msgs, state.Consumers)
	}
	start(t, newConfig(url, nil, repairing.engine()))
	repairing.waitFor(t, events.NodeDeleted)
}

func TestASecondClusterOfTheSameNameKeepsOffTheStream(t *testing.T) {
	cluster := func(uid types.UID) runtime.Object {
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem, UID: uid}}
	}
	url, first, second := bustest.Start(t).ClientURL(), &recorder{}, &recorder{}
	relay, _ := relayOfOneNode()
	start(t, newConfig(url, relay, first.engine(cluster("first"))))
	first.waitFor(t, events.Sweep)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := service.Run(ctx, newConfig(url, nil, second.engine(cluster("second")))); !errors.Is(err, natsbus.ErrOtherCluster) {
		t.Errorf("the second cluster's subscriber ended with %v", err)
	}
	// Its `run` still protects it, without NATS.
	relay, deleteNode := relayOfOneNode()
	start(t, newConfig(url, relay, second.engine(cluster("second"))))
	second.waitFor(t, events.Sweep)
	must(t, deleteNode())
	second.waitFor(t, events.NodeDeleted)
	first.mu.Lock()
	defer first.mu.Unlock()
	if slices.Contains(first.kinds, events.NodeDeleted) {
		t.Error("the first cluster got the second's signal")
	}
}

func TestRunGoesOnRepairingWhileNATSIsDown(t *testing.T) {
	broker, engine := bustest.Start(t), &recorder{}
	relay, deleteNode := relayOfOneNode()
	start(t, newConfig(broker.ClientURL(), relay, engine.engine()))
	engine.waitFor(t, events.Sweep)

	broker.Shutdown()
	must(t, deleteNode())
	engine.waitFor(t, events.NodeDeleted)
}

func TestRelayKeepsSignalsUntilNATSIsBack(t *testing.T) {
	ports, err := process.FreePorts(1)
	must(t, err)
	samePort := func(o *server.Options) { o.Port = ports[0] }
	broker, engine := bustest.Start(t, samePort), &recorder{}
	relay, deleteNode := relayOfOneNode()
	start(t, newConfig(broker.ClientURL(), relay, nil))
	start(t, newConfig(broker.ClientURL(), nil, engine.engine()))
	engine.waitFor(t, events.Sweep)

	broker.Shutdown()
	must(t, deleteNode())
	bustest.Start(t, samePort)
	engine.waitFor(t, events.NodeDeleted)
}

func TestWhatIsWrongAtTheStartEndsTheRunAndNamesTheFix(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	forbid := func(verb string) func(*service.Config) {
		return func(config *service.Config) {
			kube := fake.NewSimpleClientset()
			kube.PrependReactor(verb, "leases", func(action clienttesting.Action) (bool, runtime.Object, error) {
				return true, nil, apierrors.NewForbidden(action.GetResource().GroupResource(), "", errors.New("no"))
			})
			config.Relay.Election = kube
		}
	}
	for _, test := range []struct {
		edit   func(*service.Config)
		advice string
	}{
		{func(config *service.Config) { config.Listen = taken.Addr().String() }, "--listen"},
		{func(config *service.Config) { config.Bus = natsbus.Config{URL: taken.Addr().String(), Cluster: "a b"} }, "--cluster-name"},
		{forbid("get"), "on the Lease kube-system/unmoor-leader"},
		{forbid("create"), "on the Lease kube-system/unmoor-leader"},
		{forbid("update"), "on the Lease kube-system/unmoor-leader"},
	} {
		relay, _ := relayOfOneNode()
		config := newConfig("", relay, (&recorder{}).engine())
		test.edit(&config)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		if err := service.Run(ctx, config); err == nil || !strings.Contains(err.Error(), test.advice) {
			t.Errorf("got %v, want a word of %s", err, test.advice)
		}
		cancel()
	}
}
