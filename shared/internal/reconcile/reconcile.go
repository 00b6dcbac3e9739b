// Package reconcile runs the engine. A pass (reconcile.go) reads, decides and
// starts repairs. The Scheduler says when each pass runs, and stays with each
// incident until its pods are Ready.
package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/internal/apply"
	"github.com/unmoor/unmoor/shared/internal/decide"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/observe"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// Applier makes a finding's writes. It calls onReturn if the dead node's kubelet comes back meanwhile.
type Applier interface {
	Apply(ctx context.Context, finding plan.Finding, onReturn func()) apply.Outcome
}

// Reconciler keeps nothing between passes, and is safe for concurrent use.
type Reconciler struct {
	Observer observe.Observer
	Applier  Applier
	Policy   state.Policy
	DryRun   bool
	Log      *slog.Logger
}

// Result is what a pass found.
type Result struct {
	// Cluster is nil if Kubernetes could not be read.
	Cluster *model.Cluster
	Plan    plan.Plan
	// Nodes has an entry for each node that needs another pass.
	Nodes map[string]NodeResult
	Err   error
}

// pass is one run of the reconciler. The zero value of all but scope only reads.
type pass struct {
	scope observe.Scope
	// observer trusts the cache if cached is set, which live forbids.
	observer     observe.Observer
	cached, live bool
	// previous is what earlier passes made of each node.
	previous map[string]NodeResult
	// lastOutage is when one of them last failed to read Kubernetes.
	lastOutage time.Time
	// repairs is nil if the pass must not write.
	repairs *Scheduler
	// number orders the pass among other passes and the ends of repairs.
	number  int
	clock   clock
	signals []events.Signal
}

// clock converts between the API server's clock, which dates all that is in a
// snapshot or a plan, and our own, which runs the timers.
type clock struct{ server, local time.Time }

func (c clock) toLocal(server time.Time) time.Time { return c.local.Add(server.Sub(c.server)) }
func (c clock) toServer(local time.Time) time.Time { return c.server.Add(local.Sub(c.local)) }

// Inspect is a pass over the whole cluster that starts no repair.
func (r *Reconciler) Inspect(ctx context.Context) Result {
	return r.reconcile(ctx, &pass{scope: observe.Scope{All: true}})
}

// Survey asks the clouds about a snapshot that was read for a person, and decides. It starts no repair.
func (r *Reconciler) Survey(ctx context.Context, snapshot *state.Snapshot) Result {
	snapshot.Policy = r.Policy
	answered := *snapshot
	answers := askClouds(ctx, model.Build(snapshot, r.Observer.Catalog), &answered, r.Observer.SurveyCloud)
	for len(answered.Pending) > 0 {
		answer := <-answers
		answered.Clouds[answer.name] = answer.cloud
		delete(answered.Pending, answer.name)
	}
	return r.conclude(ctx, &pass{observer: r.Observer}, &answered)
}

// reconcile starts each repair as soon as its grounds are known, and waits for
// none. So a slow cloud holds up neither another cloud's repairs nor an untaint.
func (r *Reconciler) reconcile(ctx context.Context, p *pass) Result {
	if p.observer, p.cached = r.Observer, false; !p.scope.All && !p.live {
		p.observer, p.cached = r.Observer.Trusting()
	}
	snapshot, err := p.observer.Cluster(ctx, p.scope)
	if err != nil {
		return Result{Err: err}
	}
	p.clock = clock{server: snapshot.Time, local: snapshot.ReadAt}
	snapshot.Policy, snapshot.SeenDead = r.Policy, seenDead(p.previous)
	if r.Policy.Fence.After > 0 {
		snapshot.Watch = p.watch(ctx)
	}
	cluster := model.Build(snapshot, r.Observer.Catalog)
	p.startRepairs(cluster, decide.NodeMarks(cluster).Findings)

	// The cloud readers keep the first snapshot, so their answers go into a copy.
	answered := *snapshot
	answers := askClouds(ctx, cluster, &answered, r.Observer.Cloud)
	var settingsErr error
	if answered.Settings, settingsErr = r.Observer.Kube.Settings(ctx); settingsErr != nil {
		settingsErr = fmt.Errorf("repairs are held, since the pause cannot be read: %w", settingsErr)
	}
	for len(answered.Pending) > 0 {
		answer := <-answers
		answered.Clouds[answer.name] = answer.cloud
		p.observer.ConfirmDeleted(ctx, &answered)
		if delete(answered.Pending, answer.name); len(answered.Pending) > 0 {
			partial := model.Build(&answered, r.Observer.Catalog)
			p.startRepairs(partial, withoutRechecks(decide.Decide(partial).Findings))
		}
	}
	if ctx.Err() != nil {
		return Result{Err: ctx.Err()}
	}
	// No kubelet on a machine that the cloud showed dead can renew after this.
	cloudAnswered := snapshot.Time.Add(time.Since(snapshot.ReadAt))

	result := r.conclude(ctx, p, &answered)
	if p.cached && slices.ContainsFunc(result.Plan.Findings, restsOnAbsence) {
		p.live = true
		return r.reconcile(ctx, p)
	}
	result.Err = cmp.Or(result.Err, settingsErr)
	result.Nodes = p.nodeResults(result.Cluster, result.Plan, cloudAnswered)
	return result
}

// watch is what earlier passes have seen of silences and outages, which an unasked fence goes by.
func (p *pass) watch(ctx context.Context) state.Watch {
	watch := state.Watch{SilentSince: map[string]time.Time{}, OutageAt: p.observer.ControlPlaneOutage(ctx, p.clock.server)}
	for name, node := range p.previous {
		if node.State >= Suspect {
			watch.SilentSince[name] = p.clock.toServer(node.Since)
		}
	}
	if failed := p.clock.toServer(p.lastOutage); !p.lastOutage.IsZero() && failed.After(watch.OutageAt) {
		watch.OutageAt = failed
	}
	return watch
}

type cloudAnswer struct {
	name  string
	cloud *state.Cloud
}

// askClouds asks all at once, and marks them as pending in the snapshot.
func askClouds(ctx context.Context, cluster *model.Cluster, into *state.Snapshot, ask func(context.Context, *model.Cluster, string) *state.Cloud) <-chan cloudAnswer {
	names := observe.CloudsToAsk(cluster)
	answers := make(chan cloudAnswer, len(names))
	into.Clouds, into.Pending = map[string]*state.Cloud{}, map[string]bool{}
	for _, name := range names {
		into.Pending[name] = true
		go func() { answers <- cloudAnswer{name, ask(ctx, cluster, name)} }()
	}
	return answers
}

// conclude confirms the findings that compare Kubernetes with the cloud, since an
// attachment may have changed between the two reads, and reads what explains the rest.
func (r *Reconciler) conclude(ctx context.Context, p *pass, snapshot *state.Snapshot) Result {
	cluster := model.Build(snapshot, r.Observer.Catalog)
	decided := decide.Decide(cluster)
	if slices.ContainsFunc(decided.Findings, needsRecheck) {
		p.startRepairs(cluster, withoutRechecks(decided.Findings))
		var err error
		snapshot.Changed, err = p.observer.Changed(ctx, snapshot, volumesToRecheck(decided))
		// No write rests on a diagnosis, so one goes on without the right to confirm.
		if err != nil && (!snapshot.Survey || !kube.Refused(err)) {
			decided.Findings = withoutRechecks(decided.Findings)
			return Result{Cluster: cluster, Plan: decided, Err: err}
		}
		if len(snapshot.Changed) > 0 {
			decided = decide.Decide(cluster)
		}
	}
	p.startRepairs(cluster, decided.Findings)

	if scope := observe.DiagnosticScopeOf(cluster); !scope.Empty() {
		r.Observer.Diagnostics(ctx, snapshot, scope)
		decided = decide.Decide(cluster)
		p.startRepairs(cluster, decided.Findings)
	}
	return Result{Cluster: cluster, Plan: decided}
}

// restsOnAbsence reports whether a finding goes by there being no attachment for a disk, or
// no Node for a machine. A cache cannot show that, since it may not have heard of one yet.
func restsOnAbsence(finding plan.Finding) bool {
	noNode := func(step plan.Step) bool { return step.Death != nil && step.Death.Node == "" }
	return finding.Code == report.AttachmentUnknownToCluster || repairable(finding) && slices.ContainsFunc(finding.Steps, noNode)
}

func needsRecheck(finding plan.Finding) bool { return finding.NeedsRecheck }

func withoutRechecks(findings []plan.Finding) []plan.Finding {
	return slices.DeleteFunc(slices.Clone(findings), needsRecheck)
}

func volumesToRecheck(p plan.Plan) map[string]bool {
	volumes := map[string]bool{}
	for _, finding := range p.Findings {
		for _, object := range finding.Objects {
			if finding.NeedsRecheck && object.Kind == "PersistentVolume" {
				volumes[object.Name] = true
			}
		}
	}
	return volumes
}
