package service_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/bus"
	"github.com/unmoor/unmoor/internal/bus/bustest"
	"github.com/unmoor/unmoor/internal/metrics"
	"github.com/unmoor/unmoor/internal/service"
	"github.com/unmoor/unmoor/shared/report"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// recorder is an engine that gives the same report for everything.
type recorder struct {
	report report.Report
	err    error
	mu     sync.Mutex
	kinds  []events.Kind
}

func (r *recorder) engine() *service.Engine {
	return &service.Engine{
		Retryable: func(error) bool { return true },
		Handle: func(_ context.Context, signals ...events.Signal) (report.Report, error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			for _, signal := range signals {
				r.kinds = append(r.kinds, signal.Kind)
			}
			return r.report, r.err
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
		Relay: relay, Engine: engine, Bus: bus.Config{URL: url, Cluster: "prod"},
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

func TestOutcomeTooLargeForNATSKeepsItsWorstFindings(t *testing.T) {
	url := bustest.Start(t).ClientURL()
	next := subscribeToOutcomes(t, bustest.Connect(t, url), "prod")
	engine := &recorder{}
	engine.report.Findings = slices.Repeat([]report.Finding{{Code: report.OrphanVolume, Summary: strings.Repeat("x", 1000)}}, 3000)
	engine.report.Findings[0].Code = report.VolumeGone
	relay, _ := relayOfOneNode()
	start(t, newConfig(url, relay, engine.engine()))

	got := next()
	if got.Type != "unmoor.outcome.v1" || got.Data.Signals[0].Kind != "sweep" || !got.Data.Truncated ||
		got.Data.Report.Findings[0].Code != report.VolumeGone {
		t.Errorf("outcome: %.300v", got.Data.Signals)
	}
}

func TestWhatALookRepairedBeforeItFailedIsPublished(t *testing.T) {
	url := bustest.Start(t).ClientURL()
	next := subscribeToOutcomes(t, bustest.Connect(t, url), "prod")
	engine := &recorder{err: errors.New("connection refused")}
	engine.report.Findings = []report.Finding{{Code: report.DetachStuck, Actions: []report.Action{{Result: report.Done}}}}
	relay, _ := relayOfOneNode()
	start(t, newConfig(url, relay, engine.engine()))

	if got := next().Data; got.Error != "connection refused" || len(got.Report.Findings) != 1 {
		t.Errorf("outcome: %+v", got)
	}
}

func TestASilenceThatLastsIsPublishedWithoutWaitingForASweep(t *testing.T) {
	url := bustest.Start(t).ClientURL()
	next := subscribeToOutcomes(t, bustest.Connect(t, url), "prod")
	engine := &recorder{}
	finds := func(severity report.Severity) {
		engine.mu.Lock()
		defer engine.mu.Unlock()
		silent := report.Finding{Code: report.MachineStillRunning, Severity: severity, Objects: []report.Object{{Kind: "Node", Name: "a"}}}
		engine.report = report.Report{Findings: []report.Finding{silent}, LookAgain: []string{"a"}}
	}
	finds(report.Info)
	relay, _ := relayOfOneNode()
	start(t, newConfig(url, relay, engine.engine()))
	next()

	finds(report.Critical)
	if got := next().Data; got.Signals[0].Kind != string(events.NodeSilent) || got.Report.Findings[0].Severity != report.Critical {
		t.Errorf("outcome: %+v", got)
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
	broker, engine := bustest.Start(t), &recorder{}
	port := broker.Addr().(*net.TCPAddr).Port
	relay, deleteNode := relayOfOneNode()
	start(t, newConfig(broker.ClientURL(), relay, nil))
	start(t, newConfig(broker.ClientURL(), nil, engine.engine()))
	engine.waitFor(t, events.Sweep)

	broker.Shutdown()
	must(t, deleteNode())
	bustest.Start(t, func(o *server.Options) { o.Port = port })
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
		{func(config *service.Config) { config.Bus.Cluster = "a b" }, "--cluster-name"},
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
