package repair

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/report"
)

// brake replaces the repairs that need it off with one finding, when the deaths
// look like a planned shutdown or like blind credentials.
func (r *rules) brake() {
	braked := func(f *finding) bool { return f.Needs(safety.NoBrake) }
	if r.Snapshot.Time.Before(r.Snapshot.Settings.BrakeLiftedUntil) || !slices.ContainsFunc(r.findings, braked) {
		return
	}
	count := r.Census()
	held := func(f *finding) bool {
		return slices.ContainsFunc(f.Steps, func(step plan.Step) bool {
			return safety.NeedsOf(step.Type).Has(safety.NoBrake) && count.Holds(step.Death)
		})
	}
	var brake *finding
	for _, f := range r.findings {
		if !held(f) {
			continue
		}
		if brake == nil {
			brake = r.found(report.BrakeEngaged, report.Critical, f.Objects[0])
		}
		brake.About(f.Objects...)
		r.requeue(f.Node)
	}
	if brake == nil {
		return
	}
	r.findings = slices.DeleteFunc(r.findings, held)
	brake.Says("Too many nodes are down at once, which looks like a planned shutdown or blind credentials, so none is repaired.")
	if !count.TooManyDown() {
		brake.Says("No other node is Ready, so the dead ones are not repaired.")
	}
	brake.Shows(fmt.Sprintf("of %d registered nodes, %d are stopped or not found, and %d are Ready", count.Registered, count.Down, count.Ready))
	brake.Remedy = "If the shutdown is planned, do nothing. If the machines are lost, lift the brake for a while."
	brake.Suggests("unmoor", "resume", "--lift-brake=1h")
}
