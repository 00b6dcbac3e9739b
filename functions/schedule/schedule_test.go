package schedule_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/functions/schedule"
)

// sweepsDuring runs the schedule for a while, and returns when it asked for sweeps.
func sweepsDuring(t *testing.T, s *schedule.Schedule, duration time.Duration) (times []time.Duration) {
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(duration, cancel)
	began := time.Now()
	s.Run(ctx, func(signal events.Signal) {
		if signal.Kind == events.Sweep {
			times = append(times, time.Since(began))
		}
	})
	return times
}

func TestSweepsAtTheStartAndThenAtTheInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := sweepsDuring(t, schedule.New(5*time.Minute), 11*time.Minute)
		if want := []time.Duration{0, 5 * time.Minute, 10 * time.Minute}; !slices.Equal(got, want) {
			t.Errorf("swept at %v", got)
		}
	})
}

func TestFlappingLeadershipSweepsOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, sweeps := schedule.New(5*time.Minute), 0
		for range 80 {
			sweeps += len(sweepsDuring(t, s, 7*time.Second))
		}
		if sweeps != 3+9 {
			t.Errorf("%d sweeps in 80 terms of 7 s", sweeps)
		}
	})
}
