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

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	kubetesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/shared/report"
)

const secret = "s3cret-path"

type hook struct {
	t      *testing.T
	config Config
	kube   *fake.Clientset
	log    bytes.Buffer

	mu       sync.Mutex
	statuses []int
	messages []message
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
	n.Tell(h.t.Context(), report.Report{Findings: findings}, wholeCluster)
	got := 0
	for _, m := range h.messages[before:] {
		got += len(m.Findings)
	}
	if got != sent {
		h.t.Fatalf("%d findings were sent, want %d\n%s", got, sent, &h.log)
	}
}

func finding(code report.Code, node string, results ...report.Result) report.Finding {
	f := report.Finding{Code: code, Severity: report.Critical, Summary: "Node " + node + " is in trouble.", Objects: []report.Object{{Kind: "Node", Name: node}}}
	for _, result := range results {
		f.Actions = append(f.Actions, report.Action{Type: report.TaintNode, Result: result})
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
	for _, verb := range []string{"get", "create", "patch"} {
		h := newHook(t)
		h.kube.PrependReactor(verb, "leases", func(kubetesting.Action) (bool, runtime.Object, error) { return true, nil, errors.New("forbidden") })
		n := h.process()
		h.expect(n, true, 1, silent)
		if verb != "get" {
			h.expect(n, true, 0, silent)
		}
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
	text := newMessage(Config{Prefix: "[prod]"}, findings).Text
	if !strings.HasPrefix(text, "[prod] unmoor:\nRepaired ") || !strings.HasSuffix(text, "and 90 more findings") ||
		strings.ContainsAny(text, "<@") || strings.Count(text, "\n") != mostLines+1 {
		t.Errorf("text is %q", text)
	}
}
