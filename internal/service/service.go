// Package service joins the relay, the schedule, the bus and the subscriber
// into the long-running process behind `unmoor run`, `relay` and `subscribe`.
package service

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/functions/relay"
	"github.com/unmoor/unmoor/functions/schedule"
	"github.com/unmoor/unmoor/functions/subscriber"
	"github.com/unmoor/unmoor/internal/bus"
	"github.com/unmoor/unmoor/internal/metrics"
	"github.com/unmoor/unmoor/internal/notify"
	"github.com/unmoor/unmoor/shared/report"
)

// DefaultSweepInterval keeps the sweeps of a hundred nodes within a twentieth
// of Hetzner's rate limit.
const DefaultSweepInterval = 5 * time.Minute

// Config has a Relay, an Engine, or both.
type Config struct {
	Relay  *Relay
	Engine *Engine

	Bus bus.Config
	// Listen is the address for health, readiness and metrics. Empty is none.
	Listen  string
	Metrics *metrics.Metrics
	Log     *slog.Logger
}

// Relay is the half that watches the cluster and schedules sweeps.
type Relay struct {
	Kube          kubernetes.Interface
	SweepInterval time.Duration
	// Election, if set, keeps all replicas but one idle. It is a client of its
	// own so that it waits in no rate limit and can have a short timeout.
	Election kubernetes.Interface
}

// Engine is the half that repairs. Its functions are those of package shared.
type Engine struct {
	Handle    func(context.Context, ...events.Signal) (report.Report, error)
	Retryable func(error) bool
	DryRun    bool
	// Notifier may be nil.
	Notifier *notify.Notifier
}

type service struct {
	Config
	bus      *bus.Bus
	schedule *schedule.Schedule
	election *election
	warned   warned
	// catchingUp is set from the start of a term until its watches are current.
	catchingUp atomic.Bool
}

// Run works until ctx ends, and then returns nil. It returns an error for what
// is wrong at the start; later outages of Kubernetes or NATS are waited out.
func Run(ctx context.Context, config Config) error {
	err := run(ctx, config)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func run(ctx context.Context, config Config) error {
	s := &service{Config: config}
	if s.Relay != nil {
		if err := relay.Check(ctx, s.Relay.Kube); err != nil {
			return err
		}
		s.schedule = schedule.New(s.Relay.SweepInterval)
		s.catchingUp.Store(s.Relay.Election == nil)
		if s.Relay.Election != nil {
			s.election = newElection(s.Relay.Election, s.Log)
		}
	}
	var err error
	if s.bus, err = bus.Open(config.Bus, s.Log); err != nil {
		return err
	}
	defer s.bus.Close()
	if err := s.bus.EnsureStreams(ctx); err != nil {
		return err
	}
	stopServing, err := s.serve()
	if err != nil {
		return err
	}
	defer stopServing()

	if s.election != nil {
		return s.election.run(ctx, s.term)
	}
	s.term(ctx)
	return nil
}

// term does all the work, for as long as this replica leads or needs no election.
func (s *service) term(ctx context.Context) {
	var parts sync.WaitGroup
	defer parts.Wait()
	outbox := newOutbox(s.bus, s.Metrics, s.Log)
	if s.Engine != nil {
		worker := subscriber.Start(ctx, subscriber.Config{
			Handle:       s.Engine.Handle,
			Retryable:    s.Engine.Retryable,
			OnOutcome:    func(outcome subscriber.Outcome) { s.record(ctx, outcome) },
			OnDeadLetter: s.Metrics.DeadLetter,
			Log:          s.Log,
		})
		outbox.local = worker.Submit
		parts.Go(func() {
			consumer := s.bus.NewConsumer()
			consumer.Run(ctx, func(message *bus.Message) { worker.Receive(message) })
			worker.Wait()
			consumer.Close()
			s.Engine.Notifier.Wait()
			s.Metrics.StandingBy()
		})
	}
	if s.Relay != nil {
		parts.Go(func() { outbox.run(ctx) })
		s.watch(ctx, outbox.send)
	}
}

// watch starts the sweeps only when the watches are current, so that nothing
// can happen between the first sweep's read and the first event.
func (s *service) watch(ctx context.Context, send func(events.Signal)) {
	s.Metrics.Leading()
	defer s.Metrics.StandingBy()
	s.catchingUp.Store(true)
	defer s.catchingUp.Store(false)

	var sweeps sync.WaitGroup
	defer sweeps.Wait()
	relay.Run(ctx, relay.Config{Kube: s.Relay.Kube, Send: send, Log: s.Log, OnWatching: func() {
		s.catchingUp.Store(false)
		s.Log.Info("watching the cluster", "sweepInterval", s.Relay.SweepInterval)
		sweeps.Go(func() { s.schedule.Run(ctx, send) })
	}})
}

func (s *service) ready() error {
	if s.election != nil {
		if err := s.election.ready(); err != nil {
			return err
		}
	}
	if s.catchingUp.Load() {
		return errors.New("still reading the cluster")
	}
	return s.bus.Ready()
}
