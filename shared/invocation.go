package shared

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/shared/internal/apply"
	"github.com/unmoor/unmoor/shared/internal/observe"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/report"
)

const (
	// mostAttempts ends a repair that the world keeps undoing.
	mostAttempts = 3
	// longestWait covers the silence that a stopped machine needs.
	longestWait = 35 * time.Second
)

// invocation runs looks and repairs side by side until neither has more to do.
// Its fields belong to one goroutine; the others report through the inbox.
type invocation struct {
	*Engine
	inbox  chan func()
	ledger ledger
	err    error

	// clock counts the looks begun and the repairs ended, to order them.
	clock          int
	looks, repairs int
	work           map[string]*work

	// due is when to look at a node again; toVerify nodes wait for all repairs to end.
	due      map[string]time.Time
	toVerify map[string]bool
	pace     *rate.Limiter
	seenDead map[string]time.Time
}

// work is the repairs of one subject.
type work struct {
	// look planned the latest, and ended is when one last ended.
	look, ended       int
	running, attempts int
	stalled           bool
}

func newInvocation(engine *Engine) *invocation {
	return &invocation{
		Engine: engine, inbox: make(chan func()), ledger: newLedger(),
		work: map[string]*work{}, due: map[string]time.Time{}, toVerify: map[string]bool{}, seenDead: map[string]time.Time{},
		pace: rate.NewLimiter(rate.Every(500*time.Millisecond), 4),
	}
}

func (in *invocation) run(ctx context.Context, scope observe.Scope) (report.Report, error) {
	if !scope.Empty() {
		in.startLook(ctx, scope)
	}
	for {
		if in.repairs == 0 {
			for node := range in.toVerify {
				in.lookAt(node, time.Now())
			}
			clear(in.toVerify)
		}
		if ctx.Err() != nil {
			in.giveUpWaiting()
		}
		if in.looks+in.repairs+len(in.due) == 0 {
			return in.ledger.report(), in.err
		}
		var timer <-chan time.Time
		var cancelled <-chan struct{}
		if len(in.due) > 0 {
			timer, cancelled = time.After(time.Until(in.nextLook())), ctx.Done()
		}
		select {
		case next := <-in.inbox:
			next()
		case <-timer:
			in.lookAtDue(ctx)
		case <-cancelled:
		}
	}
}

func (in *invocation) lookAt(node string, at time.Time) {
	if earlier, due := in.due[node]; !due || at.Before(earlier) {
		in.due[node] = at
	}
}

// nextLook is paced, so that a fleet's nodes share their looks.
func (in *invocation) nextLook() time.Time {
	next := slices.MinFunc(slices.Collect(maps.Values(in.due)), time.Time.Compare)
	lacking := 1 - in.pace.Tokens()
	if paced := time.Now().Add(time.Duration(lacking / float64(in.pace.Limit()) * float64(time.Second))); paced.After(next) {
		return paced
	}
	return next
}

func (in *invocation) lookAtDue(ctx context.Context) {
	var scope observe.Scope
	for node, at := range in.due {
		if !at.After(time.Now()) {
			scope.Nodes = append(scope.Nodes, node)
			delete(in.due, node)
		}
	}
	if !scope.Empty() {
		in.pace.Reserve()
		in.startLook(ctx, scope)
	}
}

func (in *invocation) giveUpWaiting() {
	for node := range in.due {
		in.ledger.retry, in.ledger.lookAgain[node] = true, true
	}
	clear(in.due)
}

func (in *invocation) startLook(ctx context.Context, scope observe.Scope) {
	in.clock++
	in.looks++
	look, seenDead := in.clock, maps.Clone(in.seenDead)
	show := func(s sight) { in.inbox <- func() { in.see(ctx, look, s) } }
	go func() { show(in.look(ctx, scope, seenDead, show)) }()
}

func (in *invocation) see(ctx context.Context, look int, s sight) {
	if s.last {
		in.looks--
	}
	if s.err != nil && ctx.Err() != nil && look > 1 {
		in.ledger.retry = true
	} else if in.err == nil {
		in.err = s.err
	}
	if s.cluster != nil {
		in.ledger.supersede(s.cluster, s.Plan)
		maps.DeleteFunc(in.seenDead, func(node string, _ time.Time) bool {
			_, dying := s.Dying[node]
			return s.cluster.Snapshot.Focus[node] && !dying
		})
	}
	for node, silentAt := range s.Dying {
		in.awaitSilence(node, silentAt)
	}
	for _, finding := range s.Findings {
		switch {
		case in.outdated(finding, look):
		case len(finding.Steps) > 0 && finding.Hold == "":
			in.startRepair(ctx, look, finding)
		case s.last:
			in.ledger.note(finding)
		}
	}
}

// awaitSilence looks again at each heartbeat that is due, since one that comes
// shows the node's ids to be wrong.
func (in *invocation) awaitSilence(node string, silentAt time.Time) {
	now := time.Now()
	if _, seen := in.seenDead[node]; !seen {
		in.seenDead[node] = now
		in.log.Info("a machine is dead; waiting for its kubelet's silence", "node", node, "for", silentAt.Sub(now).Round(time.Second))
	}
	if silentAt.Sub(in.seenDead[node]) > longestWait {
		in.ledger.lookAgain[node] = true
		return
	}
	in.lookAt(node, now.Add(min(silentAt.Sub(now)+time.Millisecond, marks.MissedHeartbeat)))
}

// subject is what two repairs from different looks must not work on at once.
func subject(finding plan.Finding) string {
	if finding.Node == "" {
		return finding.Key()
	}
	return finding.Node
}

// outdated reports whether a repair has been at work on the subject since the look began.
func (in *invocation) outdated(finding plan.Finding, look int) bool {
	switch work := in.work[subject(finding)]; {
	case work == nil:
		return false
	case work.look == look:
		return in.ledger.repairedIn(finding) == look
	default:
		return work.running > 0 || work.ended > look
	}
}

func (in *invocation) startRepair(ctx context.Context, look int, finding plan.Finding) {
	if in.work[subject(finding)] == nil {
		in.work[subject(finding)] = &work{}
	}
	work := in.work[subject(finding)]
	if work.look != look {
		if work.stalled || work.attempts == mostAttempts {
			in.ledger.lookAgain[finding.Node] = true
			return
		}
		work.look = look
		work.attempts++
	}
	work.running++
	in.repairs++
	in.ledger.begin(finding, look)
	go func() {
		outcome := in.applier.Apply(ctx, finding, func() {
			in.inbox <- func() { in.lookAt(finding.Node, time.Now()) }
		})
		in.inbox <- func() { in.endRepair(finding, outcome) }
	}()
}

func (in *invocation) endRepair(finding plan.Finding, outcome apply.Outcome) {
	in.clock++
	in.repairs--
	work := in.work[subject(finding)]
	work.running--
	work.ended, work.stalled = in.clock, work.stalled || outcome.Stalled
	in.ledger.end(finding, outcome)
	switch {
	case !outcome.Tried || finding.Node == "":
	case outcome.Halted:
		// The machine may be back, and then its taint must go at once.
		in.lookAt(finding.Node, time.Now())
	default:
		in.toVerify[finding.Node] = true
	}
}
