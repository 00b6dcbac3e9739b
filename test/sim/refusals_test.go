package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/report"
)

type kinds = []report.ActionType

// refusal is a write that the API server or the cloud does not allow.
type refusal struct {
	write report.ActionType
	route route
	// before brings the route to where the write is due, and run is a sweep unless set.
	before func(*world)
	run    func(*world) *invocation
	// says is in what a person is told: a failed action, the error, or else the log.
	says string
	// harmless means that the repair goes on without the write.
	harmless bool
	// never are the writes that depend on it.
	never kinds
}

// crashAfter sweeps, and dies after the first write of that kind.
func crashAfter(kind report.ActionType) func(*world) {
	return func(w *world) { w.await(w.startSweep(crash{Kind: kind, After: true})) }
}

func machineReturns(w *world) {
	w.sweep()
	w.strike(start)
	w.run(2 * shortestBoot)
}

func placeholderIsAdopted(w *world) {
	crashAfter(report.CreatePlaceholder)(w)
	w.strike(replace)
	w.run(time.Second)
}

func claimRunsOut(w *world) {
	crashAfter(report.RemoveFinalizer)(w)
	w.run(2 * time.Minute)
}

func pauses(w *world) *invocation  { return w.await(w.setPaused(true)) }
func resumes(w *world) *invocation { return w.await(w.setPaused(false)) }

var refusals = []refusal{
	{write: report.NoteHolder, route: detachFails, says: "patch persistentvolumes", never: kinds{report.TaintNode, failPod, report.DetachDisk}},
	{write: report.TaintNode, route: detachFails, says: "patch nodes", never: kinds{failPod, report.DeleteAttachment, report.DetachDisk}},
	{write: failPod, route: nodeDeleted, says: "patch pods/status", never: kinds{report.DeletePod, report.DeleteAttachment}},
	{write: report.DeletePod, route: nodeDeleted, says: "delete pods", never: kinds{report.DeleteAttachment}},
	{write: report.CreatePlaceholder, route: nodeDeleted, says: "create nodes", harmless: true, never: kinds{report.DeletePlaceholder}},
	{write: report.DeletePlaceholder, route: nodeDeleted, says: "delete nodes", never: kinds{report.RemoveFinalizer}},
	{write: report.DeleteAttachment, route: stoppedAndDeleted, says: "delete volumeattachments", never: kinds{claimDetach, report.DetachDisk, report.RemoveFinalizer}},
	{write: claimDetach, route: detachFails, says: "create leases in kube-system", never: kinds{report.DetachDisk, report.RemoveFinalizer}},
	{write: report.DetachDisk, route: detachFails, says: "the token may only read", never: kinds{report.RemoveFinalizer, report.RetryAttach, report.ForgetHolder}},
	{write: report.ForceDetachDisk, route: detachJams, says: "the token may only read", never: kinds{report.RemoveFinalizer, report.RetryAttach, report.ForgetHolder}},
	{write: report.RemoveFinalizer, route: detachFails, says: "patch volumeattachments", never: kinds{report.RetryAttach}},
	{write: report.RetryAttach, route: stray, says: "patch volumeattachments", never: kinds{report.RemoveAnnotation}},
	{write: report.RemoveAnnotation, route: stray, before: crashAfter(report.RetryAttach), says: "patch volumeattachments"},
	{write: report.ForgetHolder, route: detachFails, says: "patch persistentvolumes"},
	{write: report.RemoveDetachClaim, route: detachFails, before: claimRunsOut, says: "delete leases in kube-system"},
	{write: report.Reattach, route: drift, says: "patch volumeattachments/status"},
	{write: report.UntaintNode, route: stopped, before: machineReturns, says: "patch nodes"},
	{write: report.RemoveLabel, route: nodeDeleted, before: placeholderIsAdopted, run: (*world).cleanUp, says: "patch nodes"},
	{write: report.DeleteRecord, route: stopped, before: func(w *world) { pauses(w) }, run: (*world).cleanUp, says: "delete configmaps in kube-system"},
	{write: setSettings, route: stopped, run: pauses, says: "create and patch the ConfigMap kube-system/unmoor"},
	{write: setSettings, route: stopped, before: func(w *world) { pauses(w) }, run: resumes, says: "patch configmaps in kube-system"},
	{write: noteFence, route: hangs, says: "create leases in kube-system", never: kinds{report.PowerOffMachine, report.TaintNode}},
	{write: report.PowerOffMachine, route: hangs, says: "the token may only read", never: kinds{report.TaintNode, report.PowerOnMachine}},
	{write: report.PowerOnMachine, route: hangs, says: "the token may only read", never: kinds{report.CloseFence}},
	{write: report.CloseFence, route: hangs, says: "patch leases in kube-system"},
	{write: leaveEvent, route: detachFails, says: "create events", harmless: true},
}

func TestEveryWriteCanBeRefused(t *testing.T) {
	for _, kind := range everyWrite(t) {
		if !slices.ContainsFunc(refusals, func(r refusal) bool { return r.write == kind }) {
			t.Errorf("no case refuses %s", kind)
		}
	}
	for _, r := range refusals {
		t.Run(string(r.write), func(t *testing.T) { r.route.follow(t, r.test) })
	}
}

func (r refusal) test(t *testing.T, w *world) {
	if r.before != nil {
		r.before(w)
	}
	if r.run == nil {
		r.run = (*world).sweep
	}
	clear(w.counts)
	w.intercept = func(wr write) error {
		switch {
		case wr.kind != r.write:
			return nil
		case wr.detach != nil || wr.power != nil:
			return fmt.Errorf("%w: %w: the token may only read", providers.ErrNotDone, providers.ErrCredentials)
		}
		return apierrors.NewForbidden(schema.GroupResource{Resource: wr.change.Resource}, wr.target, errors.New("no rule allows it"))
	}
	in := r.run(w)

	want := r.says
	if !strings.Contains(want, "token") {
		want = "allow this user to " + want
	}
	if told := in.told(r.harmless); !strings.Contains(told, want) {
		t.Errorf("want %q in:\n%s", want, told)
	}
	if in.report.Retry {
		t.Error("the report asks for a retry, which cannot help")
	}
	for _, kind := range r.never {
		if w.made(kind) > 0 {
			t.Errorf("%s was made all the same", kind)
		}
	}
	if r.harmless && (in.report.Failed() || !w.runUntil(recheckEvery, w.podRuns)) {
		t.Error("the repair did not go on")
	}
	w.intercept = nil
	w.checkRecovery()
	w.checkLeftovers()
}

// told is the invocation's error and failed actions, or with all, every action and the log.
func (in *invocation) told(all bool) string {
	text := fmt.Sprintln(in.err)
	for _, finding := range in.report.Findings {
		for _, action := range finding.Actions {
			if all || action.Result == report.Failed {
				text += fmt.Sprintln(action)
			}
		}
	}
	if all {
		text += in.logged.String()
	}
	return text
}

func (w *world) editNode(edit func(*corev1.Node)) { w.Nodes.Edit("node-0", edit) }
