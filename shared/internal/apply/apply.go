// Package apply makes a plan's writes. Each destructive one is proven again just
// before it, checked afterwards, and leaves a Kubernetes Event.
package apply

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/unmoor/unmoor/internal/text"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/batch"
	"github.com/unmoor/unmoor/shared/internal/clouds"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// Applier is safe for concurrent use.
type Applier struct {
	kube   kube.Client
	clouds clouds.Set
	dryRun bool
	log    *slog.Logger

	settings    batch.Group[struct{}, state.Settings]
	attachments *attachmentReader
}

// New returns an Applier that, in a dry run, reads and writes nothing.
func New(client kube.Client, set clouds.Set, dryRun bool, log *slog.Logger) *Applier {
	a := &Applier{kube: client, clouds: set, dryRun: dryRun, log: log, attachments: newAttachmentReader(client)}
	a.settings.Read = func(ctx context.Context, _ struct{}) (state.Settings, error) { return client.Settings(ctx) }
	return a
}

// Outcome is how a repair ended.
type Outcome struct {
	Actions []report.Action
	// Tried is false in a dry run.
	Tried bool
	// Halted means that the world has changed since the plan was made.
	Halted bool
	// Stalled means that a step failed, or waits for something slow.
	Stalled bool
	// Retry means that a later invocation may get further.
	Retry bool
}

// A step's error says how its lane goes on. Any other is a failure.
type (
	// needless: the step's work is done already, or is not required. The lane goes on.
	needless string
	// underWay: the write was made, and its effect is still to come. The lane goes on.
	underWay string
	// halted: the step is no longer allowed, and a new plan is needed.
	halted string
	// postponed: the step waits for something that outlasts this invocation.
	postponed string
)

func (e needless) Error() string  { return string(e) }
func (e underWay) Error() string  { return string(e) }
func (e halted) Error() string    { return string(e) }
func (e postponed) Error() string { return string(e) }

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

// repair is one finding's steps under way.
type repair struct {
	*Applier
	finding    plan.Finding
	background sync.WaitGroup

	mu       sync.Mutex
	outcome  Outcome
	kubelets map[string]*kubeletWitness
	// unprompted means that the placeholder was refused.
	unprompted bool
}

// Apply takes the finding's steps, stage by stage. It calls onReturn if the dead
// node's kubelet comes back meanwhile.
func (a *Applier) Apply(ctx context.Context, finding plan.Finding, onReturn func()) Outcome {
	r := &repair{Applier: a, finding: finding, kubelets: map[string]*kubeletWitness{}}
	r.outcome.Actions = slices.Clone(finding.Actions)
	if a.dryRun {
		return r.outcome
	}
	r.outcome.Tried = true
	watching, stopWatching := context.WithCancel(ctx)
	r.background.Go(func() { r.watchKubelet(watching, onReturn) })
	for stage := plan.Note; stage <= plan.Release && !r.outcome.Halted && !r.outcome.Stalled; stage++ {
		lanes := map[string][]int{}
		for i, step := range finding.Steps {
			if step.Stage == stage {
				lanes[step.Lane] = append(lanes[step.Lane], i)
			}
		}
		var running sync.WaitGroup
		for _, steps := range lanes {
			running.Go(func() { r.runLane(ctx, steps) })
		}
		running.Wait()
	}
	for i, action := range r.outcome.Actions {
		if action.Result == report.Planned {
			r.outcome.Actions[i].Result, r.outcome.Actions[i].Detail = report.Skipped, "an earlier step did not finish"
		}
	}
	stopWatching()
	r.background.Wait()
	return r.outcome
}

func (r *repair) runLane(ctx context.Context, steps []int) {
	l := &lane{repair: r}
	for _, i := range steps {
		if !r.record(ctx, i, l.take(ctx, r.finding.Steps[i])) {
			return
		}
	}
}

// record reports whether the lane goes on.
func (r *repair) record(ctx context.Context, i int, err error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	action, goesOn := &r.outcome.Actions[i], false
	action.Result = report.Skipped
	switch {
	case err == nil, is[underWay](err):
		action.Result, goesOn = report.Done, true
	case is[needless](err), errors.Is(err, kube.ErrGone):
		goesOn = true
	case is[halted](err):
		r.outcome.Halted = true
	case is[postponed](err):
		r.outcome.Stalled, r.outcome.Retry = true, true
	case ctx.Err() != nil:
		err = fmt.Errorf("stopped early, and any later invocation resumes: %w", context.Cause(ctx))
		r.outcome.Stalled, r.outcome.Retry = true, true
	default:
		action.Result, r.outcome.Stalled = report.Failed, true
		r.outcome.Retry = r.outcome.Retry || !kube.Refused(err) && !errors.Is(err, providers.ErrCredentials)
	}
	if err != nil {
		action.Detail = text.Shorten(text.Plain(err.Error()), 600)
	}
	if action.Result != report.Skipped {
		r.announce(ctx, r.finding.Steps[i], *action)
	}
	return goesOn
}
