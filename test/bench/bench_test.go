package main

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/scenarios"
)

// The smoke tests ask that each measurement arrives, and never how fast.

func TestRecoveriesAreMeasured(t *testing.T) {
	t.Parallel()
	b, out := parsed(t, "--runs=1 --situations=deleted --speeds=instant --methods=floor,unmoor")
	cl := startCloud(t, hetzner)
	all := rounds{b.speeds[0]: {}}
	// In this order they can share a cluster: no unmoor runs beside the floor.
	for _, method := range b.methods {
		r := b.newRound(method, b.speeds[0])
		r.play(t, cl, func() {}, func() {})
		all[r.speed][method] = r
	}
	b.printRecovery(hetzner, all)
	if !regexp.MustCompile(`\| proof( +\| +-?[\d.]+){5} +\|`).MatchString(out.String()) {
		t.Errorf("want the floor, unmoor, the safety wait, the excess and a ratio:\n%s", out)
	}
}

func TestCostsAreMeasured(t *testing.T) {
	t.Parallel()
	l, all := startLarge(t, 10), costs{}
	l.sweep(all)
	l.diagnose(all)
	l.service(all, 0, 1)
	l.event(all)
	for _, m := range []measure{sweepTime, sweepCPU, sweepCalls, diagnoseTime, runStart, runSilent, runDeleted, eventTime, eventCallsTo} {
		if len(all[m]) != 1 || all[m][0] <= 0 {
			t.Errorf("%s: got %v", m.title, all[m])
		}
	}
}

func TestSamplesShowTheMedianAndTheRange(t *testing.T) {
	for want, s := range map[string]sample{
		"-":                 nil,
		"2.0":               {2.01, 1.99},
		"2.0 (1.0 to 9.0)":  {9, 1, 2},
		"2.5 (1.0 to 9.0)":  {9, 1, 2, 3},
		"2.0 (1.0 to none)": {never, 1, 2},
		"none":              {never, never},
	} {
		if got := s.format(1); got != want {
			t.Errorf("%v: got %q, want %q", s, got, want)
		}
	}
	if got := times(sample{never}, sample{1}); got != "-" {
		t.Errorf("a run that never ended has the ratio %s", got)
	}
}

func TestATrialThatFailsOrIsLateIsMissed(t *testing.T) {
	timed, silent := scenarios.Trial{From: "the death", Wanted: 5 * time.Second}, scenarios.Trial{}
	for want, rows := range map[string][][]string{
		"met":        {trialRow(timed, sample{4}, false), trialRow(silent, sample{0}, false)},
		"**missed**": {trialRow(timed, sample{6}, false), trialRow(timed, sample{4}, true), trialRow(silent, sample{0}, true)},
	} {
		for _, row := range rows {
			if row[len(row)-1] != want {
				t.Errorf("%q: want %s", row, want)
			}
		}
	}
}

func TestFlags(t *testing.T) {
	if b, _ := parsed(t, "--methods=all"); len(b.methods) != len(methods) || b.limit != 9*time.Minute {
		t.Errorf("all methods: got %v, for %s", b.methods, b.limit)
	}
	for args, want := range map[string]string{
		"--parts=speed": "choose from recovery, trials, sweep",
		"--clouds=":     "--clouds is empty",
		"fleet":         "try --parts=fleet",
		"--runs=0":      "at least 1",
		"--limit=-1s":   "negative",
		"--nodes=50":    "from 160 to",
	} {
		if _, err := parse([]string{args}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func parsed(t *testing.T, args string) (*bench, *strings.Builder) {
	t.Helper()
	b, err := parse(strings.Fields(args))
	if err != nil {
		t.Fatal(err)
	}
	out := &strings.Builder{}
	b.out = out
	return b, out
}
