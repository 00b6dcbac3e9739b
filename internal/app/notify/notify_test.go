package notify

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	kubetesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/shared/report"
)

const secret = "s3cret-path"

type hook struct {
	t      *testing.T
	config Config
	kube   *fake.Clientset
	log    bytes.Buffer

	mu            sync.Mutex
	statuses      []int
	messages      []message
	authorization string
}

func newHook(t *testing.T) *hook {
	h := &hook{t: t, kube: fake.NewSimpleClientset()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if len(h.statuses) > 0 {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(h.statuses[0])
			h.statuses = h.statuses[1:]
			return
		}
		h.authorization = r.Header.Get("Authorization")
		var m message
		if err := json.NewDecoder(r.Body).Decode(&m); err != nil {
			t.Error(err)
		}
		h.messages = append(h.messages, m)
	}))
	t.Cleanup(server.Close)
	h.config = Config{URL: server.URL + "/" + secret + "\n", Kube: h.kube, Log: slog.New(slog.NewTextHandler(&h.log, nil))}
	return h
}

// process is a new notifier, as each invocation of a function has.
func (h *hook) process() *Notifier {
	n, err := New(h.config)
	if err != nil {
		h.t.Fatal(err)
	}
	return n
}

func (h *hook) expect(n *Notifier, wholeCluster bool, sent int, findings ...report.Finding) {
	h.t.Helper()
	before := len(h.messages)
	if err := n.Tell(h.t.Context(), news.Of(report.Report{Findings: findings}, wholeCluster)); err != nil {
		fmt.Fprintln(&h.log, err)
	}
	got := 0
	for _, m := range h.messages[before:] {
		got += len(m.Findings)
	}
	if got != sent {
		h.t.Fatalf("%d findings were sent, want %d\n%s", got, sent, &h.log)
	}
}

// outcomes gives a finding the outcome that its last action stands for.
var outcomes = map[report.Result]report.Outcome{
	report.Planned: report.RepairPlanned, report.Done: report.Repaired, report.Skipped: report.RepairStalled, report.Failed: report.RepairFailed,
}

func finding(code report.Code, node string, results ...report.Result) report.Finding {
	f := report.Finding{Code: code, Severity: report.Critical, Summary: "Node " + node + " is in trouble.", Objects: []report.Object{{Kind: "Node", Name: node}}}
	for _, result := range results {
		f.Actions = append(f.Actions, report.Action{Type: report.TaintNode, Result: result})
		f.Outcome = outcomes[result]
	}
	return f
}

var silent = finding(report.MachineStillRunning, "a")

func TestAnOpenFindingIsSentOnceUntilItGoesAway(t *testing.T) {
	h := newHook(t)
	h.expect(h.process(), false, 1, silent)
	h.expect(h.process(), true, 0, silent)
	h.expect(h.process(), false, 1, finding(report.MachineStillRunning, "b"))
	h.expect(h.process(), true, 1, finding(report.CloudUnavailable, "cloud"))
	h.expect(h.process(), true, 0, silent)
	h.expect(h.process(), true, 0)
	h.expect(h.process(), true, 1, silent)
}

func TestEachRepairIsSentAndAFailingOneOnce(t *testing.T) {
	h := newHook(t)
	info := finding(report.Leftover, "a", report.Done)
	info.Severity = report.Info
	for _, failuresSent := range []int{1, 0} {
		h.expect(h.process(), false, 1, finding(report.DeadMachineHoldsVolume, "a", report.Done), info)
		h.expect(h.process(), false, failuresSent, finding(report.DeadMachineHoldsVolume, "b", report.Done, report.Failed))
	}
}

func TestADryRunWritesNothingAndStillSendsOnce(t *testing.T) {
	h := newHook(t)
	h.config.DryRun = true
	n, planned := h.process(), finding(report.DeadMachineHoldsVolume, "a", report.Planned)
	h.expect(n, true, 1, planned)
	h.expect(n, true, 0, planned)
	for _, action := range h.kube.Actions() {
		if action.GetVerb() != "get" {
			t.Errorf("a dry run made %v", action)
		}
	}
	if text := h.messages[0].Text; !strings.Contains(text, "(dry run)") || !strings.Contains(text, "Would repair") {
		t.Errorf("text is %q", text)
	}
}

func TestARefusedMemoryStillSendsOncePerProcess(t *testing.T) {
	for _, verb := range []string{"get", "create"} {
		h := newHook(t)
		h.kube.PrependReactor(verb, "leases", func(kubetesting.Action) (bool, runtime.Object, error) { return true, nil, errors.New("forbidden") })
		n := h.process()
		h.expect(n, true, 1, silent)
		h.expect(n, true, 0, silent)
		if !strings.Contains(h.log.String(), "forbidden") {
			t.Errorf("a refused %s is not logged: %s", verb, &h.log)
		}
	}
}

func TestAFailingWebhookGetsTheFindingLater(t *testing.T) {
	h := newHook(t)
	h.statuses = []int{http.StatusFound, http.StatusForbidden, http.StatusServiceUnavailable}
	h.expect(h.process(), true, 0, silent)
	h.expect(h.process(), true, 0, silent)
	h.expect(h.process(), true, 1, silent)
	if !strings.Contains(h.log.String(), "status 403") {
		t.Errorf("log is %s", &h.log)
	}
}

func TestTheURLIsNeverShown(t *testing.T) {
	h := newHook(t)
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	h.config.URL = hangsUp.URL + "/" + secret
	h.expect(h.process(), true, 0, silent)
	if log := h.log.String(); !strings.Contains(log, "cannot be reached") || strings.Contains(log, secret) {
		t.Errorf("log is %s", log)
	}
	for _, bad := range []string{"hooks.example/" + secret, "ftp://hooks.example/" + secret, "https://a b/" + secret} {
		if _, err := New(Config{URL: bad}); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%q gives %v", bad, err)
		}
	}
}

func TestTextIsShortAndMentionsNobody(t *testing.T) {
	var findings []report.Finding
	for i := range 100 {
		findings = append(findings, finding(report.DeadMachineHoldsVolume, fmt.Sprintf("<!channel> @all\n%d", i), report.Done))
	}
	text := newMessage(Config{Prefix: "[prod]"}, findings, nil).Text
	if !strings.HasPrefix(text, "[prod] unmoor:\nRepaired ") || !strings.HasSuffix(text, "and 90 more findings") ||
		strings.ContainsAny(text, "<@") || strings.Count(text, "\n") != mostFindings+1 {
		t.Errorf("text is %q", text)
	}
}

// said returns the messages' text since it was last called.
func (h *hook) said() (text string) {
	for _, m := range h.messages {
		text += m.Text
	}
	h.messages = nil
	return text
}

func repair(node string, outcome report.Outcome, ready ...bool) report.Finding {
	f := finding(report.DeadMachineHoldsVolume, node, report.Done)
	f.Outcome = outcome
	for n, back := range ready {
		pod := report.Object{Kind: "Pod", Namespace: "db", Name: fmt.Sprint("pg-", n)}
		f.Pods = append(f.Pods, report.PodOutcome{Pod: pod, Ready: back, Node: "n3", DownSeconds: 14.2, Reason: "no node in hel1"})
	}
	return f
}

func TestAMessageSaysWhichPodsAreBack(t *testing.T) {
	h := newHook(t)
	h.expect(h.process(), false, 1, repair("n1", report.PodsDown, true, false, false))
	want := `unmoor:
CRITICAL DeadMachineHoldsVolume: Node n1: 2 of 3 pods are NOT back.
  db/pg-1 is NOT back: no node in hel1.
  db/pg-2 is NOT back: no node in hel1.
  db/pg-0 runs on n3 after 14 s.
  Cause: Node n1 is in trouble.
  Run: unmoor diagnose -n db`
	if got := h.said(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	h.expect(h.process(), false, 0, repair("n1", report.PodsDown, true, true, false))
	h.expect(h.process(), false, 1, repair("n1", report.PodsDown, false, false, false))
	h.said()
	h.expect(h.process(), false, 1, repair("n1", report.Repaired, true, true, true))
	h.expect(h.process(), true, 0)
	if got := h.said(); !strings.Contains(got, "Repaired DeadMachineHoldsVolume: Node n1: all 3 pods are back.") || strings.Contains(got, "Over") {
		t.Errorf("the end is told as %q", got)
	}
}

func TestAHungMachineIsToldAgainWhenItsAdviceChanges(t *testing.T) {
	h, hung := newHook(t), silent
	for _, step := range []struct {
		remedy string
		sent   int
	}{{"Power it off in 30 s.", 1}, {"Power it off in 9 s.", 0}, {"Kubernetes pulls its disks.", 1}, {"Power it off in 9 s.", 0}} {
		hung.Remedy = step.remedy
		h.expect(h.process(), false, step.sent, hung)
	}
}

func TestTheEndOfAFindingIsToldOnceAndOnlyIfItIsOne(t *testing.T) {
	brake := finding(report.BrakeEngaged, "b")
	brake.Objects = append(brake.Objects, silent.Objects...)
	for name, test := range map[string]struct {
		later news.News
		over  int
	}{
		"a sweep misses it":      {news.News{Whole: true}, 1},
		"a pass misses it":       {news.News{Gone: []string{silent.Key()}}, 1},
		"a pass looks elsewhere": {news.News{Gone: []string{"other"}}, 0},
		"a cloud hides it":       {news.Of(report.Report{Findings: []report.Finding{finding(report.CloudUnavailable, "c")}}, true), 0},
		"its repair begins":      {news.News{Whole: true, Findings: []report.Finding{repair("a", report.RepairUnderWay)}}, 0},
		"the brake holds it":     {news.News{Whole: true, Findings: []report.Finding{brake}}, 0},
	} {
		h := newHook(t)
		h.expect(h.process(), false, 1, silent)
		for range 2 {
			if err := h.process().Tell(t.Context(), test.later); err != nil {
				t.Fatal(err)
			}
		}
		if got := h.said(); strings.Count(got, "Over: MachineStillRunning") != test.over {
			t.Errorf("when %s: %q", name, got)
		}
	}
}

func TestABareMarkIsHonouredAndThenForgotten(t *testing.T) {
	h := newHook(t)
	stored := metav1.ObjectMeta{Namespace: "kube-system", Name: leaseName, Annotations: map[string]string{stage(silent): "true"}}
	h.config.Kube = fake.NewSimpleClientset(&coordinationv1.Lease{ObjectMeta: stored})
	h.expect(h.process(), true, 0, silent)
	h.expect(h.process(), true, 0)
	h.expect(h.process(), true, 1, silent)
}

func TestALostFleetFitsTheLease(t *testing.T) {
	h := newHook(t)
	var fleet []report.Finding
	for n := range 5000 {
		fleet = append(fleet, finding(report.MachineStillRunning, fmt.Sprint("node-", n)))
	}
	h.expect(h.process(), true, len(fleet), fleet...)
	h.expect(h.process(), true, 0, fleet...)
	stored, err := newMemory(h.config).lease.Read(t.Context())
	size := 0
	for name, value := range stored {
		size += len(name) + len(value)
	}
	if err != nil || size > 256<<10 {
		t.Errorf("%d bytes, %v", size, err)
	}
}

func TestTheAuthorizationIsSentAndNeverShown(t *testing.T) {
	h := newHook(t)
	h.config.Authorization = "Bearer " + secret + "\n"
	if err := h.process().Test(t.Context()); err != nil || h.authorization != "Bearer "+secret || !h.messages[0].Test || len(h.kube.Actions()) > 0 {
		t.Errorf("%v, header %q, requests %v", err, h.authorization, h.kube.Actions())
	}
	for _, bad := range []string{"Bearer\n" + secret, "Authorization: Bearer " + secret} {
		h.config.Authorization = bad
		if _, err := New(h.config); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%q gives %v", bad, err)
		}
	}
}
