// Package history keeps past incidents on the cluster.
package history

import (
	"time"

	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/shared/report"
)

// Incident is all that befell one subject, such as a node, from the first finding
// that mattered until none was left. Its times are the API server's.
type Incident struct {
	ID      string        `json:"id"`
	Subject report.Object `json:"subject"`
	Began   time.Time     `json:"began"`
	// Ended is zero while the incident is open.
	Ended  time.Time `json:"ended,omitzero"`
	Causes []Cause   `json:"causes"`
	// Pods has those that are not Ready first.
	Pods     []Pod   `json:"pods,omitempty"`
	Timeline []Entry `json:"timeline"`
	// Truncated means that some pods or entries did not fit.
	Truncated bool `json:"truncated,omitempty"`
}

// Cause is one of an incident's findings, as last reported.
type Cause struct {
	Key      string          `json:"key"`
	Code     report.Code     `json:"code"`
	Severity report.Severity `json:"severity"`
	Summary  string          `json:"summary"`
	Outcome  report.Outcome  `json:"outcome,omitempty"`
	Since    time.Time       `json:"since,omitzero"`
	Open     bool            `json:"open,omitempty"`
}

// Pod is what became of a pod. Its DownSeconds run from Since.
type Pod struct {
	report.PodOutcome
	Since time.Time `json:"since"`
}

// Entry is one line of a timeline.
type Entry struct {
	At   time.Time `json:"at"`
	Kind Kind      `json:"kind"`
	Text string    `json:"text"`
}

// Kind says what an Entry is.
type Kind string

// The kinds of entries, in the order of those that have one time.
const (
	Heartbeat Kind = "heartbeat"
	Finding   Kind = "finding"
	Proof     Kind = "proof"
	Write     Kind = "write"
	Obstacle  Kind = "obstacle"
	PodDown   Kind = "down"
	PodReady  Kind = "ready"
	End       Kind = "end"
)

var kinds = []Kind{Heartbeat, Finding, Proof, Write, Obstacle, PodDown, PodReady, End}

// Open reports whether any of the incident's findings still stands.
func (i *Incident) Open() bool { return i.Ended.IsZero() }

// Main is the cause that best describes the incident: the latest of those that stand, or else were repaired.
func (i *Incident) Main() (main Cause) {
	weight := func(c Cause) int {
		switch {
		case c.Open:
			return 3
		case c.Code == report.NodeRecovered:
			return 0
		case c.Outcome != "" && c.Outcome != report.RepairNotNeeded && c.Severity == report.Critical:
			return 2
		}
		return 1
	}
	for n, cause := range i.Causes {
		if n == 0 || weight(cause) >= weight(main) {
			main = cause
		}
	}
	return main
}

// Result says in a few words how the incident stands, or how it ended.
func (i *Incident) Result() string {
	var pods []report.PodOutcome
	var longest float64
	back := true
	for _, pod := range i.Pods {
		pods, longest, back = append(pods, pod.PodOutcome), max(longest, pod.DownSeconds), back && pod.Ready
	}
	switch main := i.Main(); {
	case main.Outcome == report.RepairUnderWay && i.Open():
		return "open: the repair is under way"
	case i.Open() && !back:
		return "open: " + news.Tally(pods)
	case i.Open() && main.Outcome != "":
		return "open: the repair is " + string(main.Outcome)
	case i.Open():
		return "open: needs a person"
	case len(pods) > 0 && back:
		return news.Tally(pods) + " after " + news.Span(longest)
	case len(pods) > 0:
		return news.Tally(pods)
	case main.Outcome == report.Repaired:
		return "repaired"
	}
	return "no longer found"
}
