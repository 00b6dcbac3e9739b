package service

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/app/metrics"
	"github.com/unmoor/unmoor/internal/app/natsbus"
	"github.com/unmoor/unmoor/internal/base/sleep"
)

const outboxSize = 20_000

// outbox publishes signals in order, without making the watches wait for NATS.
type outbox struct {
	bus     *natsbus.Bus
	metrics *metrics.Metrics
	log     *slog.Logger
	queue   chan events.Signal
	// local is the scheduler in this process, if there is one. With it, an
	// outage of NATS holds up neither sweeps nor repairs.
	local func(events.Signal)
	// private keeps every signal in the process: there is no NATS, or this is
	// a dry run, whose signals another replica would act on.
	private bool
}

func newOutbox(b *natsbus.Bus, m *metrics.Metrics, log *slog.Logger) *outbox {
	var queue chan events.Signal
	if b != nil {
		queue = make(chan events.Signal, outboxSize)
	}
	return &outbox{bus: b, metrics: m, log: log, queue: queue}
}

func (o *outbox) send(signal events.Signal) {
	signal.ID, signal.Time = rand.Text(), time.Now()
	o.metrics.Signal(signal.Kind)
	switch signal.Kind {
	case events.Sweep:
	case events.PodWaiting: // Most pods with a volume do.
		o.log.Debug("signal", "kind", signal.Kind, "node", signal.Node)
	default:
		o.log.Info("signal", "kind", signal.Kind, "node", signal.Node)
	}
	if o.private || o.local != nil && signal.Kind == events.Sweep {
		o.local(signal)
		return
	}
	select {
	case o.queue <- signal:
	default:
		o.log.Warn("too many signals wait for NATS; this one is left to the next sweep", "kind", signal.Kind, "node", signal.Node)
	}
}

func (o *outbox) run(ctx context.Context) {
	for {
		select {
		case signal := <-o.queue:
			o.deliver(ctx, signal)
		case <-ctx.Done():
			return
		}
	}
}

func (o *outbox) deliver(ctx context.Context, signal events.Signal) {
	for attempt := 0; ; attempt++ {
		err := o.bus.Ready()
		if err == nil {
			err = o.bus.Publish(ctx, signal)
		}
		if err == nil || ctx.Err() != nil {
			return
		}
		if o.local != nil {
			o.log.Warn("cannot publish, so signals are handled without NATS", "error", err)
			for o.local(signal); len(o.queue) > 0; {
				o.local(<-o.queue)
			}
			return
		}
		if attempt == 0 {
			o.log.Warn("cannot publish; signals wait until NATS takes them", "error", err)
		}
		if sleep.For(ctx, 500*time.Millisecond) != nil {
			return
		}
	}
}
