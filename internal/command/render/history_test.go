package render_test

import (
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/app/history"
	"github.com/unmoor/unmoor/internal/command/render"
	"github.com/unmoor/unmoor/shared/report"
)

func TestATimelineGivesEachPodsDowntimeAsPlainText(t *testing.T) {
	began := time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)
	pod := func(name string) report.Object { return report.Object{Kind: "Pod", Namespace: "db", Name: name} }
	incident := &history.Incident{
		ID: "8a86d7", Subject: report.Object{Kind: "Node", Name: "n1"}, Began: began,
		Causes: []history.Cause{{Code: report.DeadMachineHoldsVolume, Outcome: report.PodsDown, Open: true}},
		Pods: []history.Pod{
			{PodOutcome: report.PodOutcome{Pod: pod("prom-0"), DownSeconds: 200, Reason: "no \x1b[2Jroom"}},
			{PodOutcome: report.PodOutcome{Pod: pod("pg-0"), DownSeconds: 16, Ready: true, Node: "n3"}},
		},
		Timeline: []history.Entry{{At: began.Add(13 * time.Second), Kind: history.Write, Text: "TaintNode Node/n1"}},
	}
	const want = `Incident 8a86d7, Node n1: open: 1 of 2 pods is NOT back.

2026-03-01 (UTC)
03:00:13     +13 s  write     TaintNode Node/n1

DOWN FOR     POD
> 3m20s      db/prom-0 was not back when last seen: no \x1b[2Jroom
16 s         db/pg-0 runs on n3
`
	if got := render.Timeline(incident); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
