package helm_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/app/metrics"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/process"
	"github.com/unmoor/unmoor/test/lab/tools"
)

// prometheus is a real one, which scrapes and evaluates five times a second.
type prometheus struct {
	t       *testing.T
	address string
}

// startPrometheus labels the replicas as the operator would. The rules lose their waits.
func startPrometheus(t *testing.T, rules prometheusRule, replicas ...*metrics.Metrics) prometheus {
	var targets []string
	for _, replica := range replicas {
		server := httptest.NewServer(replica.Handler())
		t.Cleanup(server.Close)
		targets = append(targets, server.Listener.Addr().String())
	}
	for _, rule := range rules.Spec.Groups[0].Rules {
		delete(rule, "for")
	}
	group, err := process.NewGroup()
	must(t, err)
	t.Cleanup(group.Close)
	type fields = map[string]any
	for name, content := range (fields{
		"rules.yml": rules.Spec,
		"prometheus.yml": fields{
			"global": fields{"scrape_interval": "200ms", "evaluation_interval": "200ms"}, "rule_files": []string{"rules.yml"},
			"scrape_configs": []fields{{"job_name": "unmoor", "static_configs": []fields{{"targets": targets, "labels": fields{"namespace": "ops"}}}}},
		},
	}) {
		data, err := json.Marshal(content)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(group.Dir, name), data, 0o600))
	}
	program, err := tools.Path("prometheus")
	must(t, err)
	ports, err := process.FreePorts(1)
	must(t, err)
	p := prometheus{t, fmt.Sprint("127.0.0.1:", ports[0])}
	cmd := exec.Command(program, "--web.listen-address="+p.address, "--log.level=error")
	cmd.Dir, cmd.Stderr = group.Dir, t.Output()
	running, err := group.Start(cmd)
	must(t, err)
	t.Cleanup(running.Kill)
	return p
}

// await polls a query until its series, each as its labels and value, are as wanted.
func (p prometheus) await(query string, wanted func(series []string) bool) {
	p.t.Helper()
	var series []string
	var err error
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if series, err = p.query(query); err == nil && wanted(series) {
			return
		}
	}
	p.t.Fatalf("%s gives %q, %v", query, series, err)
}

func (p prometheus) expect(query string, want ...string) {
	p.t.Helper()
	p.await(query, func(series []string) bool { return slices.Equal(series, want) })
}

func (p prometheus) query(query string) (series []string, err error) {
	response, err := http.PostForm("http://"+p.address+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct {
			Result []struct {
				Metric map[string]string
				Value  [2]any
			}
		}
	}
	if err = json.NewDecoder(response.Body).Decode(&answer); answer.Error != "" {
		return nil, errors.New(answer.Error)
	}
	for _, each := range answer.Data.Result {
		var words []string
		for _, label := range slices.Sorted(maps.Keys(each.Metric)) {
			words = append(words, each.Metric[label])
		}
		series = append(series, strings.Join(append(words, fmt.Sprint(each.Value[1])), " "))
	}
	slices.Sort(series)
	return series, err
}

func TestAlertsAndDashboardOnARealPrometheus(t *testing.T) {
	t.Parallel()
	m := render(t, hetzner, monitored, "monitoring.dashboard=true,monitoring.alertLabels.team=storage")
	leader, standby := metrics.New(), metrics.New()
	p := startPrometheus(t, ofKind[prometheusRule](t, m, "PrometheusRule")[0], leader, standby)
	const firing = `count by (alertname, code, severity) (ALERTS{component="unmoor", team="storage", namespace="ops"})`

	p.expect("sum(up)", "2")
	p.expect(firing, "UnmoorNoRecentSweep critical 1")
	leader.Leading()
	leader.Sweep(report.Report{})
	p.expect("ALERTS")

	node, pod := report.Object{Kind: "Node", Name: "n1"}, report.Object{Kind: "Pod", Name: "pg-0"}
	findings := []report.Finding{
		{Code: report.MachineStillRunning, Severity: report.Critical, Objects: []report.Object{node, pod}},
		{Code: report.UnreadableID, Severity: report.Warning},
		{Code: report.DetachStuck, Severity: report.Critical, Outcome: report.RepairUnderWay},
	}
	repaired := report.Finding{Code: report.DeadMachineHoldsVolume, Outcome: report.Repaired, Pods: []report.PodOutcome{{Ready: true, DownSeconds: 16}}}
	leader.Standing(findings)
	leader.Report(report.Report{Findings: append(findings, repaired)}, []report.Action{{Type: report.TaintNode, Result: report.Done}})
	leader.Paused(true)
	leader.FailedMessage()
	leader.DeadLetter()
	leader.CloudCall("hetzner")
	p.expect(firing, "UnmoorDeadLetters warning 1", "UnmoorFindingNeedsPerson MachineStillRunning critical 1",
		"UnmoorFindingNeedsPerson UnreadableID warning 1", "UnmoorNotificationsFailing warning 1", "UnmoorPaused warning 1")

	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	configMap := ofKind[corev1.ConfigMap](t, m, "ConfigMap")[0]
	must(t, json.Unmarshal([]byte(configMap.Data["unmoor.json"]), &dashboard))
	if configMap.Labels["grafana_dashboard"] != "1" {
		t.Errorf("Grafana's sidecar would not find %v", configMap.Labels)
	}
	shows := map[string]string{"Pods down": "1", "Findings that need a person": "2", "Leaders": "1", "Paused": "1", "Dry run": "0", "Recovery time": "16"}
	variables := strings.NewReplacer("$namespace", ".*", "$__rate_interval", "5m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			value, known := shows[panel.Title]
			p.await(variables.Replace(target.Expr), func(series []string) bool { return len(series) > 0 && (!known || series[0] == value) })
		}
		delete(shows, panel.Title)
	}
	if len(shows) > 0 {
		t.Errorf("the dashboard lacks %v", shows)
	}

	leader.Standing(nil)
	p.expect(`ALERTS{alertname="UnmoorFindingNeedsPerson"}`)
}

func TestTheSweepAlertFollowsTheInterval(t *testing.T) {
	if rules := fmt.Sprint(ofKind[prometheusRule](t, render(t, hetzner, monitored, "sweepInterval=2h"), "PrometheusRule")); !strings.Contains(rules, "> 21600 ") {
		t.Errorf("want an alert after three sweeps of 2h: %s", rules)
	}
}
