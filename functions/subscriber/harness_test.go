package subscriber_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/functions/subscriber"
	"github.com/unmoor/unmoor/shared/report"
)

var errAway = errors.New("the API server is away")

type message struct {
	h          *harness
	data       []byte
	deliveries int
	acked      bool
	parked     string
}

func (m *message) Data() []byte    { return m.data }
func (m *message) Deliveries() int { return m.deliveries }

func (m *message) Ack() {
	m.h.mu.Lock()
	defer m.h.mu.Unlock()
	m.acked = true
}

func (m *message) Park(_ context.Context, reason string) error {
	m.h.mu.Lock()
	defer m.h.mu.Unlock()
	m.parked = reason
	return nil
}

func (m *message) open() bool { return !m.acked && m.parked == "" }

// look is one call of the engine.
type look struct {
	at      time.Duration
	signals []events.Signal
	nodes   []string
}

type engine func(context.Context, look) (report.Report, error)

type harness struct {
	*subscriber.Subscriber
	t           *testing.T
	stop        context.CancelFunc
	mu          sync.Mutex
	looks       []look
	deadLetters int
}

// withSubscriber runs the test on a fake clock.
func withSubscriber(t *testing.T, handle engine, test func(*testing.T, *harness)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		h, began := &harness{t: t, stop: stop}, time.Now()
		h.Subscriber = subscriber.Start(ctx, subscriber.Config{
			Handle: func(ctx context.Context, signals ...events.Signal) (report.Report, error) {
				l := look{at: time.Since(began), signals: signals}
				for _, signal := range signals {
					l.nodes = append(l.nodes, signal.Node)
				}
				slices.Sort(l.nodes)
				h.mu.Lock()
				h.looks = append(h.looks, l)
				h.mu.Unlock()
				return handle(ctx, l)
			},
			Retryable: func(err error) bool { return errors.Is(err, errAway) },
			OnOutcome: func(subscriber.Outcome) {},
			OnDeadLetter: func() {
				h.mu.Lock()
				defer h.mu.Unlock()
				h.deadLetters++
			},
			Log: slog.New(slog.DiscardHandler),
		})
		defer h.Wait()
		defer stop()
		test(t, h)
	})
}

func (h *harness) encode(kind events.Kind, node string) []byte {
	data, err := events.EncodeSignal("test", events.Signal{Kind: kind, ID: "1", Node: node})
	if err != nil {
		h.t.Fatal(err)
	}
	return data
}

func (h *harness) send(kind events.Kind, node string) *message {
	return h.deliver(h.encode(kind, node), 1)
}

func (h *harness) deliver(data []byte, deliveries int) *message {
	m := &message{h: h, data: data, deliveries: deliveries}
	h.Receive(m)
	return m
}

func pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func nothingToDo(context.Context, look) (report.Report, error) { return report.Report{}, nil }

func machinesRun(_ context.Context, l look) (report.Report, error) {
	return report.Report{LookAgain: l.nodes}, nil
}

// slowFor takes a minute over any look that repairs the node.
func slowFor(node string) engine {
	return func(ctx context.Context, l look) (report.Report, error) {
		if !slices.Contains(l.nodes, node) || l.signals[0].Kind == events.NodeResumed {
			return report.Report{}, nil
		}
		select {
		case <-time.After(time.Minute):
			return report.Report{}, nil
		case <-ctx.Done():
			return report.Report{Retry: true}, nil
		}
	}
}
