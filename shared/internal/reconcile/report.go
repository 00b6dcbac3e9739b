package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/view"
	"github.com/unmoor/unmoor/shared/report"
)

// ReportBuilder joins what passes found and repairs did into one report. Its zero value is ready.
type ReportBuilder struct {
	// found are the findings that got no repair, and repairs the others, by key.
	found   map[string]plan.Finding
	repairs map[string]report.Finding
	// scope is what the first pass covered, and the pause as the latest read it.
	scope report.Report
}

func (b *ReportBuilder) add(update Update) {
	if update.result != nil {
		b.AddPlan(update.result.Cluster, update.result.Plan)
		return
	}
	for _, finding := range update.Report.Findings {
		b.addRepair(finding)
	}
}

// AddPlan adds findings that get no repair. It drops what was only transient about the nodes in focus.
func (b *ReportBuilder) AddPlan(c *model.Cluster, p plan.Plan) {
	if b.found == nil {
		b.found, b.scope = map[string]plan.Finding{}, report.Report{Checked: Checked(c), NotChecked: view.Unread(c.Snapshot)}
		if c.Snapshot.Focus == nil {
			b.scope.BrakeRoom = c.Census().Room()
		}
	}
	if b.scope.Pause = ""; c.Snapshot.Settings.Paused {
		b.scope.Pause = findings.Clean(c.Snapshot.Settings.Hold())
	}
	maps.DeleteFunc(b.found, func(_ string, f plan.Finding) bool { return f.Transient && covers(c, f.Node) })
	for _, finding := range p.Findings {
		b.addFound(finding)
	}
}

func (b *ReportBuilder) addFound(finding plan.Finding) {
	if repairable(finding) {
		finding.Outcome = report.RepairPlanned
	} else if len(finding.Steps) > 0 {
		finding.Outcome, finding.Waits = report.RepairHeld, findings.Clean(finding.Hold)
	}
	// A later pass covers fewer nodes, and must not shrink a finding about many.
	if earlier, found := b.found[finding.Key()]; found {
		finding.Objects = union(earlier.Objects, finding.Objects)
	}
	b.found[finding.Key()] = finding
}

func (b *ReportBuilder) addRepair(finding report.Finding) {
	if b.repairs == nil {
		b.repairs = map[string]report.Finding{}
	}
	key := finding.Key()
	if earlier, found := b.repairs[key]; found {
		finding.Actions = mergeActions(earlier.Actions, finding.Actions)
	} else {
		delete(b.found, key) // It dates from before the repair.
	}
	b.repairs[key] = finding
}

func union(earlier, later []report.Object) []report.Object {
	seen := map[report.Object]bool{}
	return slices.DeleteFunc(slices.Concat(earlier, later), func(object report.Object) bool {
		again := seen[object]
		seen[object] = true
		return again
	})
}

// Report puts the worst finding first.
func (b *ReportBuilder) Report() report.Report {
	all := map[string]report.Finding{}
	maps.Copy(all, b.repairs)
	for key, finding := range b.found {
		// A repair that was called off does not hide the trouble that is left.
		repair, tried := all[key]
		if !tried || finding.Outcome == report.RepairHeld || repair.Outcome == report.RepairNotNeeded && finding.Severity != report.Info {
			if tried {
				finding.Actions = mergeActions(repair.Actions, finding.Actions)
			}
			all[key] = finding.Finding
		}
	}
	result := b.scope
	result.Version, result.Findings = report.Version, []report.Finding{}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		result.Findings = append(result.Findings, all[key])
	}
	worstFirst := []report.Severity{report.Critical, report.Warning, report.Info}
	slices.SortStableFunc(result.Findings, func(a, b report.Finding) int {
		return cmp.Or(slices.Index(worstFirst, a.Severity)-slices.Index(worstFirst, b.Severity), rootCauseFirst(a)-rootCauseFirst(b))
	})
	return result
}

// rootCauseFirst puts ahead the finding without whose remedy no other repair brings a pod back.
func rootCauseFirst(f report.Finding) int {
	if f.Code == report.DriverCannotReachCloud {
		return 0
	}
	return 1
}

// Checked counts what the snapshot covers.
func Checked(c *model.Cluster) report.Checked {
	result := report.Checked{Clouds: slices.Sorted(maps.Keys(c.Snapshot.Clouds)), Volumes: len(c.Snapshot.Volumes)}
	for _, node := range c.Nodes {
		if node.Object != nil && c.InFocus(node) {
			result.Nodes++
		}
	}
	for _, volume := range c.Volumes {
		if volume.PV == nil && c.VolumeInFocus(volume) {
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

// ApplyOnce makes the plan's writes, one finding after another, and neither verifies nor retries them.
func (r *Reconciler) ApplyOnce(ctx context.Context, p plan.Plan) report.Report {
	b := ReportBuilder{found: map[string]plan.Finding{}}
	for _, finding := range p.Findings {
		if !repairable(finding) || r.DryRun {
			b.addFound(finding)
			continue
		}
		i := incident{finding: finding.Finding, last: r.Applier.Apply(ctx, finding, func() {}), verified: true, podsKnown: true}
		i.finding.Actions, i.stuck = i.last.Actions, i.last.Stalled
		b.addRepair(i.report())
	}
	return b.Report()
}
