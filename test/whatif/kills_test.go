// Package whatif checks the predictions of `unmoor what-if` by killing the machines.
package whatif

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/tools"
)

const (
	silence = 40 * time.Second
	// stragglers is how long a pod that should stay down is watched after the others are back.
	stragglers = 4 * time.Second
)

func TestPredictionsComeTrue(t *testing.T) {
	if _, err := tools.Build("cmd/unmoor"); err != nil {
		t.Fatal(err)
	}
	began := time.Now()
	w := newWorld(t)
	t.Logf("the cluster was up after %s", time.Since(began))

	live := w.predict(2)
	w.expect(live, w.trials)
	if printed := w.Run("what-if", "node/pods-a").Stdout(); !strings.Contains(printed, "DOWN  default/bare-0") || strings.Contains(printed, "default/healthy-0") {
		t.Errorf("the table should name the pods that stay down, and no others:\n%s", printed)
	}
	w.expect(w.predict(0, "node/"+w.zone[0].Name), []trial{{w.zonal, report.ProspectBack, ""}})
	w.filesAgreeWith(live)
	if writes := w.Writes(); len(writes) > 0 {
		t.Errorf("what-if wrote: %v", writes)
	}

	t.Logf("predicted after %s", time.Since(began))
	sweep := w.kill(w.victims)
	w.comeTrue(w.trials)
	t.Logf("the predictions came true after %s", time.Since(began))
	sweep.Kill()

	// With those still down, the zone is more than the brake allows.
	braked := []trial{{w.zonal, report.ProspectDown, report.BlockedByBrake}}
	w.expect(w.predict(2, "zone/doomed"), braked)
	sweep = w.kill(w.zone)
	if found := w.Run("diagnose", "-o", "json").Report().Findings; !slices.ContainsFunc(found, func(f report.Finding) bool { return f.Code == report.BrakeEngaged }) {
		t.Errorf("the brake is not engaged: %v", found)
	}
	w.comeTrue(braked)
	sweep.Kill()

	w.Run("resume", "--lift-brake=1h")
	lifted := []trial{{w.zonal, report.ProspectBack, ""}}
	w.expect(w.predict(0, "zone/doomed"), lifted)
	w.Launch(w.Command("sweep"))
	w.zonal.WaitMovedFrom(w.zone[0])
	t.Logf("the brake held and was lifted after %s", time.Since(began))
}

func (w *world) predict(exitCode int, args ...string) (result report.WhatIf) {
	w.t.Helper()
	run := w.Run(append([]string{"what-if", "-o", "json"}, args...)...)
	if err := json.Unmarshal([]byte(run.Stdout()), &result); err != nil || run.ExitCode() != exitCode {
		w.t.Fatalf("what-if %v: exit code %d, want %d (%v)\n%s\n%s", args, run.ExitCode(), exitCode, err, run.Stdout(), run.Stderr())
	}
	return result
}

func predictionFor(result report.WhatIf, workload *lab.Workload) report.Prediction {
	for _, loss := range result.Losses {
		for _, pod := range loss.Pods {
			if pod.Pod.Name == workload.Pods()[0].Name {
				return pod
			}
		}
	}
	return report.Prediction{}
}

func (w *world) expect(result report.WhatIf, trials []trial) {
	w.t.Helper()
	for _, each := range trials {
		got := predictionFor(result, each.Workload)
		var reasons []string
		for _, blocker := range got.Blockers {
			reasons = append(reasons, string(blocker.Reason))
		}
		if got.Prospect != each.prospect || strings.Join(reasons, " ") != string(each.reason) {
			w.t.Errorf("%s: predicted %+v, want %s %s", each.Name, got, each.prospect, each.reason)
		}
	}
}

// filesAgreeWith tries a saved snapshot, and the API server's own lists, which lack only the cloud's view.
func (w *world) filesAgreeWith(live report.WhatIf) {
	w.t.Helper()
	snapshot := filepath.Join(w.t.TempDir(), "snapshot.json")
	w.Must(os.WriteFile(snapshot, []byte(w.Run("snapshot").Stdout()), 0o600))
	if diff := cmp.Diff(live, w.predict(2, "-f", snapshot)); diff != "" {
		w.t.Errorf("-live +snapshot:\n%s", diff)
	}
	dump := w.t.TempDir()
	for _, path := range []string{
		"/api/v1/nodes", "/api/v1/pods", "/api/v1/persistentvolumeclaims", "/api/v1/persistentvolumes",
		"/apis/storage.k8s.io/v1/csinodes", "/apis/storage.k8s.io/v1/volumeattachments",
	} {
		list, err := w.Client.CoreV1().RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(w.Context())
		w.Must(err)
		w.Must(os.WriteFile(filepath.Join(dump, filepath.Base(path)+".json"), list, 0o600))
	}
	fromFiles := w.predict(2, "-f", dump)
	w.expect(fromFiles, slices.DeleteFunc(slices.Clone(w.trials), func(each trial) bool { return each.reason == report.BlockedByCloud }))
	if !strings.Contains(fmt.Sprint(fromFiles.NotChecked), "credentials") {
		w.t.Errorf("files cannot show whether the credentials work, and that goes unsaid: %q", fromFiles.NotChecked)
	}
}

func (w *world) kill(nodes []*lab.Node) (sweep *lab.Child) {
	for _, node := range nodes {
		node.Stop()
	}
	for _, node := range nodes {
		node.Backdate(silence)
	}
	return w.Launch(w.Command("sweep"))
}

var schedulersReasons = []report.BlockerReason{
	report.BlockedByPlacement, report.BlockedByCapacity, report.BlockedBySlots, report.BlockedByAntiAffinity, report.BlockedBySpread,
}

// comeTrue waits for the pods that should be back, and for the real scheduler to refuse those that it should.
func (w *world) comeTrue(trials []trial) {
	w.t.Helper()
	var alone []trial
	for _, each := range trials {
		if !slices.Contains(w.rivals, each.Workload) {
			alone = append(alone, each)
		}
	}
	for _, each := range alone {
		switch {
		case each.prospect != report.ProspectDown:
			w.WaitFor(each.Name+" to come back", func() bool { return each.RunningOn() != "" })
		case slices.Contains(schedulersReasons, each.reason) && each.Name != "named": // that one never meets the scheduler
			w.WaitFor("the scheduler to refuse "+each.Name, func() bool { return refused(each.Workload) })
		}
	}
	// what-if says that either of the rivals may be the one.
	a, b := w.rivals[0], w.rivals[1]
	w.WaitFor("one rival to take the last slot", func() bool { return a.RunningOn() != "" && refused(b) || b.RunningOn() != "" && refused(a) })
	time.Sleep(stragglers)
	for _, each := range alone {
		if node := each.RunningOn(); each.prospect == report.ProspectDown && node != "" {
			w.t.Errorf("%s was to stay down (%s), and runs on %s", each.Name, each.reason, node)
		}
	}
}

func refused(workload *lab.Workload) bool {
	return slices.ContainsFunc(workload.Pods(), func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
	})
}
