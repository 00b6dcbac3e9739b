package reconcile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/unmoor/unmoor/shared/internal/apply"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/report"
)

// quickAttempts is how often a repair is planned anew without a back-off.
const quickAttempts = 3

// lock keeps the repairs of different passes from working on one node at once.
type lock struct {
	// pass started the latest repairs, whose findings have these keys.
	pass int
	keys []string
	// ended is the scheduler's sequence when one last ended.
	running, ended int
	stuck          bool
}

func lockKey(finding plan.Finding) string { return cmp.Or(finding.Node, finding.Key()) }

func repairable(finding plan.Finding) bool { return len(finding.Steps) > 0 && finding.Hold == "" }

// targetOf is where a pass finds the finding again.
func targetOf(finding plan.Finding) target {
	if finding.Node == "" && finding.Objects[0].Kind == "Node" {
		return target{node: finding.Objects[0].Name}
	}
	return target{node: finding.Node}
}

// overtaken reports whether a repair has worked on the finding's node since the pass began.
func (s *Scheduler) overtaken(p *pass, finding plan.Finding) bool {
	switch l := s.locks[lockKey(finding)]; {
	case l == nil:
		return false
	case l.pass == p.number:
		return slices.Contains(l.keys, finding.Key())
	default:
		return l.running > 0 || l.ended > p.number
	}
}

func (s *Scheduler) repairing(node string) bool {
	return s.locks[node] != nil && s.locks[node].running > 0
}

// startRepairs starts those that are neither running nor backing off, and returns at once.
func (p *pass) startRepairs(c *model.Cluster, findings []plan.Finding) {
	s := p.repairs
	if s == nil {
		return
	}
	s.edit(func() {
		for _, finding := range findings {
			if !s.mayStart(p, finding) {
				continue
			}
			i := s.incidentOf(p, finding)
			if !i.stuck && i.attempts >= quickAttempts {
				s.backOff(i)
				s.tell(i, nil)
			}
			if !i.running && (!i.stuck || s.forever && !time.Now().Before(i.retryAt)) {
				i.addPods(c, finding)
				s.attempt(p, i, finding)
			}
		}
	})
}

func (s *Scheduler) mayStart(p *pass, finding plan.Finding) bool {
	switch l := s.locks[lockKey(finding)]; {
	case !repairable(finding), s.overtaken(p, finding), s.ctx.Err() != nil, p.cached && restsOnAbsence(finding):
		return false
	case !s.forever && l != nil && l.stuck && l.pass != p.number:
		// What is left of a stuck repair can come back under another code, and Handle retries nothing.
		return false
	case finding.Code == report.Leftover:
		// A running repair's marks can look spent, and it removes them itself.
		for _, i := range s.incidents {
			if i.running && s.locks[i.lockKey].pass != p.number && slices.Contains(i.finding.Objects, finding.Objects[0]) {
				return false
			}
		}
	}
	return true
}

func (s *Scheduler) incidentOf(p *pass, finding plan.Finding) *incident {
	if i := s.incidents[finding.Key()]; i != nil {
		return i
	}
	i := &incident{finding: finding.Finding, target: targetOf(finding), lockKey: lockKey(finding)}
	i.finding.Actions = []report.Action{}
	// Drift has no date, and a deleted Node takes its Lease along.
	if i.finding.Since.IsZero() {
		i.finding.Since = p.clock.server
	}
	i.began = p.clock.toLocal(i.finding.Since)
	for _, r := range s.requestsFor(i.target) {
		i.signals = append(i.signals, r.signal)
	}
	if len(i.signals) == 0 {
		i.signals = p.signals
	}
	switch {
	case i.target == wholeCluster:
		i.backoff = sweepBackoff()
	case finding.Undoes():
		i.backoff = quickBackoff()
	default:
		i.backoff = backoff(time.Second, time.Minute)
	}
	s.incidents[finding.Key()] = i
	return i
}

func (s *Scheduler) attempt(p *pass, i *incident, finding plan.Finding) {
	i.lockKey = lockKey(finding)
	l := s.locks[i.lockKey]
	if l == nil || l.pass != p.number {
		l = &lock{pass: p.number}
		s.locks[i.lockKey] = l
	}
	l.keys = append(l.keys, finding.Key())
	l.running++
	i.attempts++
	i.running, i.verified = true, false
	i.unfollow()

	s.goroutines.Go(func() {
		ctx, cancel := context.WithTimeout(s.ctx, Timeout)
		defer cancel()
		outcome := s.Applier.Apply(ctx, finding, func() {
			// The kubelet is back, so its taint must go before this repair has noticed.
			s.edit(func() { s.requeue(i.target, time.Now(), urgent) })
		})
		s.edit(func() {
			s.sequence++
			l.running, l.ended, l.stuck = l.running-1, s.sequence, l.stuck || outcome.Stalled
			s.endAttempt(i, finding, outcome)
		})
	})
}

func (s *Scheduler) endAttempt(i *incident, finding plan.Finding, outcome apply.Outcome) {
	i.running, i.last = false, outcome
	i.finding.Actions = mergeActions(i.finding.Actions, outcome.Actions)
	if finding.Node != "" {
		s.requeue(i.target, time.Now(), urgent)
	}
	if outcome.Stalled {
		s.backOff(i)
	} else {
		i.stuck, i.verified = false, finding.Node == ""
		s.follow(i)
	}
	s.tell(i, outcome.Actions)
}

func (s *Scheduler) backOff(i *incident) {
	i.markStuck()
	i.unfollow()
	if !s.forever {
		return
	}
	delay := i.backoff.Step()
	// Each attempt costs cloud calls, and by now a person has been told.
	if i.finding.Code != report.NodeRecovered && time.Since(i.stuckSince) > giveUpAfter {
		delay = max(delay, 5*time.Minute)
	}
	// A pass that comes by for another reason need not wait so long.
	i.retryAt = time.Now().Add(min(delay, time.Minute))
	s.requeue(i.target, time.Now().Add(delay), poll)
	i.retryPass = time.Now().Add(delay)
}

// reviewIncidents takes a pass's word on the incidents that are between attempts.
func (s *Scheduler) reviewIncidents(p *pass, result Result) {
	remaining, held := map[string]bool{}, map[string]bool{}
	// Behind an unread cloud or the brake, there may be any repair.
	hidden := false
	for _, finding := range result.Plan.Findings {
		hidden = hidden || finding.CloudUnread() || finding.Code == report.BrakeEngaged
		if len(finding.Steps) > 0 {
			remaining[finding.Key()], remaining[lockKey(finding)], held[finding.Key()] = true, true, finding.Hold != ""
		}
	}
	for key, i := range s.incidents {
		l := s.locks[i.lockKey]
		covered := p.scope.All || i.target != wholeCluster && covers(result.Cluster, i.target.node)
		if i.running || !covered {
			continue
		}
		current, unfinished := l == nil || l.running == 0 && l.ended < p.number, i.stuck || i.last.Halted
		switch {
		case !current:
		case held[key]:
			// The pass reports the finding itself, with the reason for the hold.
			i.unfollow()
			delete(s.incidents, key)
			continue
		case unfinished && (hidden || remaining[key] || remaining[i.lockKey]):
			if !i.stuck || time.Now().After(i.retryPass) {
				s.backOff(i)
			}
		case i.stuck:
			i.stuck, i.verified = false, true
			s.follow(i)
		default:
			i.verified = true
		}
		if i.stuck && s.forever {
			s.requeue(i.target, i.retryPass, poll)
		}
		s.tell(i, nil)
	}
}

// tell reports new actions, a new outcome or a pod that has become Ready, and closes an incident that is over.
func (s *Scheduler) tell(i *incident, actions []report.Action) {
	finding := i.report()
	ready := len(slices.DeleteFunc(slices.Clone(finding.Pods), func(pod report.PodOutcome) bool { return !pod.Ready }))
	if len(actions) > 0 || finding.Outcome != i.told || ready != i.toldReady {
		i.told, i.toldReady = finding.Outcome, ready
		result := report.Report{Version: report.Version, Findings: []report.Finding{finding}}
		s.updates = append(s.updates, Update{Signals: i.signals, Report: result, Actions: actions})
	}
	if !i.stuck && !i.underWay() && i.stopFollowing == nil {
		delete(s.incidents, finding.Key())
	}
}
