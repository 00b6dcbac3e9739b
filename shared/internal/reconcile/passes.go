package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/observe"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/report"
)

var errCloudAway = errors.New("a cloud cannot be read")

func (s *Scheduler) startPass(targets []target) {
	s.sequence++
	s.passes++
	p := &pass{scope: scopeOf(targets), number: s.sequence, previous: map[string]NodeResult{}, lastOutage: s.lastOutage}
	if !s.DryRun {
		p.repairs = s
	}
	for t, w := range s.work {
		p.previous[t.node] = w.NodeResult
	}
	for _, t := range targets {
		w := s.work[t]
		w.due, w.urgency = time.Time{}, 0
		w.passes++
	}
	update := Update{Repeat: true}
	for _, r := range s.requestsFor(targets...) {
		update.Signals, update.Repeat, r.seen = append(update.Signals, r.signal), update.Repeat && r.seen, true
	}
	p.signals = update.Signals
	s.goroutines.Go(func() {
		ctx, cancel := context.WithTimeout(s.ctx, Timeout)
		defer cancel()
		result := s.reconcile(ctx, p)
		s.edit(func() { s.endPass(p, targets, result, update) })
	})
}

func scopeOf(targets []target) (scope observe.Scope) {
	for _, t := range targets {
		switch {
		case t.node != "":
			scope.Nodes = append(scope.Nodes, t.node)
		case t.attachment != "":
			scope.Attachments = append(scope.Attachments, t.attachment)
		case t.machine.Known():
			scope.Machines = append(scope.Machines, t.machine)
		default:
			scope.All = true
		}
	}
	slices.Sort(scope.Nodes)
	return scope
}

func (s *Scheduler) endPass(p *pass, targets []target, result Result, update Update) {
	s.passes--
	fault := cmp.Or(result.Err, cloudFault(result.Cluster))
	if result.Err != nil {
		s.lastOutage = time.Now()
	}
	if result.Cluster != nil {
		s.takeNodeResults(p, result, fault)
	}
	for _, t := range targets {
		s.work[t].passes--
		s.noteFault(t, p, fault)
		if fault == nil && t.node == "" && t != wholeCluster {
			s.redirect(t, result.Cluster)
		}
	}
	if update.Err = result.Err; s.ctx.Err() != nil {
		update.Err = nil // The caller has ended the pass, and knows why.
	}
	if result.Cluster != nil {
		if result.Err == nil {
			s.reviewIncidents(p, result)
		}
		s.describe(&update, p, result)
	}
	if result.Cluster != nil || update.Err != nil {
		s.updates = append(s.updates, update)
	}
}

// cloudFault leaves out refused credentials, which no retry mends.
func cloudFault(c *model.Cluster) error {
	if c == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(c.Snapshot.Clouds)) {
		if cloud := c.Snapshot.Clouds[name]; cloud.Error != "" && !cloud.BadCredentials {
			return fmt.Errorf("%w: %s: %s", errCloudAway, name, cloud.Error)
		}
	}
	return nil
}

// noteFault retries even a refusal: an API server that has just started forbids
// everything until it has read its roles.
func (s *Scheduler) noteFault(t target, p *pass, fault error) {
	w := s.work[t]
	if p.number < w.done {
		return
	}
	if w.done = p.number; fault == nil {
		w.fault = nil
		return
	}
	if w.fault == nil {
		w.faultSince, w.backoff = time.Now(), quickBackoff()
		if t == wholeCluster {
			w.backoff = sweepBackoff()
		}
	}
	w.fault = fault
	switch {
	case !s.forever:
	case t != wholeCluster && errors.Is(fault, errCloudAway):
		s.requeue(t, nextPoll(time.Now(), Suspect, time.Since(w.faultSince)), poll)
	default:
		s.requeue(t, time.Now().Add(w.backoff.Step()), poll)
	}
}

func (s *Scheduler) takeNodeResults(p *pass, result Result, fault error) {
	for t, w := range s.work {
		if t.node != "" && covers(result.Cluster, t.node) && p.number > w.done && fault == nil {
			w.NodeResult, w.fault, w.done = NodeResult{}, nil, p.number
		}
	}
	for name, node := range result.Nodes {
		t := target{node: name}
		w := s.workOn(t)
		if p.number < w.done {
			continue
		}
		if node.State == Dying && p.previous[name].State != Dying {
			s.Log.Info("a machine is dead; waiting for its kubelet's silence", "node", name)
		}
		w.NodeResult, w.done = node, p.number
		switch {
		case s.repairing(name): // The repair's end brings a pass.
		case node.Imminent:
			s.requeue(t, node.RequeueAt, urgent)
		default:
			s.requeue(t, node.RequeueAt, poll)
		}
	}
}

func covers(c *model.Cluster, node string) bool {
	return c.Snapshot.Focus == nil || c.Snapshot.Focus[node]
}

// describe fills in the findings that no incident reports. A sweep also lists the
// open incidents, since it stands for all that is wrong.
func (s *Scheduler) describe(update *Update, p *pass, result Result) {
	var findings []plan.Finding
	// The report is not the whole truth about a node that a repair has a say on.
	open := map[target]bool{}
	for _, i := range s.incidents {
		open[i.target] = true
	}
	for _, finding := range result.Plan.Findings {
		if p.repairs != nil && repairable(finding) || s.overtaken(p, finding) {
			open[targetOf(finding)] = true
			continue
		}
		if s.forever && finding.Code == report.MachineStillRunning && s.mayYetRenew(result, finding.Node) {
			finding.Severity = report.Info
		}
		findings = append(findings, finding)
		update.Actions = append(update.Actions, finding.Actions...)
	}
	result.Plan.Findings = findings
	update.result, update.Sweep = &result, p.scope.All && result.Err == nil && s.ctx.Err() == nil
	for _, node := range slices.Sorted(maps.Keys(result.Cluster.Snapshot.Focus)) {
		if !open[target{node: node}] && result.Err == nil && cloudFault(result.Cluster) == nil {
			update.Nodes = append(update.Nodes, node)
		}
	}

	var b ReportBuilder
	b.AddPlan(result.Cluster, result.Plan)
	if update.Sweep && s.forever {
		for _, i := range s.incidents {
			b.addRepair(i.report())
		}
	}
	update.Report = b.Report()
}

// mayYetRenew reports whether a node's old Lease may be the API server's fault.
// After an outage every Lease is old, and a kubelet needs some seconds to renew.
// So a node that was Ready until just now must be seen to stay silent before a
// person is told to power its machine off.
func (s *Scheduler) mayYetRenew(result Result, name string) bool {
	const grace, lately = 15 * time.Second, time.Minute
	node := result.Cluster.Node(name)
	if node == nil || node.Object == nil {
		return false
	}
	ready := safety.ReadyCondition(node.Object)
	readyLately := ready.Status == corev1.ConditionTrue || result.Cluster.Age(ready.LastTransitionTime.Time) < lately
	return readyLately && (time.Since(result.Nodes[name].Since) < grace || time.Since(s.lastOutage) < grace)
}
