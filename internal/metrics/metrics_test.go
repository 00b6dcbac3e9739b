package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/metrics"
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

func finding(code report.Code, results ...report.Result) report.Finding {
	f := report.Finding{Code: code, Severity: report.Critical, Since: time.Now().Add(-16 * time.Second)}
	for _, result := range results {
		f.Actions = append(f.Actions, report.Action{Type: report.DeletePod, Result: result})
	}
	return f
}

func TestOnlyFinishedRepairsCountAsRecoveries(t *testing.T) {
	m := metrics.New()
	m.Report(report.Report{Findings: []report.Finding{
		finding(report.DeadMachineHoldsVolume, report.Done),
		finding(report.DeadMachineHoldsVolume, report.Done, report.Failed),
		finding(report.DeadMachineHoldsVolume, report.Planned),
		finding(report.NodeRecovered, report.Done),
		finding(report.MachineStillRunning),
	}})
	expect(t, m,
		`unmoor_recovery_seconds_count 1`,
		`unmoor_recovery_seconds_bucket{le="15"} 0`,
		`unmoor_actions_total{result="done",type="DeletePod"} 3`,
		`unmoor_actions_total{result="failed",type="DeletePod"} 1`,
		`unmoor_refusals_total{code="MachineStillRunning"} 1`,
		`unmoor_refusals_total{code="NodeIDMismatch"} 0`)
}

func TestFindingsFollowTheLastSweep(t *testing.T) {
	m := metrics.New()
	m.Sweep(report.Report{Findings: []report.Finding{finding(report.CloudUnavailable), finding(report.DetachStuck, report.Done)}})
	expect(t, m,
		`unmoor_findings{code="DetachStuck",severity="critical"} 1`,
		`unmoor_findings_needing_person{code="CloudUnavailable"} 1`,
		`!unmoor_findings_needing_person{code="DetachStuck"}`,
		`unmoor_last_good_sweep_timestamp_seconds 0`)

	m.Sweep(report.Report{Findings: []report.Finding{finding(report.VolumeGone)}})
	expect(t, m, `!unmoor_findings{code="DetachStuck"`, `!unmoor_last_good_sweep_timestamp_seconds 0`)

	m.StandingBy()
	expect(t, m, `!unmoor_findings`)
}
