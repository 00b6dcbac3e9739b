package shared

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/unmoor/unmoor/shared/internal/apply"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/view"
	"github.com/unmoor/unmoor/shared/report"
)

// ledger joins what several looks found, and what was done, into one report.
type ledger struct {
	entries    map[string]*entry
	checked    *report.Checked
	notChecked []string
	lookAgain  map[string]bool
	retry      bool
}

type entry struct {
	plan.Finding
	// look is the one that last planned a repair, or zero.
	look int
	// begun is when the first repair started.
	begun time.Time
	// overtaken means that the repair found nothing left to do, as when another
	// invocation made it. Nobody needs to be woken for that.
	overtaken bool
}

func newLedger() ledger { return ledger{entries: map[string]*entry{}, lookAgain: map[string]bool{}} }

// supersede forgets what was only provisional about the nodes that a look has covered.
func (l *ledger) supersede(c *model.Cluster, p plan.Plan) {
	if l.checked == nil {
		l.checked, l.notChecked = new(checked(c)), view.Unread(c.Snapshot)
	}
	focus := c.Snapshot.Focus
	maps.DeleteFunc(l.entries, func(_ string, e *entry) bool { return e.Provisional && e.look == 0 && focus[e.Node] })
	for _, node := range p.LookAgain {
		l.lookAgain[node] = true
	}
	l.retry = l.retry || p.Retry
}

// note records a finding that gets no repair.
func (l *ledger) note(finding plan.Finding) {
	earlier := l.entries[finding.Key()]
	if earlier == nil {
		l.entries[finding.Key()] = &entry{Finding: finding}
		return
	}
	if earlier.look != 0 {
		earlier.overtaken = earlier.overtaken && finding.Severity == report.Info
		return
	}
	// A later look covers fewer nodes, and must not shrink a finding about many.
	finding.Objects = union(earlier.Objects, finding.Objects)
	earlier.Finding = finding
}

func union(earlier, later []report.Object) []report.Object {
	seen := map[report.Object]bool{}
	return slices.DeleteFunc(slices.Concat(earlier, later), func(object report.Object) bool {
		again := seen[object]
		seen[object] = true
		return again
	})
}

func (l *ledger) repairedIn(finding plan.Finding) int {
	if e := l.entries[finding.Key()]; e != nil {
		return e.look
	}
	return 0
}

// begin keeps the finding as the first repair saw it, before anything was changed.
func (l *ledger) begin(finding plan.Finding, look int) {
	if l.repairedIn(finding) == 0 {
		finding.Actions = nil
		l.entries[finding.Key()] = &entry{Finding: finding, begun: time.Now()}
	}
	l.entries[finding.Key()].look = look
}

func (l *ledger) end(finding plan.Finding, outcome apply.Outcome) {
	e := l.entries[finding.Key()]
	for _, action := range outcome.Actions {
		earlier := slices.IndexFunc(e.Actions, func(a report.Action) bool { return a.Type == action.Type && a.Target == action.Target })
		if earlier < 0 {
			e.Actions = append(e.Actions, action)
		} else if e.Actions[earlier].Result != report.Done || action.Result == report.Failed {
			e.Actions[earlier] = action
		}
	}
	// Drift has no date, and a deleted Node takes its Lease along.
	if outcome.Tried && e.Since.IsZero() {
		e.Since = e.begun
	}
	e.overtaken = outcome.Tried && !outcome.Stalled && !e.Has(report.Done) && !e.Has(report.Failed)
	l.retry = l.retry || outcome.Retry
	if outcome.Stalled {
		l.lookAgain[finding.Node] = true
	}
}

func (l *ledger) report() report.Report {
	delete(l.lookAgain, "")
	result := report.Report{Version: report.Version, Findings: []report.Finding{}, LookAgain: slices.Sorted(maps.Keys(l.lookAgain)), Retry: l.retry}
	if l.checked != nil {
		result.Checked, result.NotChecked = *l.checked, l.notChecked
	}
	for _, key := range slices.Sorted(maps.Keys(l.entries)) {
		finding := l.entries[key].Finding.Finding
		if l.entries[key].overtaken {
			finding.Severity = report.Info
		}
		result.Findings = append(result.Findings, finding)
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
