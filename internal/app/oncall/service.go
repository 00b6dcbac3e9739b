package oncall

import (
	"context"
	"time"

	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/internal/app/status"
	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/shared"
)

const (
	// gather lets the repairs of many nodes share one message and one write.
	gather = 500 * time.Millisecond
	// tick is how often the pause is read, and failed deliveries are tried again.
	tick = 30 * time.Second
)

// Note leaves a scheduler's update for Run, and returns at once.
func (r *Recorder) Note(update shared.Update) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The update itself would keep its pass's whole snapshot in memory.
	r.updates = append(r.updates, shared.Update{Report: update.Report, Sweep: update.Sweep, Nodes: update.Nodes})
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Run passes on what Note is given until ctx ends, and then what is left. It needs Config.Metrics.
func (r *Recorder) Run(ctx context.Context) {
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	for ctx.Err() == nil {
		select {
		case <-r.wake:
			_ = sleep.For(ctx, gather) // The end of ctx only makes the delivery sooner.
			r.flush(ctx, false)
		case <-ticks.C:
			r.refresh(ctx)
			r.flush(ctx, true)
		case <-ctx.Done():
		}
	}
	r.flush(ctx, false)
	clear(r.standing)
}

func (r *Recorder) flush(ctx context.Context, retry bool) {
	r.mu.Lock()
	updates := r.updates
	r.updates = nil
	r.mu.Unlock()

	var latest news.News
	var sweep *status.Sweep
	for _, update := range updates {
		if latest = latest.Then(r.standing.follow(update)); update.Sweep {
			sweep = r.sweepOf(update.Report)
			r.Metrics.Paused(update.Report.Pause != "")
		}
	}
	r.Metrics.Standing(r.standing.findings())
	if retry || sweep != nil || !latest.Empty() {
		r.deliver(context.WithoutCancel(ctx), latest, sweep)
	}
}

// refresh reads what no update tells of: a pause on a quiet cluster, and another subscriber's sweep.
func (r *Recorder) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, writeTime)
	defer cancel()
	controls, err := r.cluster.Controls(ctx)
	if err != nil {
		return
	}
	r.Metrics.Paused(controls.Pause != nil)
	if r.Trigger.Kind != status.Subscribe {
		return
	}
	sweeps, _ := status.Sweeps(ctx, r.Kube) // Without them, the findings stand until this replica sweeps.
	for _, sweep := range sweeps {
		if sweep.Kind == status.Subscribe && sweep.Host != r.Trigger.Host {
			r.standing.dropOlder(controls.Time.Sub(sweep.At))
		}
	}
}
