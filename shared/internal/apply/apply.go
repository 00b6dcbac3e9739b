// Package apply takes a plan's steps. It can only read: each write goes through
// the gate, is checked afterwards, and leaves a Kubernetes Event.
package apply

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/clouds"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/gate"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/report"
)

// Applier is safe for concurrent use.
type Applier struct {
	gate        *gate.Gate
	attachments *attachmentReader
	machines    machineTurns
	log         *slog.Logger
}

// New does no I/O.
func New(client kube.Client, set clouds.Set, log *slog.Logger) *Applier {
	return &Applier{gate: gate.New(client, set), attachments: newAttachmentReader(client.ReadOnly()), log: log}
}

// Outcome is how a repair ended.
type Outcome struct {
	Actions []report.Action
	// Halted means that the world has changed since the plan was made.
	Halted bool
	// Stalled means that a step failed, or waits for something slow.
	Stalled bool
	// Retry means that a later invocation may get further.
	Retry bool
	// Waits is the detail of the first step that stalled or halted.
	Waits string
}

// underWay is the result of a write that was made, and whose effect is still to come.
type underWay string

func (e underWay) Error() string { return string(e) }

// execution is one finding's steps under way.
type execution struct {
	*Applier
	finding    plan.Finding
	session    *gate.Session
	cluster    kube.ReadOnly
	background sync.WaitGroup
	// notReleased means that the taint or the placeholder could not be made, so that
	// Kubernetes still waits for unmounts. It is set and read in different stages.
	notReleased bool

	mu      sync.Mutex
	outcome Outcome
	// podsLeft are the pods that could not be deleted.
	podsLeft map[report.Object]bool
	// blocked means that the later stages must not start.
	blocked bool
}

// Apply takes the finding's steps, stage by stage. It calls onReturn if the dead
// node's kubelet comes back meanwhile.
func (a *Applier) Apply(ctx context.Context, finding plan.Finding, onReturn func()) Outcome {
	e := &execution{Applier: a, finding: finding, session: a.gate.Open(finding.Repair), cluster: a.gate.Cluster(), podsLeft: map[report.Object]bool{}}
	e.outcome = Outcome{Actions: slices.Clone(finding.Actions)}
	watching, stopWatching := context.WithCancel(ctx)
	e.background.Go(func() { e.watchKubelet(watching, onReturn) })
	for stage := plan.Note; stage <= plan.Release && !e.blocked; stage++ {
		e.runStage(ctx, stage)
	}
	for i, action := range e.outcome.Actions {
		if action.Result == report.Planned {
			e.outcome.Actions[i].Result, e.outcome.Actions[i].Detail = report.Skipped, "an earlier step did not finish"
		}
	}
	stopWatching()
	e.background.Wait()
	return e.outcome
}

func (e *execution) runStage(ctx context.Context, stage plan.Stage) {
	sequences := map[string][]int{}
	for i, step := range e.finding.Steps {
		if step.Stage == stage && !slices.ContainsFunc(step.After, func(pod report.Object) bool { return e.podsLeft[pod] }) {
			sequences[step.Sequence] = append(sequences[step.Sequence], i)
		}
	}
	var running sync.WaitGroup
	for _, steps := range sequences {
		running.Go(func() {
			s := &sequence{execution: e}
			for _, i := range steps {
				if !e.record(ctx, i, s.take(ctx, e.finding.Steps[i])) {
					return
				}
			}
		})
	}
	running.Wait()
}

// record notes how a step ended, and reports whether its sequence goes on.
func (e *execution) record(ctx context.Context, i int, err error) (goesOn bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	step, action := e.finding.Steps[i], &e.outcome.Actions[i]
	_, begun := errors.AsType[underWay](err)
	action.Result = report.Skipped
	switch {
	case err == nil, begun:
		action.Result, goesOn = report.Done, true
	case safety.Skip.Is(err), errors.Is(err, kube.ErrGone):
		goesOn = true
	case safety.Replan.Is(err):
		e.outcome.Halted, e.blocked = true, true
	case safety.RetryLater.Is(err), safety.Wait.Is(err):
		e.outcome.Stalled, e.outcome.Retry = true, true
	case ctx.Err() != nil:
		err = fmt.Errorf("stopped early, and any later invocation resumes: %w", context.Cause(ctx))
		e.outcome.Stalled, e.outcome.Retry, e.blocked = true, true, true
	default:
		action.Result, e.outcome.Stalled = report.Failed, true
		e.outcome.Retry = e.outcome.Retry || !kube.Refused(err) && !errors.Is(err, providers.ErrCredentials)
	}
	if err != nil {
		action.Detail = findings.Clean(err.Error())
	}
	if !goesOn {
		// One pod that stays holds up only its own volumes.
		e.podsLeft[step.Target.Object], e.blocked = true, e.blocked || step.Type != report.DeletePod
		if e.outcome.Waits == "" {
			e.outcome.Waits = action.Detail
		}
	}
	if action.Result != report.Skipped {
		action.At = e.cluster.Clock().Now()
		e.announce(ctx, step, *action)
	}
	return goesOn
}

// watchKubelet calls onReturn if a dead node shows life before ctx ends. A step would
// notice too, but may first wait a minute for the driver or the cloud. These reads also
// keep a deleted Node's name from going unread between the steps of a slow repair.
func (e *execution) watchKubelet(ctx context.Context, onReturn func()) {
	const every = 2 * time.Second
	i := slices.IndexFunc(e.finding.Steps, func(step plan.Step) bool { return step.Death != nil && step.Death.Node != "" })
	if i < 0 {
		return
	}
	silence := e.finding.Steps[i].Death.Silence
	for wait := every - time.Since(silence.ReadAt); sleep.For(ctx, wait) == nil; wait = every {
		if _, err := e.session.StillSilent(ctx, silence); safety.Replan.Is(err) {
			onReturn()
			return
		}
	}
}
