package reconcile

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/report"
)

// Handle runs a scheduler for the signals until it has only polls and retries
// left, or ctx ends, and joins its updates into one report.
func (r *Reconciler) Handle(ctx context.Context, signals []events.Signal) (report.Report, error) {
	s := r.NewScheduler()
	s.forever = false
	requests := make([]*request, len(signals))
	sweeps := slices.ContainsFunc(signals, func(signal events.Signal) bool { return signal.Kind == events.Sweep })
	for n, signal := range signals {
		// One pass serves all, and a sweep covers the others' nodes.
		if sweeps && signal.Kind != events.MachineWarning {
			signal = events.Signal{Kind: events.Sweep}
		}
		requests[n] = s.add(strconv.Itoa(n), signal, nil)
	}

	var b ReportBuilder
	var err error
	asked, read := len(s.work) > 0, false
	s.Run(ctx, func(update Update) {
		err, read = cmp.Or(err, update.Err), read || update.result != nil
		b.add(update)
	})
	if asked && !read {
		err = cmp.Or(err, ctx.Err())
	}

	cutShort := ctx.Err() != nil
	unfinished := s.unfinished(requests, cutShort)
	for _, i := range s.incidents {
		if i.last.Halted && !i.verified {
			i.markStuck()
		}
		i.verified, i.podsKnown = true, true
		b.addRepair(i.report())
	}
	result := b.Report()
	result.Unfinished = unfinished
	result.Retry = slices.ContainsFunc(unfinished, func(u report.Unfinished) bool { return u.Retry })
	return result, err
}

// awaiting reports whether Handle has to stay for a pass, a repair or a pod.
func (s *Scheduler) awaiting() bool {
	for _, w := range s.work {
		if w.urgency == urgent {
			return true
		}
	}
	for _, i := range s.incidents {
		if i.running || i.stopFollowing != nil && !i.podsKnown {
			return true
		}
	}
	return false
}

func (s *Scheduler) unfinished(requests []*request, cutShort bool) (unfinished []report.Unfinished) {
	retry, named := map[target]bool{}, map[target]bool{}
	for t, w := range s.work {
		retry[t] = w.fault != nil && !kube.Refused(w.fault) || cutShort && w.urgency == urgent
	}
	for _, i := range s.incidents {
		retry[i.target] = retry[i.target] || i.stuck && i.last.Retry || i.last.Halted && !i.verified && cutShort
	}
	for _, r := range requests {
		for _, t := range r.targets {
			named[t] = true
		}
	}
	// Work that no signal names, such as a sweep's or a neighbour's, is every signal's to retry.
	retryAll := false
	for t, wanted := range retry {
		retryAll = retryAll || wanted && !named[t]
	}
	for n, r := range requests {
		again := len(r.targets) > 0 && retryAll || slices.ContainsFunc(r.targets, func(t target) bool { return retry[t] })
		if again || s.progressOf(r, nil).suspect {
			unfinished = append(unfinished, report.Unfinished{Signal: n, Retry: again})
		}
	}
	return unfinished
}
