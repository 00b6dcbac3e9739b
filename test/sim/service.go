package sim

import (
	"context"
	"time"

	"github.com/unmoor/unmoor/internal/app/metrics"
	"github.com/unmoor/unmoor/internal/command/service"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
)

const (
	// defaultSweepInterval is that of unmoor run.
	defaultSweepInterval = 5 * time.Minute
	// restartTime is how long Kubernetes takes to restart a service that has died.
	restartTime = 5 * time.Second
)

// serve starts unmoor run: its watches, relay and scheduler, without the election.
// It must be ended with stopService.
func (w *world) serve(sweepInterval time.Duration) {
	w.sweepInterval = sweepInterval
	w.service = w.launch(crash{}, func(ctx context.Context, in *invocation, config shared.Config) (report.Report, error) {
		return report.Report{}, service.Run(ctx, service.Config{
			Relay: &service.Relay{Kube: config.Kube, SweepInterval: sweepInterval},
			Engine: &service.Engine{Config: config, OnUpdate: func(update shared.Update) {
				w.do(func() {
					if update.Sweep && update.Err == nil {
						w.lastSweep = update.Report
					}
					in.report, in.err = update.Report, update.Err
					w.updates = append(w.updates, update.Report.Findings...)
					w.auditReport(in)
				})
			}},
			Metrics: metrics.New(), Log: config.Log,
		})
	})
	w.service.serves = true
}

// stepService restarts a service that has crashed or given up.
func (w *world) stepService() {
	if in := w.service; in != nil && in.done && time.Since(in.ended) >= restartTime {
		w.serve(w.sweepInterval)
	}
}

func (w *world) stopService() {
	in := w.service
	if in == nil {
		return
	}
	w.do(func() { w.service, in.serves, in.started = nil, false, time.Now() })
	in.cancel()
	w.await(in)
}
