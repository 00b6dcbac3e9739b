package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/internal/apply"
	"github.com/unmoor/unmoor/shared/report"
)

// incident is a finding with a repair, from its first write until its pods are Ready.
//
//	attempt -> verifying pass -> pods Ready -> closed
//	   ^            |
//	   +------------+  the finding is still there: at once, or after a back-off if stuck
type incident struct {
	// finding is as the first attempt saw it, with the actions of all attempts.
	finding report.Finding
	target  target
	lockKey string
	signals []events.Signal
	// began is the finding's Since by our own clock.
	began time.Time

	attempts int
	running  bool
	last     apply.Outcome
	// stuck means that the last attempt stalled or failed, and that its finding may still stand.
	stuck      bool
	stuckSince time.Time
	backoff    wait.Backoff
	// retryPass is when a pass is due for the next attempt, which no pass starts before retryAt.
	retryAt, retryPass time.Time
	// verified means that a pass since the last attempt has found nothing left to repair.
	verified bool

	pods []affectedPod
	// stopFollowing is set while the pods are polled, and podsKnown once they are Ready or overdue.
	stopFollowing context.CancelFunc
	podsKnown     bool
	// told and toldReady are the outcome and the number of Ready pods in the last Update.
	told      report.Outcome
	toldReady int
}

// outcome is the one place that says what came of a repair that was tried.
func (i *incident) outcome() report.Outcome {
	failed := func(a report.Action) bool { return a.Result == report.Failed }
	switch {
	case i.stuck && slices.ContainsFunc(i.last.Actions, failed):
		return report.RepairFailed
	case i.stuck:
		return report.RepairStalled
	case i.underWay():
		return report.RepairUnderWay
	case slices.ContainsFunc(i.finding.Pods, func(pod report.PodOutcome) bool { return !pod.Ready }):
		return report.PodsDown
	case i.last.Halted || !i.wrote():
		return report.RepairNotNeeded
	}
	return report.Repaired
}

func (i *incident) underWay() bool { return i.running || !i.stuck && (!i.verified || !i.podsKnown) }

// wrote leaves out the note of a disk's holder, which repairs nothing by itself.
func (i *incident) wrote() bool {
	return slices.ContainsFunc(i.finding.Actions, func(a report.Action) bool { return a.Result == report.Done && a.Type != report.NoteHolder })
}

func (i *incident) report() report.Finding {
	finding := i.finding
	finding.Outcome = i.outcome()
	switch finding.Outcome {
	case report.RepairStalled:
		finding.Waits = cmp.Or(i.last.Waits, "the trouble is still there after the repair")
	case report.RepairNotNeeded:
		// Nobody needs to be woken, as when another replica made the repair.
		if !i.wrote() {
			finding.Severity = report.Info
		}
	}
	return finding
}

func (i *incident) fault() error { return errors.New(i.report().Obstacle()) }

func (i *incident) markStuck() {
	if !i.stuck {
		i.stuck, i.stuckSince = true, time.Now()
	}
}

// mergeActions keeps one entry for each write. One that was done stays done,
// though a later attempt finds it needless.
func mergeActions(earlier, later []report.Action) []report.Action {
	merged := slices.Clone(earlier)
	for _, action := range later {
		at := slices.IndexFunc(merged, func(a report.Action) bool { return a.Type == action.Type && a.Target == action.Target })
		if at < 0 {
			merged = append(merged, action)
		} else if merged[at].Result != report.Done || action.Result == report.Failed {
			merged[at] = action
		}
	}
	return merged
}
