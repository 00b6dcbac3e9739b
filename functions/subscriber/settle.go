package subscriber

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/report"
)

// giveUpAfter is how long a signal is retried without success before it is parked.
const giveUpAfter = 10 * time.Minute

// settle ends or requeues each task of a batch that has run.
func (s *Subscriber) settle(batch *batch, outcome Outcome) {
	now := time.Now()
	faults := faultsOf(outcome.Report)
	for _, task := range batch.tasks {
		var again bool
		switch {
		case outcome.Err != nil:
			// A node that is only being watched is not at fault, however long this lasts.
			again = task.watching || s.failed(task, now, outcome.Err.Error(), s.config.Retryable(outcome.Err))
		case task.class() == sweeps:
			// The next sweep covers this one's failures, so it is never parked for them.
			task.ack()
			task.failingSince, again = time.Time{}, outcome.Report.Retry
		default:
			again = s.reported(task, now, outcome.Report, faults)
		}
		if again {
			task.backOff(now)
			s.queue.putBack(task)
		} else {
			task.ack()
		}
	}
	s.watch(outcome.Report.LookAgain, now)
}

// reported returns whether the task needs another look after this report.
func (s *Subscriber) reported(task *task, now time.Time, result report.Report, faults map[string]string) bool {
	task.watching = task.class() != resumptions && slices.Contains(result.LookAgain, task.signal.Node)
	fault, atFault := faults[task.signal.Node]
	switch {
	case atFault:
		return s.failed(task, now, fault, result.Retry || task.watching)
	case task.watching:
		task.failingSince = time.Time{}
		return true
	case !result.Retry:
		return false
	case len(faults) > 0 && task.signal.Node != "":
		// Another node's failure is not held against this one, but may hide its own.
		return true
	default:
		return s.failed(task, now, whyUnfinished(result), true)
	}
}

// failed parks the task's message if it is time to give up, and returns whether to retry.
func (s *Subscriber) failed(task *task, now time.Time, reason string, retryable bool) bool {
	task.failingSince = cmp.Or(task.failingSince, now)
	if retryable && now.Sub(task.failingSince) < giveUpAfter {
		return true
	}
	if task.message != nil {
		s.park(task.message, reason)
		task.message = nil
	}
	return task.watching
}

// watch starts to look at nodes that no task covers, such as those a sweep found.
func (s *Subscriber) watch(nodes []string, now time.Time) {
	if len(nodes) == 0 {
		return
	}
	covered := s.queue.lanes()
	for _, node := range nodes {
		if !covered[nodeLane(node)] {
			task := &task{signal: events.Signal{Kind: events.NodeSilent, Node: node}, watching: true}
			task.backOff(now)
			s.queue.putBack(task)
		}
	}
}

// faultsOf maps each node that a failed repair names to what failed.
func faultsOf(result report.Report) map[string]string {
	faults := map[string]string{}
	for _, finding := range result.Findings {
		for _, object := range finding.Objects {
			if fault := failureOf(finding); object.Kind == "Node" && fault != "" {
				faults[object.Name] = fault
			}
		}
	}
	return faults
}

func failureOf(finding report.Finding) string {
	for _, action := range finding.Actions {
		if action.Result == report.Failed {
			return fmt.Sprintf("%s on %s failed: %s", action.Type, action.Target, action.Detail)
		}
	}
	return ""
}

func whyUnfinished(result report.Report) string {
	for _, finding := range result.Findings {
		if finding.NeedsPerson() {
			return cmp.Or(failureOf(finding), fmt.Sprintf("%s: %s", finding.Code, finding.Summary))
		}
	}
	return "the repair was cut short each time"
}
