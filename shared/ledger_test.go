package shared

import (
	"testing"
	"time"

	"github.com/unmoor/unmoor/shared/internal/apply"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/report"
)

// The metric of recoveries counts only findings that have a date.
func TestEveryRepairHasADate(t *testing.T) {
	reported := func(since time.Time, tried bool) time.Time {
		l := newLedger()
		finding := plan.Finding{Finding: report.Finding{Objects: []report.Object{{Kind: "Node", Name: "a"}}, Since: since}}
		l.begin(finding, 1)
		l.end(finding, apply.Outcome{Tried: tried})
		return l.report().Findings[0].Since
	}
	start := time.Now()
	heartbeat := start.Add(-time.Minute)
	if got := reported(heartbeat, true); !got.Equal(heartbeat) {
		t.Errorf("a known date became %s", got)
	}
	if got := reported(time.Time{}, true); got.Before(start) {
		t.Errorf("a repair of undated trouble has the date %s", got)
	}
	if got := reported(time.Time{}, false); !got.IsZero() {
		t.Errorf("a dry run has the date %s", got)
	}
}
