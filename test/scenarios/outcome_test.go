package scenarios

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// outcome is what one sweep found and wrote in one world.
type outcome struct {
	s        *stage
	run      *invocation
	findings []report.Finding
	writes   []lab.Write
}

// outcomeOf also checks what holds for every sweep.
func (s *stage) outcomeOf(run *invocation) outcome {
	s.t.Helper()
	o := outcome{s: s, run: run}
	o.findings = slices.DeleteFunc(slices.Clone(run.report.Findings), func(f report.Finding) bool {
		return !slices.ContainsFunc(f.Objects, func(object report.Object) bool { return s.owns(object.Name) })
	})
	o.writes = slices.DeleteFunc(slices.Clone(run.writes), func(write lab.Write) bool { return write.OnlyRecords() || !s.owns(write.Name) })
	for _, f := range o.findings {
		if f.Severity != report.Info && (f.Summary == "" || len(f.Evidence) == 0 || f.Remedy == "") {
			o.failf("%s lacks a summary, evidence or a remedy", f.Code)
		}
	}
	return o
}

func (s *stage) owns(name string) bool {
	if s.company.alone || strings.Contains(name, s.Named("")) {
		return true
	}
	return s.Volume != nil && (strings.HasPrefix(name, s.Volume.AttachmentName(s.A)) || strings.HasPrefix(name, s.Volume.AttachmentName(s.B)))
}

func (o outcome) failf(format string, args ...any) {
	o.s.t.Helper()
	findings, _ := json.MarshalIndent(o.findings, "", " ")
	log := slices.DeleteFunc(strings.Split(o.run.Stderr(), "\n"), func(line string) bool { return !o.s.owns(line) })
	o.s.t.Fatalf(format+"\nfindings: %s\nlog:\n%s\ncluster:\n%s", append(args, findings, strings.Join(log, "\n"), o.s.c.Describe())...)
}

func (o outcome) actions(result report.Result) (all []report.Action) {
	for _, f := range o.findings {
		all = append(all, f.Actions...)
	}
	return slices.DeleteFunc(all, func(a report.Action) bool { return a.Result != result })
}

func (o outcome) has(result report.Result, kind report.ActionType) bool {
	return slices.ContainsFunc(o.actions(result), func(a report.Action) bool { return a.Type == kind })
}

// found wants exactly one finding with the code, and the words anywhere in it.
func (o outcome) found(code report.Code, words ...string) outcome {
	o.s.t.Helper()
	matching := slices.DeleteFunc(slices.Clone(o.findings), func(f report.Finding) bool { return f.Code != code })
	if len(matching) != 1 {
		o.failf("want one %s, got %d", code, len(matching))
	}
	text, _ := json.Marshal(matching[0])
	for _, word := range words {
		if !strings.Contains(string(text), word) {
			o.failf("%s does not mention %q", code, word)
		}
	}
	return o
}

func (o outcome) lacks(code report.Code) outcome {
	o.s.t.Helper()
	if slices.ContainsFunc(o.findings, func(f report.Finding) bool { return f.Code == code }) {
		o.failf("want no %s", code)
	}
	return o
}

func (o outcome) foundNothing() outcome {
	o.s.t.Helper()
	if slices.ContainsFunc(o.findings, func(f report.Finding) bool { return f.Severity != report.Info }) {
		o.failf("want no finding above info")
	}
	return o
}

// did wants the actions done, each with an Event on the object that it touched.
func (o outcome) did(kinds ...report.ActionType) outcome {
	o.s.t.Helper()
	for _, kind := range kinds {
		if !o.has(report.Done, kind) {
			o.failf("%s was not done", kind)
		}
	}
	events, err := o.s.c.Client.CoreV1().Events("").List(o.s.c.Context(), metav1.ListOptions{FieldSelector: "source=unmoor"})
	o.s.c.Must(err)
	for _, action := range o.actions(report.Done) {
		if slices.Contains(kinds, action.Type) && !slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return o.records(e, action) }) {
			o.failf("%s on %s left no Event", action.Type, action.Target)
		}
	}
	return o
}

func (o outcome) records(event corev1.Event, action report.Action) bool {
	on := report.Object{Kind: event.InvolvedObject.Kind, Namespace: event.InvolvedObject.Namespace, Name: event.InvolvedObject.Name}
	// Disks and machines are no Kubernetes objects, so one of the world's stands in.
	inCloud := strings.HasPrefix(action.Target, "Disk/") || strings.HasPrefix(action.Target, "Machine/")
	touched := on.String() == action.Target || inCloud && o.s.owns(on.Name)
	return touched && event.Reason == string(action.Type) && event.Message != ""
}

func (o outcome) didNot(kinds ...report.ActionType) outcome {
	o.s.t.Helper()
	for _, kind := range kinds {
		if o.has(report.Done, kind) {
			o.failf("%s was done", kind)
		}
	}
	return o
}

func (o outcome) nothingFailed() outcome {
	o.s.t.Helper()
	if failed := o.actions(report.Failed); len(failed) > 0 {
		o.failf("%s failed", failed[0].Type)
	}
	return o
}

func (o outcome) exited(code int) outcome {
	o.s.t.Helper()
	if o.run.ExitCode() != code {
		o.failf("exit code %d, want %d", o.run.ExitCode(), code)
	}
	return o
}

// wroteNothing goes by what reached the API server and the cloud, not by the report.
func (o outcome) wroteNothing() outcome {
	o.s.t.Helper()
	if len(o.writes) > 0 {
		o.failf("want no write, got %v", o.writes)
	}
	for _, op := range o.s.detaches() {
		if op.Started.After(o.run.began) {
			o.failf("want no detach, got %+v", op)
		}
	}
	return o
}

// detaches are those that unmoor has ever sent for the world's volume.
func (s *stage) detaches() []cloud.Operation {
	return slices.DeleteFunc(s.Detaches(), func(op cloud.Operation) bool { return s.Volume == nil || op.Disk != s.Volume.Disk.Num })
}

func (s *stage) wantDetaches(want int) {
	s.t.Helper()
	if got := s.detaches(); len(got) != want {
		s.t.Fatalf("the cloud got %d detaches, want %d: %+v\n%s", len(got), want, got, s.c.Describe())
	}
}
