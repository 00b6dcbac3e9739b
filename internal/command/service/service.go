// Package service joins the relay, the scheduler and, if there is one, NATS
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
	"github.com/unmoor/unmoor/internal/app/metrics"
	"github.com/unmoor/unmoor/internal/app/natsbus"
	"github.com/unmoor/unmoor/internal/app/oncall"
	"github.com/unmoor/unmoor/shared"
)

// DefaultSweepInterval keeps the sweeps of a hundred nodes within a twentieth
// of Hetzner's rate limit.
const DefaultSweepInterval = 5 * time.Minute

// Config has a Relay, an Engine, or both.
type Config struct {
	Relay  *Relay
	Engine *Engine

	// Bus may lack a URL if there are both. Signals then stay in the process.
	Bus natsbus.Config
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

// Engine is the half that repairs.
type Engine struct {
	Config shared.Config
	// Recorder and OnUpdate may be nil.
	Recorder *oncall.Recorder
	OnUpdate func(shared.Update)
}

type service struct {
	Config
	engine *shared.Engine
	// cache is nil without a Relay, and bus without NATS.
	cache    *shared.Cache
	bus      *natsbus.Bus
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
		var err error
		if s.cache, err = shared.NewCache(ctx, s.Relay.Kube, s.Log); err != nil {
			return err
		}
		s.schedule = schedule.New(s.Relay.SweepInterval)
		s.catchingUp.Store(s.Relay.Election == nil)
		if s.Relay.Election != nil {
			s.election = newElection(s.Relay.Election, s.Log)
		}
	}
	if s.Engine != nil {
		s.engine = shared.New(s.Engine.Config)
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	if s.bus != nil {
		defer s.bus.Close()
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
		scheduler := s.engine.NewScheduler(s.cache)
		outbox.local = func(signal events.Signal) { scheduler.Submit(signal, nil) }
		outbox.private = s.bus == nil || s.Engine.Config.DryRun
		parts.Go(func() { s.repair(ctx, scheduler) })
	}
	if s.Relay != nil {
		parts.Go(func() { outbox.run(ctx) })
		s.watch(ctx, outbox.send)
	}
}

func (s *service) repair(ctx context.Context, scheduler *shared.Scheduler) {
	defer s.Metrics.StandingBy()
	if recorder := s.Engine.Recorder; recorder != nil {
		// It outlasts the scheduler, whose last updates come after ctx has ended.
		recording, stop := context.WithCancel(context.WithoutCancel(ctx))
		var running sync.WaitGroup
		running.Go(func() { recorder.Run(recording) })
		defer running.Wait()
		defer stop()
	}
	if s.bus != nil {
		defer s.subscribe(ctx, scheduler)()
	}
	scheduler.Run(ctx, s.record)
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
	relay.Run(ctx, relay.Config{Kube: s.Relay.Kube, Cache: s.cache, Send: send, Log: s.Log, OnWatching: func() {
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
	if s.bus != nil {
		return s.bus.Ready()
	}
	return nil
}
