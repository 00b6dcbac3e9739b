// Package schedule asks for sweeps, which catch whatever no event announced.
package schedule

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/unmoor/unmoor/events"
)

// Schedule asks for a sweep at each start, and then at a fixed interval.
type Schedule struct {
	interval time.Duration
	// starts keeps a replica that wins and loses leadership over and over from
	// spending the cloud's rate limit on sweeps.
	starts *rate.Limiter
}

// New returns a Schedule with a positive interval.
func New(interval time.Duration) *Schedule {
	return &Schedule{interval: interval, starts: rate.NewLimiter(rate.Every(min(interval, time.Minute)), 3)}
}

// Run calls send, which must not block, until ctx ends. It can be run again.
func (s *Schedule) Run(ctx context.Context, send func(events.Signal)) {
	if s.starts.Wait(ctx) != nil {
		return
	}
	ticker := time.NewTicker(s.interval)
	defer ticker.Stop()
	for {
		send(events.Signal{Kind: events.Sweep, Time: time.Now()})
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
