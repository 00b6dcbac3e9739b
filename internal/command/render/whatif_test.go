package render

import (
	"strings"
	"testing"

	"github.com/unmoor/unmoor/shared/report"
)

func lossOfN1(pods ...report.Prediction) report.WhatIf {
	return report.WhatIf{Losses: []report.Loss{{Object: report.Object{Kind: "Node", Name: "n1"}, Pods: pods}}}
}

func predicted(name string, prospect report.Prospect, blockers ...report.Blocker) report.Prediction {
	return report.Prediction{Pod: report.Object{Kind: "Pod", Namespace: "db", Name: name}, Prospect: prospect, Blockers: blockers}
}

func TestWhatIfJoinsOnlyPodsWithTheSameBlockers(t *testing.T) {
	skip, owner := report.Blocker{Reason: report.BlockedBySkip}, report.Blocker{Reason: report.BlockedByNoOwner}
	printed := Style(false).WhatIf(lossOfN1(
		predicted("a", report.ProspectDown, skip), predicted("b\x1b[2J", report.ProspectDown, skip, owner),
		predicted("c", report.ProspectDown, skip), predicted("fine", report.ProspectBack),
	))
	if !strings.Contains(printed, "DOWN  db/a, db/c\n") || !strings.Contains(printed, "DOWN  db/b") || strings.Contains(printed, "db/fine") || strings.Contains(printed, "\x1b") {
		t.Errorf("got:\n%s", printed)
	}
}

func TestWhatIfIsNoAllClearWhereSomethingWasNotChecked(t *testing.T) {
	result := lossOfN1(predicted("a", report.ProspectBack))
	qualified := func() bool {
		return strings.Contains(strings.Join(strings.Fields(Style(false).WhatIf(result)), " "), "not an all-clear")
	}
	if qualified() {
		t.Error("a clean result is qualified")
	}
	if result.NotChecked = []string{"the cloud"}; !qualified() {
		t.Error("a partial result reads as an all-clear")
	}
}
