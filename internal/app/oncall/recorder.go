// Package oncall passes the engine's reports on to people: as messages, gauges,
// Events, the history and the status. It works beside the engine or after it, so
// nothing here can delay or fail a repair.
package oncall

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/internal/app/history"
	"github.com/unmoor/unmoor/internal/app/metrics"
	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/internal/app/notify"
	"github.com/unmoor/unmoor/internal/app/status"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
)

const (
	// Together these fit the ten seconds that a function keeps back from its deadline.
	readTime, writeTime = 2 * time.Second, 5 * time.Second
	// mostTries bounds how often news is offered to something that keeps refusing it.
	mostTries = 10
)

// Config needs Kube and Log.
type Config struct {
	Kube kubernetes.Interface
	// DryRun leaves only the messages and the gauges, since nothing may be written.
	DryRun   bool
	Trigger  status.Trigger
	Notifier *notify.Notifier
	Metrics  *metrics.Metrics
	Log      *slog.Logger
}

// Recorder is safe for concurrent use.
type Recorder struct {
	Config
	// cluster reads the time and the pause. It has no cloud, and makes no repair.
	cluster *shared.Engine
	wake    chan struct{}

	// delivering is held while the sinks are in use.
	delivering *semaphore.Weighted
	sinks      []*sink

	// standing is Run's alone.
	standing standing

	mu      sync.Mutex
	updates []shared.Update
}

// sink is one place that news goes to, with what it has yet to take.
type sink struct {
	failure string
	write   func(ctx context.Context, n news.News, now time.Time) error
	left    news.News
	tries   int
}

// New does no I/O.
func New(config Config) *Recorder {
	config.Trigger.Host, _ = os.Hostname() // It is only there for people to read.
	config.Trigger.Webhook = config.Notifier != nil
	r := &Recorder{
		Config: config, cluster: shared.New(shared.Config{Kube: config.Kube}),
		wake: make(chan struct{}, 1), delivering: semaphore.NewWeighted(1), standing: standing{},
	}
	if r.Metrics != nil {
		r.Metrics.DryRun(r.DryRun)
	}
	if r.Notifier != nil {
		r.sinks = append(r.sinks, &sink{failure: "a notification failed", write: r.notify})
	}
	if !r.DryRun {
		r.sinks = append(r.sinks,
			&sink{failure: "a finding left no Event", write: newEvents(r.Kube).leave},
			&sink{failure: "the history was not written", write: func(ctx context.Context, n news.News, now time.Time) error {
				return history.Record(ctx, r.Kube, n, now)
			}})
	}
	return r
}

func (r *Recorder) notify(ctx context.Context, n news.News, _ time.Time) error {
	err := r.Notifier.Tell(ctx, n)
	if err != nil && r.Metrics != nil {
		r.Metrics.FailedMessage()
	}
	return err
}

// Record passes on the report of one invocation, within seven seconds.
func (r *Recorder) Record(ctx context.Context, result report.Report, swept bool) {
	var sweep *status.Sweep
	if swept {
		sweep = r.sweepOf(result)
	}
	r.deliver(ctx, news.Of(result, swept), sweep)
}

func (r *Recorder) sweepOf(result report.Report) *status.Sweep {
	sweep := &status.Sweep{Trigger: r.Trigger, BrakeRoom: result.BrakeRoom}
	if at := slices.IndexFunc(result.Findings, report.Finding.CloudUnread); at >= 0 {
		sweep.Fault = result.Findings[at].Summary
	}
	return sweep
}

// deliver gives the news to every sink at once, so that none waits for another.
func (r *Recorder) deliver(ctx context.Context, latest news.News, sweep *status.Sweep) {
	ctx, cancel := context.WithTimeout(ctx, readTime+writeTime)
	defer cancel()
	if err := r.delivering.Acquire(ctx, 1); err != nil {
		r.Log.Warn("a report was neither sent nor recorded, since earlier ones took all the time", "error", err)
		return
	}
	defer r.delivering.Release(1)
	if len(r.sinks) == 0 || latest.Empty() && sweep == nil && !slices.ContainsFunc(r.sinks, func(s *sink) bool { return s.tries > 0 }) {
		return
	}
	reading, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	now, _ := r.cluster.Now(reading) // Without an answer it goes by the last one, or by our own clock.
	if !r.DryRun {
		latest = followUp(reading, r.Kube, latest, now)
	}

	ctx, cancel = context.WithTimeout(ctx, writeTime)
	defer cancel()
	var writing sync.WaitGroup
	defer writing.Wait()
	for _, s := range r.sinks {
		writing.Go(func() {
			if err := s.take(ctx, latest, now); err != nil {
				r.Log.Warn(s.failure, "error", err)
			}
		})
	}
	if sweep != nil && !r.DryRun {
		sweep.At = now.UTC().Round(time.Millisecond)
		if err := status.Record(ctx, r.Kube, *sweep); err != nil {
			r.Log.Warn("the sweep was not noted for `unmoor status`", "error", err)
		}
	}
}

func (s *sink) take(ctx context.Context, latest news.News, now time.Time) (err error) {
	all := s.left.Then(latest)
	if !all.Empty() {
		err = s.write(ctx, all, now)
	}
	if s.tries++; err == nil || s.tries == mostTries {
		s.left, s.tries = news.News{}, 0
		return err
	}
	// By the next try, the cluster may have findings that this look did not see.
	s.left, s.left.Whole = all, false
	return err
}
