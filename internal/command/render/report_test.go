package render

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/shared/report"
)

func large() report.Report {
	f := report.Finding{Code: report.DeadMachineHoldsVolume, Severity: report.Critical, Summary: strings.Repeat("漢", 200), Remedy: "Try again."}
	for i := range 100 {
		pod := report.Object{Kind: "Pod", Namespace: strings.Repeat("n", 63), Name: fmt.Sprint(strings.Repeat("p", 250), i)}
		f.Objects, f.Evidence = append(f.Objects, pod), append(f.Evidence, pod.Name)
		f.Actions = append(f.Actions, report.Action{Type: report.DeletePod, Target: pod.String(), Result: report.Done})
	}
	f.Actions[99].Result, f.Actions[99].Detail = report.Failed, "the last was refused"
	f.Outcome = report.RepairFailed
	f.Chain = []report.Link{{Object: f.Objects[0], State: strings.Repeat("waiting ", 20), Broken: true}}
	result := report.Report{}
	for range 50 {
		result.Findings = append(result.Findings, f)
	}
	return result
}

func TestALargeReportFitsAndHidesNoFailure(t *testing.T) {
	out := Style(false).Report(large())
	for _, want := range []string{"the last was refused", "Try again.", "and 88 more", "And 30 more", "Findings: 50 critical; 50 failed."} {
		if !strings.Contains(strings.Join(strings.Fields(out), " "), want) {
			t.Errorf("no %q", want)
		}
	}
	long := strings.Repeat("漢", 100)
	out += Style(false).Volumes(report.Volumes{Volumes: []report.Volume{
		{Disk: long, Claim: long, Pods: []string{long, long}, Kubernetes: long, Cloud: long, Verdict: string(report.AttachmentUnknownToCluster)},
	}}, false)
	for line := range strings.SplitSeq(out, "\n") {
		if len([]rune(line))+strings.Count(line, "漢") > 80 {
			t.Fatalf("wider than 80 columns: %s", line)
		}
	}
}

func TestColourAddsNothingButColour(t *testing.T) {
	plain, coloured := Style(false).Report(large()), Style(true).Report(large())
	if coloured == plain || regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(coloured, "") != plain {
		t.Error("the coloured report is not the plain one with colours")
	}
}

func TestColourIsForTerminalsThatWantIt(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	if !StyleFor(terminal) || StyleFor(&strings.Builder{}) {
		t.Error("want colour on a terminal, and only there")
	}
	if t.Setenv("NO_COLOR", "1"); StyleFor(terminal) {
		t.Error("NO_COLOR is not honoured")
	}
}

func TestOnlyARepairThatBroughtItsPodsBackIsCalledRepaired(t *testing.T) {
	pod := report.Object{Kind: "Pod", Namespace: "db", Name: "pg-0"}
	done := []report.Action{{Type: report.DeletePod, Target: pod.String(), Result: report.Done}}
	for want, f := range map[string]report.Finding{
		"db/pg-0 is Ready on b after 14 s Findings: 1 critical; 1 repaired.":          {Outcome: report.Repaired, Pods: []report.PodOutcome{{Pod: pod, Ready: true, Node: "b", DownSeconds: 14}}},
		"db/pg-0 is not Ready: no node Findings: 1 critical; 1 with pods still down.": {Outcome: report.PodsDown, Pods: []report.PodOutcome{{Pod: pod, Reason: "no node"}}},
		"Not repaired: a slow detach Findings: 1 critical; 1 stalled.":                {Outcome: report.RepairStalled, Waits: "a slow detach"},
	} {
		f.Severity, f.Objects, f.Actions = report.Critical, []report.Object{pod}, done
		if got := strings.Join(strings.Fields(Style(false).Report(report.Report{Findings: []report.Finding{f}})), " "); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}
