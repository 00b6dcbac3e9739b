// Package metrics holds the Prometheus metrics of unmoor's long-running verbs.
package metrics

import (
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/report"
)

// Metrics is one process's set.
type Metrics struct {
	registry *prometheus.Registry

	findings, needingPerson                *prometheus.GaugeVec
	actions, refusals, cloudCalls, signals *prometheus.CounterVec
	recovery                               prometheus.Histogram
	lastGoodSweep, leader                  prometheus.Gauge
	errors, deadLetters                    prometheus.Counter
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
		registry:      registry,
		findings:      gauge("unmoor_findings", "Findings of this replica's last sweep.", "code", "severity"),
		needingPerson: gauge("unmoor_findings_needing_person", "Findings of that sweep which no repair is dealing with.", "code"),
		lastGoodSweep: gauge("unmoor_last_good_sweep_timestamp_seconds", "When a sweep last read Kubernetes and every cloud.").With(nil),
		leader:        gauge("unmoor_leader", "1 while this replica watches the cluster, 0 on a standby or a subscriber.").With(nil),
		actions:       counter("unmoor_actions_total", "Writes of repairs, by how they ended.", "type", "result"),
		refusals:      counter("unmoor_refusals_total", "Times that a look found a reason not to repair.", "code"),
		cloudCalls:    counter("unmoor_cloud_calls_total", "Requests sent to a cloud's API.", "cloud"),
		signals:       counter("unmoor_signals_total", "Signals that this replica's relay and schedule raised.", "kind"),
		errors:        counter("unmoor_errors_total", "Looks that could not read Kubernetes.").With(nil),
		deadLetters:   counter("unmoor_dead_letters_total", "Messages parked as dead letters.").With(nil),
		recovery: auto.NewHistogram(prometheus.HistogramOpts{
			Name:    "unmoor_recovery_seconds",
			Help:    "Time from the start of a volume's trouble to the end of its repair.",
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
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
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

// StandingBy also drops the findings, which nothing would bring up to date.
func (m *Metrics) StandingBy() {
	m.leader.Set(0)
	m.dropFindings()
}

func (m *Metrics) dropFindings() {
	m.findings.Reset()
	m.needingPerson.Reset()
}

// Report counts what any look did and refused.
func (m *Metrics) Report(result report.Report) {
	for _, finding := range result.Findings {
		for _, action := range finding.Actions {
			m.actions.WithLabelValues(string(action.Type), string(action.Result)).Inc()
		}
		if slices.Contains(refusalCodes, finding.Code) {
			m.refusals.WithLabelValues(string(finding.Code)).Inc()
		}
		if isRecovery(finding) {
			m.recovery.Observe(max(time.Since(finding.Since).Seconds(), 0))
		}
	}
}

func isRecovery(finding report.Finding) bool {
	tidying := finding.Code == report.NodeRecovered || finding.Code == report.Leftover
	return !tidying && !finding.Since.IsZero() && finding.Has(report.Done) && !finding.Has(report.Failed)
}

// Sweep replaces the findings with those of a look at the whole cluster.
func (m *Metrics) Sweep(result report.Report) {
	m.dropFindings()
	good := true
	for _, finding := range result.Findings {
		m.findings.WithLabelValues(string(finding.Code), string(finding.Severity)).Inc()
		if finding.NeedsPerson() {
			m.needingPerson.WithLabelValues(string(finding.Code)).Inc()
		}
		good = good && finding.Code != report.CloudUnavailable
	}
	if good {
		m.lastGoodSweep.SetToCurrentTime()
	}
}
