package oncall_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	kubetesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/internal/app/history"
	"github.com/unmoor/unmoor/internal/app/metrics"
	"github.com/unmoor/unmoor/internal/app/oncall"
	"github.com/unmoor/unmoor/internal/app/status"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
)

var (
	node  = report.Object{Kind: "Node", Name: "n1"}
	pod   = report.Object{Kind: "Pod", Namespace: "db", Name: "pg-0"}
	claim = report.Object{Kind: "PersistentVolumeClaim", Namespace: "db", Name: "data"}
)

type world struct {
	*testing.T
	oncall.Config
	kube      *fake.Clientset
	log       bytes.Buffer
	heartbeat time.Time
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, heartbeat: time.Now().Add(-time.Minute), kube: fake.NewSimpleClientset(
		&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1", UID: "node"}},
		&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "pg-0", UID: "pod"}},
		&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "data", UID: "claim"}})}
	w.Config = oncall.Config{Kube: w.kube, Trigger: status.Trigger{Kind: status.Subscribe}, Metrics: metrics.New(), Log: slog.New(slog.NewTextHandler(&w.log, nil))}
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) hung() report.Report {
	return report.Report{Findings: []report.Finding{{
		Code: report.MachineStillRunning, Severity: report.Critical, Summary: "It hangs.", Objects: []report.Object{node, pod, claim}, Since: w.heartbeat,
	}}}
}

func (w *world) repair(outcome report.Outcome) report.Report {
	result := w.hung()
	f := &result.Findings[0]
	f.Code, f.Outcome, f.Actions = report.DeadMachineHoldsVolume, outcome, []report.Action{{Type: report.TaintNode, Result: report.Done}}
	f.Pods = []report.PodOutcome{{Pod: pod, Ready: outcome == report.Repaired, DownSeconds: 60, Reason: "no room"}}
	return result
}

// serve runs a recorder until the test ends, and returns a Note that waits for the delivery.
func (w *world) serve() func(shared.Update) {
	recorder := oncall.New(w.Config)
	go recorder.Run(w.Context())
	return func(update shared.Update) {
		recorder.Note(update)
		time.Sleep(time.Second)
		synctest.Wait()
	}
}

// gauges takes whole lines that must be there, and "!prefix" for those that must not.
func (w *world) gauges(lines ...string) {
	w.Helper()
	page := httptest.NewRecorder()
	w.Metrics.Handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, line := range lines {
		if line, absent := strings.CutPrefix(line, "!"); strings.Contains(page.Body.String(), "\n"+line) == absent {
			w.Errorf("%s: present is %v", line, absent)
		}
	}
}

func (w *world) events() (all []string) {
	list, err := w.kube.CoreV1().Events("").List(w.Context(), metav1.ListOptions{})
	w.must(err)
	for _, event := range list.Items {
		all = append(all, string(event.InvolvedObject.UID)+" "+event.Reason)
	}
	slices.Sort(all)
	return all
}

func (w *world) incident() *history.Incident {
	w.Helper()
	incidents, err := history.Read(w.Context(), w.kube)
	if err != nil || len(incidents) != 1 {
		w.Fatalf("%d incidents, %v\n%s", len(incidents), err, &w.log)
	}
	return incidents[0]
}

func (w *world) writes() []kubetesting.Action {
	return slices.DeleteFunc(w.kube.Actions(), func(a kubetesting.Action) bool { return a.GetVerb() == "get" || a.GetVerb() == "list" })
}

const needsPerson = `unmoor_findings_needing_person{code="MachineStillRunning",severity="critical"} 1`

func TestGaugesFollowEachPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		note := w.serve()
		note(shared.Update{Report: w.hung(), Nodes: []string{"n1"}})
		note(shared.Update{Nodes: []string{"n2"}})
		w.gauges(needsPerson, "unmoor_pods_down 1")
		note(shared.Update{Nodes: []string{"n1"}})
		if w.gauges("!unmoor_findings", "unmoor_pods_down 0"); w.incident().Open() {
			t.Error("the incident outlasts its finding")
		}

		note(shared.Update{Report: w.hung(), Sweep: true})
		note(shared.Update{Report: w.repair(report.RepairUnderWay)})
		w.gauges("!unmoor_findings_needing_person", "unmoor_pods_down 1")
		note(shared.Update{Report: w.repair(report.Repaired)})
		w.gauges("!unmoor_findings", "unmoor_pods_down 0")

		w.must(shared.New(shared.Config{Kube: w.kube}).Pause(t.Context(), ""))
		time.Sleep(time.Minute)
		w.gauges("unmoor_paused 1")
	})
}

func TestASubscriberLeavesOldFindingsToTheOneThatSweptLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.serve()(shared.Update{Report: w.hung(), Sweep: true})
		time.Sleep(time.Minute)
		w.gauges(needsPerson)
		w.must(status.Record(t.Context(), w.kube, status.Sweep{Trigger: status.Trigger{Kind: status.Subscribe, Host: "another"}, At: time.Now()}))
		time.Sleep(time.Minute)
		w.gauges("!unmoor_findings")
	})
}

func TestARefusalLeavesItsEventsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		note := w.serve()
		note(shared.Update{Report: w.hung()})
		w.kube.ClearActions()
		for range 20 {
			note(shared.Update{Report: w.hung()})
		}
		if writes := w.writes(); len(writes) > 0 {
			t.Errorf("later passes wrote %v", writes)
		}
		oncall.New(w.Config).Record(t.Context(), w.hung(), false)
		note(shared.Update{Report: w.repair(report.Repaired)})
		want := []string{"claim MachineStillRunning", "claim Repaired", "node MachineStillRunning", "node Repaired", "pod MachineStillRunning", "pod Repaired"}
		if got := w.events(); !slices.Equal(got, want) || w.log.Len() > 0 {
			t.Errorf("Events: %q\n%s", got, &w.log)
		}
	})
}

func TestASweepThatFindsNothingIsNoAllClearWhileAPodIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		oncall.New(w.Config).Record(t.Context(), w.repair(report.PodsDown), false)
		sweepWith := func(readySince time.Time) *history.Incident {
			ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(readySince)}
			_, err := w.kube.CoreV1().Pods("db").Update(t.Context(), &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "pg-0"}, Status: corev1.PodStatus{Conditions: []corev1.PodCondition{ready}},
			}, metav1.UpdateOptions{})
			w.must(err)
			time.Sleep(5 * time.Minute)
			oncall.New(w.Config).Record(t.Context(), report.Report{}, true)
			return w.incident()
		}
		if incident := sweepWith(w.heartbeat.Add(-time.Hour)); !incident.Open() {
			t.Fatalf("a status from before the death ends it: %s", incident.Result())
		}
		if incident := sweepWith(w.heartbeat.Add(8 * time.Minute)); incident.Result() != "its pod is back after 8m0s" {
			t.Errorf("it ends as %q", incident.Result())
		}
	})
}

func TestRefusedWritesAreLoggedAndTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		back := time.Now().Add(45 * time.Second)
		w.kube.PrependReactor("create", "*", func(kubetesting.Action) (bool, runtime.Object, error) {
			return time.Now().Before(back), nil, errors.New("refused")
		})
		w.serve()(shared.Update{Report: w.repair(report.Repaired), Sweep: true})
		time.Sleep(time.Minute)
		synctest.Wait()
		for _, words := range []string{"left no Event", "history was not written", "sweep was not noted"} {
			if !strings.Contains(w.log.String(), words) {
				t.Errorf("the log lacks %q:\n%s", words, &w.log)
			}
		}
		if w.incident().Open() || len(w.events()) != 3 {
			t.Errorf("Events: %q", w.events())
		}
	})
}

func TestNoteDoesNotWaitForASlowClusterAndLosesNoRepair(t *testing.T) {
	w := newWorld(t)
	asked, answer := make(chan struct{}, 100), make(chan struct{})
	w.kube.PrependReactor("get", "leases", func(kubetesting.Action) (bool, runtime.Object, error) {
		asked <- struct{}{}
		<-answer
		return false, nil, nil
	})
	recorder := oncall.New(w.Config)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		recorder.Note(shared.Update{Report: w.hung()})
		<-asked
		recorder.Note(shared.Update{Report: w.repair(report.Repaired)})
		recorder.Note(shared.Update{Sweep: true})
		stop()
		close(answer)
	}()
	recorder.Run(ctx)
	if result := w.incident().Result(); result != "its pod is back after 60 s" {
		t.Errorf("it ends as %q", result)
	}
}

func TestADryRunWritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.DryRun = true
		oncall.New(w.Config).Record(t.Context(), w.hung(), true)
		w.serve()(shared.Update{Report: w.hung(), Sweep: true})
		time.Sleep(time.Minute)
		if w.gauges(needsPerson, "unmoor_dry_run 1"); len(w.writes()) > 0 {
			t.Errorf("it wrote %v", w.writes())
		}
	})
}
