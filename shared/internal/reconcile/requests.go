package reconcile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/internal/model"
)

const (
	linger = 25 * time.Millisecond
	// giveUpAfter is how long a signal's work may keep failing before its sender is told.
	giveUpAfter = 10 * time.Minute
)

// request is a signal whose sender waits to hear that it is dealt with.
type request struct {
	signal  events.Signal
	targets []target
	settled func(error)
	// after is the scheduler's sequence when the signal came.
	after int
	seen  bool
}

// Submit asks for a pass over what the signal names. It does not block.
//
// Unless it is nil, settled is called once: with nil when nothing is left to do
// about the signal or a later one repeats it, or with the reason after ten
// minutes of failure. The scheduler goes on trying even then. It is not called
// for what is open when Run ends.
func (s *Scheduler) Submit(signal events.Signal, settled func(error)) {
	if settled == nil {
		settled = func(error) {}
	}
	key := fmt.Sprintf("%q %q %q %q %q", signal.Kind, signal.Node, signal.ProviderID, signal.CSINodeIDs, signal.Attachment)
	var earlier *request
	s.edit(func() {
		earlier = s.requests[key]
		s.add(key, signal, settled)
		if now := time.Now(); now.After(s.lingerUntil.Add(linger)) {
			s.lingerUntil = now.Add(linger)
		}
	})
	if earlier != nil {
		earlier.settled(nil)
	}
}

func (s *Scheduler) add(key string, signal events.Signal, settled func(error)) *request {
	r := &request{signal: signal, targets: s.targetsOf(signal), settled: settled, after: s.sequence}
	s.requests[key] = r
	u := urgent
	if s.forever && (signal.Kind == events.AttachmentFailed || signal.Kind == events.PodWaiting) {
		u = symptom
	}
	for _, t := range r.targets {
		// A symptom adds nothing to a node's own poll, if that comes soon.
		if w := s.work[t]; u == symptom && w != nil && w.urgency >= poll && time.Until(w.due) <= steadyPoll {
			continue
		}
		s.requeue(t, time.Now(), u)
	}
	return r
}

func (s *Scheduler) targetsOf(signal events.Signal) (targets []target) {
	switch signal.Kind {
	case events.MachineWarning:
		return nil
	case events.Sweep:
		return []target{wholeCluster}
	}
	addMachine := func(ref model.MachineRef, err error) {
		if err != nil {
			s.Log.Warn("an event names a machine by an id that does not parse", "error", err)
		} else if ref.Known() {
			targets = append(targets, target{machine: ref})
		}
	}
	if signal.Node != "" {
		targets = append(targets, target{node: signal.Node})
	}
	if signal.Attachment != "" {
		targets = append(targets, target{attachment: signal.Attachment})
	}
	addMachine(s.Observer.Catalog.ProviderID(signal.ProviderID))
	for driver, id := range signal.CSINodeIDs {
		addMachine(s.Observer.Catalog.NodeID(driver, id))
	}
	return targets
}

// requestsFor returns the requests that name any of the targets, oldest first.
func (s *Scheduler) requestsFor(targets ...target) (found []*request) {
	wanted := map[target]bool{}
	for _, t := range targets {
		wanted[t] = true
	}
	for _, r := range s.requests {
		if slices.ContainsFunc(r.targets, func(t target) bool { return wanted[t] }) {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b *request) int { return cmp.Or(a.after-b.after, cmp.Compare(a.signal.Node, b.signal.Node)) })
	return found
}

// redirect has the requests for a machine wait for the nodes that a pass found on it.
func (s *Scheduler) redirect(from target, c *model.Cluster) {
	if !from.machine.Known() {
		return
	}
	// The cloud may have resolved a name to another id.
	resolved := from.machine
	if machine, read := c.Machine(resolved); read {
		resolved.ID = machine.ID
	}
	onMachine := func(ref model.MachineRef) bool { return ref == from.machine || ref == resolved }
	for name := range c.Snapshot.Focus {
		if node := c.Node(name); node == nil || !slices.ContainsFunc(node.Spellings(), onMachine) {
			continue
		}
		for _, r := range s.requestsFor(from) {
			if !slices.Contains(r.targets, target{node: name}) {
				r.targets = append(r.targets, target{node: name})
			}
		}
	}
}

// progress is how far the work for a request has come.
type progress struct {
	// pending means that a pass or a repair is still to end, and suspect that a node is still polled.
	pending, suspect bool
	fault            error
	faultSince       time.Time
}

func (s *Scheduler) progressOf(r *request, incidents map[target][]*incident) (p progress) {
	for _, t := range r.targets {
		if w := s.work[t]; w != nil {
			p.pending = p.pending || w.done <= r.after
			p.suspect = p.suspect || w.State >= Suspect
			// The next sweep covers what a cloud hid from this one.
			if w.fault != nil && (t != wholeCluster || !errors.Is(w.fault, errCloudAway)) {
				p.fault, p.faultSince = w.fault, w.faultSince
			}
		}
		for _, i := range incidents[t] {
			if p.pending = p.pending || i.underWay(); i.stuck {
				p.fault, p.faultSince = i.fault(), i.stuckSince
			}
		}
	}
	return p
}

func (s *Scheduler) incidentsByNode() map[target][]*incident {
	byNode := map[target][]*incident{}
	for _, i := range s.incidents {
		if i.target != wholeCluster {
			byNode[i.target] = append(byNode[i.target], i)
		}
	}
	return byNode
}

// takeSettled returns the calls that tell senders, to be made without the lock.
func (s *Scheduler) takeSettled() (calls []func()) {
	if !s.forever {
		return nil
	}
	incidents := s.incidentsByNode()
	for key, r := range s.requests {
		p := s.progressOf(r, incidents)
		givenUp := p.fault != nil && time.Since(p.faultSince) >= giveUpAfter && r.seen && !p.pending
		if givenUp || p.fault == nil && !p.pending && !p.suspect {
			delete(s.requests, key)
			calls = append(calls, func() { r.settled(p.fault) })
		}
	}
	return calls
}
