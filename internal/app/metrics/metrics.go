// Package metrics holds the Prometheus metrics of unmoor's long-running verbs.
package metrics

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/shared/report"
)

// Metrics is one process's set.
type Metrics struct {
	registry *prometheus.Registry

	findings, needingPerson                *prometheus.GaugeVec
	actions, refusals, cloudCalls, signals *prometheus.CounterVec
	recovery                               prometheus.Histogram
	lastGoodSweep, leader                  prometheus.Gauge
	podsDown, paused, dryRun               prometheus.Gauge
	errors, deadLetters, failedMessages    prometheus.Counter

	// mu keeps a scrape from seeing the findings half replaced, which would restart an alert's wait.
	mu sync.RWMutex
}

var refusalCodes = []report.Code{
	report.MachineStillRunning, report.NodeIDMismatch, report.HeldByForeignMachine,
	report.CloudUnavailable, report.UnreadableID, report.BrakeEngaged, report.PlaceholderAdopted,
}

// New returns the metrics, in a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(registry)
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return auto.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &Metrics{
		registry:       registry,
		findings:       gauge("unmoor_findings", "Findings that stand, as far as this replica knows.", "code", "severity"),
		needingPerson:  gauge("unmoor_findings_needing_person", "Those findings that no repair is dealing with.", "code", "severity"),
		podsDown:       gauge("unmoor_pods_down", "Pods that those findings keep from being Ready.").With(nil),
		paused:         gauge("unmoor_paused", "1 while repairs are paused.").With(nil),
		dryRun:         gauge("unmoor_dry_run", "1 if this replica only reports what it would repair.").With(nil),
		failedMessages: counter("unmoor_notifications_failed_total", "Messages that the webhook did not take, each after three tries.").With(nil),
		lastGoodSweep:  gauge("unmoor_last_good_sweep_timestamp_seconds", "When a sweep last read Kubernetes and every cloud.").With(nil),
		leader:         gauge("unmoor_leader", "1 while this replica watches the cluster, 0 on a standby or a subscriber.").With(nil),
		actions:        counter("unmoor_actions_total", "Writes of repairs, by how they ended.", "type", "result"),
		refusals:       counter("unmoor_refusals_total", "Times that a look found a reason not to repair.", "code"),
		cloudCalls:     counter("unmoor_cloud_calls_total", "Requests sent to a cloud's API.", "cloud"),
		signals:        counter("unmoor_signals_total", "Signals that this replica's relay and schedule raised.", "kind"),
		errors:         counter("unmoor_errors_total", "Looks that could not read Kubernetes.").With(nil),
		deadLetters:    counter("unmoor_dead_letters_total", "Messages parked as dead letters.").With(nil),
		recovery: auto.NewHistogram(prometheus.HistogramOpts{
			Name:    "unmoor_recovery_seconds",
			Help:    "Time from the start of a volume's trouble until its pods are Ready.",
			Buckets: []float64{1, 3, 5, 10, 15, 20, 30, 45, 60, 120, 300, 600, 1800},
		}),
	}
	// increase() misses the first step of a series that did not start at zero.
	for _, code := range refusalCodes {
		m.refusals.WithLabelValues(string(code))
	}
	return m
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		m.mu.RLock()
		defer m.mu.RUnlock()
		return m.registry.Gather()
	}), promhttp.HandlerOpts{})
}

// CloudCall counts one request to a cloud.
func (m *Metrics) CloudCall(cloud string) { m.cloudCalls.WithLabelValues(cloud).Inc() }

// Signal counts one raised signal.
func (m *Metrics) Signal(kind events.Kind) { m.signals.WithLabelValues(string(kind)).Inc() }

// DeadLetter counts one parked message.
func (m *Metrics) DeadLetter() { m.deadLetters.Inc() }

// Error counts one look that could not run.
func (m *Metrics) Error() { m.errors.Inc() }

// Leading marks the start of a term.
func (m *Metrics) Leading() { m.leader.Set(1) }

// StandingBy also drops the findings and the pause, which nothing would bring up to date.
func (m *Metrics) StandingBy() {
	m.leader.Set(0)
	m.Paused(false)
	m.Standing(nil)
}

// FailedMessage counts one that the webhook did not take.
func (m *Metrics) FailedMessage() { m.failedMessages.Inc() }

// Paused says whether repairs are.
func (m *Metrics) Paused(paused bool) { m.paused.Set(number(paused)) }

// DryRun says whether this process is one.
func (m *Metrics) DryRun(dryRun bool) { m.dryRun.Set(number(dryRun)) }

func number(on bool) float64 {
	if on {
		return 1
	}
	return 0
}

// Report counts refusals and recoveries, and those of the report's actions that are new.
func (m *Metrics) Report(result report.Report, actions []report.Action) {
	for _, action := range actions {
		m.actions.WithLabelValues(string(action.Type), string(action.Result)).Inc()
	}
	for _, finding := range result.Findings {
		if slices.Contains(refusalCodes, finding.Code) {
			m.refusals.WithLabelValues(string(finding.Code)).Inc()
		}
		if finding.Outcome == report.Repaired && !news.Tidies(finding) && finding.Code != report.MachineFenced {
			m.recovery.Observe(downSeconds(finding))
		}
	}
}

// downSeconds prefers the pods' own figures, which our clock being wrong does not change.
func downSeconds(finding report.Finding) (seconds float64) {
	if len(finding.Pods) == 0 {
		return max(time.Since(finding.Since).Seconds(), 0)
	}
	for _, pod := range finding.Pods {
		seconds = max(seconds, pod.DownSeconds)
	}
	return seconds
}

// Standing replaces the findings.
func (m *Metrics) Standing(findings []report.Finding) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.findings.Reset()
	m.needingPerson.Reset()
	down := map[report.Object]bool{}
	for _, finding := range findings {
		m.findings.WithLabelValues(string(finding.Code), string(finding.Severity)).Inc()
		if finding.NeedsPerson() {
			m.needingPerson.WithLabelValues(string(finding.Code), string(finding.Severity)).Inc()
		}
		for _, pod := range news.PodsDown(finding) {
			down[pod] = true
		}
	}
	m.podsDown.Set(float64(len(down)))
}

// Sweep notes a look at the whole cluster, if it could read every cloud.
func (m *Metrics) Sweep(result report.Report) {
	if !news.Hides(result.Findings) {
		m.lastGoodSweep.SetToCurrentTime()
	}
}
