package shared

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/unmoor/unmoor/shared/internal/decide"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/observe"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// sight is a plan from one look. Only the look's last is complete.
type sight struct {
	plan.Plan
	// cluster is set in the last, unless the look failed.
	cluster *model.Cluster
	last    bool
	err     error
}

// look observes and decides. It shows a plan as soon as any part is known, so that
// one slow cloud holds up neither another's repairs nor the removal of a taint.
func (e *Engine) look(ctx context.Context, scope observe.Scope, seenDead map[string]time.Time, show func(sight)) sight {
	snapshot, err := e.observer.Cluster(ctx, scope)
	if err != nil {
		return sight{last: true, err: err}
	}
	snapshot.Policy, snapshot.SeenDead = e.policy, seenDead
	unasked := model.Build(snapshot, e.observer.Catalog)
	show(sight{Plan: decide.NodeMarks(unasked)})

	type answer struct {
		name  string
		cloud *state.Cloud
	}
	names := observe.CloudsToAsk(unasked)
	answers := make(chan answer, len(names))
	// The readers keep the first snapshot, so the answers go into a copy.
	answered := *snapshot
	answered.Clouds, answered.Pending = map[string]*state.Cloud{}, map[string]bool{}
	for _, name := range names {
		answered.Pending[name] = true
		go func() { answers <- answer{name, e.observer.Cloud(ctx, unasked, name)} }()
	}
	var settingsErr error
	if answered.Settings, settingsErr = e.kube.Settings(ctx); settingsErr != nil {
		settingsErr = fmt.Errorf("repairs are held, since the pause cannot be read: %w", settingsErr)
	}
	for len(answered.Pending) > 0 {
		next := <-answers
		answered.Clouds[next.name] = next.cloud
		e.observer.ConfirmDeleted(ctx, &answered)
		if delete(answered.Pending, next.name); len(answered.Pending) > 0 {
			show(sight{Plan: settled(decide.Decide(model.Build(&answered, e.observer.Catalog)))})
		}
	}
	if ctx.Err() != nil {
		return sight{last: true, err: ctx.Err()}
	}
	result := e.conclude(ctx, &answered, show)
	if result.err == nil {
		result.err = settingsErr
	}
	return result
}

// conclude drops the findings that came of a change between the two views, and
// reads what explains the rest. The repairs that need neither start before that.
func (e *Engine) conclude(ctx context.Context, snapshot *state.Snapshot, show func(sight)) sight {
	result := sight{cluster: model.Build(snapshot, e.observer.Catalog), last: true}
	result.Plan = decide.Decide(result.cluster)
	if slices.ContainsFunc(result.Findings, compares) {
		show(sight{Plan: settled(result.Plan)})
		snapshot.Unsettled, result.err = e.observer.Unsettled(ctx, snapshot, comparedVolumes(result.Plan))
		if snapshot.Survey && kube.Refused(result.err) {
			result.err = nil // no write rests on a diagnosis
		}
		if result.err != nil {
			result.Plan = settled(result.Plan)
			return result
		}
		if len(snapshot.Unsettled) > 0 {
			result.Plan = decide.Decide(result.cluster)
		}
	}
	if questions := observe.QuestionsOf(result.cluster); !questions.None() {
		show(sight{Plan: plan.Plan{Findings: result.Findings}})
		e.observer.Clues(ctx, snapshot, questions)
		result.Plan = decide.Decide(result.cluster)
	}
	return result
}

func compares(finding plan.Finding) bool { return finding.Compares }

func settled(p plan.Plan) plan.Plan {
	p.Findings = slices.DeleteFunc(slices.Clone(p.Findings), compares)
	return p
}

func comparedVolumes(p plan.Plan) map[string]bool {
	volumes := map[string]bool{}
	for _, finding := range p.Findings {
		for _, object := range finding.Objects {
			if finding.Compares && object.Kind == "PersistentVolume" {
				volumes[object.Name] = true
			}
		}
	}
	return volumes
}

func checked(c *model.Cluster) report.Checked {
	result := report.Checked{Clouds: slices.Sorted(maps.Keys(c.Snapshot.Clouds))}
	for _, node := range c.Nodes {
		if node.Object != nil && c.InFocus(node) {
			result.Nodes++
		}
	}
	for _, volume := range c.Volumes {
		if c.VolumeInFocus(volume) {
			result.Volumes++
		}
	}
	for _, pod := range c.Pods {
		if c.Snapshot.Focus == nil || pod.Node != nil && c.InFocus(pod.Node) {
			result.Pods++
		}
	}
	return result
}
