// Package subscriber feeds signals to the engine in batches. It acknowledges a
// message when nothing is left to do about it, looks again at nodes that may
// soon allow a repair, and parks what it cannot process.
package subscriber

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/report"
)

const (
	// linger lets signals that arrive together share one look.
	linger = 25 * time.Millisecond
	// maxDeliveries stops a message that kills each subscriber that takes it.
	maxDeliveries = 20
)

// Message is one delivery of an unmoor CloudEvent. It stays with this
// subscriber until Ack or Park is called.
type Message interface {
	Data() []byte
	Deliveries() int
	Ack()
	Park(ctx context.Context, reason string) error
}

// Outcome is what came of one batch.
type Outcome struct {
	Signals []events.Signal
	Report  report.Report
	Err     error
	// Repeat means that every signal in the batch had been looked at before.
	Repeat bool
}

// Config is what a Subscriber needs. Every field is required.
type Config struct {
	// Handle and Retryable are those of package shared.
	Handle    func(context.Context, ...events.Signal) (report.Report, error)
	Retryable func(error) bool

	OnOutcome    func(Outcome)
	OnDeadLetter func()
	Log          *slog.Logger
}

// Subscriber is safe for concurrent use.
type Subscriber struct {
	config Config
	ctx    context.Context
	work   sync.WaitGroup

	mu     sync.Mutex
	queue  *queue
	timer  *time.Timer
	wakeAt time.Time
}

// Start returns a Subscriber that works until ctx ends.
func Start(ctx context.Context, config Config) *Subscriber {
	return &Subscriber{config: config, ctx: ctx, queue: newQueue()}
}

// Wait returns when ctx has ended and the engine has returned. Messages with
// work left on them are neither acknowledged nor parked.
func (s *Subscriber) Wait() {
	<-s.ctx.Done()
	// Work starts only under the lock, and not once ctx has ended.
	s.mu.Lock()
	if s.timer != nil {
		s.timer.Stop()
	}
	s.mu.Unlock()
	s.work.Wait()
}

// Submit takes a signal that came in no message. It does not block.
func (s *Subscriber) Submit(signal events.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enqueue(newTask(signal))
}

// Receive takes a message. It does not block.
func (s *Subscriber) Receive(message Message) {
	signal, err := events.DecodeSignal(message.Data())
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil:
		s.park(message, err.Error())
	case message.Deliveries() > maxDeliveries:
		s.park(message, fmt.Sprintf("delivered %d times, and no subscriber finished it", message.Deliveries()))
	default:
		task := newTask(signal)
		task.message = message
		s.enqueue(task)
	}
}

func (s *Subscriber) enqueue(task *task) {
	s.queue.add(task)
	s.wakeBy(time.Now().Add(linger))
}

func (s *Subscriber) wakeBy(at time.Time) {
	if !s.wakeAt.IsZero() && !at.Before(s.wakeAt) {
		return
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	s.wakeAt, s.timer = at, time.AfterFunc(time.Until(at), s.startBatches)
}

func (s *Subscriber) startBatches() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return
	}
	batches, next := s.queue.take(time.Now())
	for _, batch := range batches {
		s.work.Go(func() { s.handle(batch) })
	}
	s.wakeAt = time.Time{}
	if !next.IsZero() {
		s.wakeBy(next)
	}
}

func (s *Subscriber) handle(batch *batch) {
	outcome := Outcome{Repeat: true}
	for _, task := range batch.tasks {
		outcome.Signals = append(outcome.Signals, task.signal)
		outcome.Repeat = outcome.Repeat && !task.fresh
	}
	outcome.Report, outcome.Err = s.config.Handle(s.ctx, outcome.Signals...)
	s.config.OnOutcome(outcome)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return
	}
	s.queue.release(batch)
	s.settle(batch, outcome)
	s.wakeBy(time.Now().Add(linger))
}

func (s *Subscriber) park(message Message, reason string) {
	if s.ctx.Err() != nil {
		return
	}
	s.work.Go(func() {
		if err := message.Park(s.ctx, reason); err != nil {
			s.config.Log.Warn("cannot park a message, so it will come again", "reason", reason, "error", err)
			return
		}
		s.config.Log.Error("parked a message as a dead letter", "reason", reason)
		s.config.OnDeadLetter()
	})
}
