package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/app/metrics"
	"github.com/unmoor/unmoor/shared/report"
)

// expect takes whole lines that must be there, and "!prefix" for those that must not.
func expect(t *testing.T, m *metrics.Metrics, lines ...string) {
	t.Helper()
	page := httptest.NewRecorder()
	m.Handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, line := range lines {
		prefix, absent := strings.CutPrefix(line, "!")
		if absent && strings.Contains(page.Body.String(), "\n"+prefix) || !absent && !strings.Contains(page.Body.String(), "\n"+line+"\n") {
			t.Errorf("want %s", line)
		}
	}
}

// outcomes gives a finding the outcome that its last action stands for.
var outcomes = map[report.Result]report.Outcome{
	report.Planned: report.RepairPlanned, report.Done: report.Repaired, report.Skipped: report.RepairStalled, report.Failed: report.RepairFailed,
}

func finding(code report.Code, results ...report.Result) report.Finding {
	f := report.Finding{Code: code, Severity: report.Critical, Since: time.Now().Add(-16 * time.Second)}
	for _, result := range results {
		f.Actions = append(f.Actions, report.Action{Type: report.DeletePod, Result: result})
		f.Outcome = outcomes[result]
	}
	return f
}

func TestOnlyFinishedRepairsCountAsRecoveries(t *testing.T) {
	m := metrics.New()
	findings := []report.Finding{
		finding(report.DeadMachineHoldsVolume, report.Done),
		finding(report.DeadMachineHoldsVolume, report.Done, report.Failed),
		finding(report.DeadMachineHoldsVolume, report.Planned),
		finding(report.DetachStuck, report.Done, report.Skipped),
		finding(report.NodeRecovered, report.Done),
		finding(report.MachineStillRunning),
	}
	for _, f := range findings {
		m.Report(report.Report{Findings: []report.Finding{f}}, f.Actions)
	}
	expect(t, m,
		`unmoor_recovery_seconds_count 1`,
		`unmoor_recovery_seconds_bucket{le="15"} 0`,
		`unmoor_actions_total{result="done",type="DeletePod"} 4`,
		`unmoor_actions_total{result="failed",type="DeletePod"} 1`,
		`unmoor_refusals_total{code="MachineStillRunning"} 1`,
		`unmoor_refusals_total{code="NodeIDMismatch"} 0`)
}

func TestOnlyFindingsThatStandHaveSeries(t *testing.T) {
	m := metrics.New()
	sweep := func(findings ...report.Finding) {
		m.Standing(findings)
		m.Sweep(report.Report{Findings: findings})
	}
	sweep(finding(report.CloudUnavailable), finding(report.DetachStuck, report.Done))
	expect(t, m,
		`unmoor_findings{code="DetachStuck",severity="critical"} 1`,
		`unmoor_findings_needing_person{code="CloudUnavailable",severity="critical"} 1`,
		`!unmoor_findings_needing_person{code="DetachStuck"`,
		`unmoor_last_good_sweep_timestamp_seconds 0`)

	sweep(finding(report.VolumeGone))
	expect(t, m, `!unmoor_findings{code="DetachStuck"`, `!unmoor_last_good_sweep_timestamp_seconds 0`)

	m.StandingBy()
	expect(t, m, `!unmoor_findings`)
}
