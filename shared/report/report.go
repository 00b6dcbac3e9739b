// Package report holds what the engine found and did, in the form that is
// printed as JSON and published as an outcome.
package report

import (
	"slices"
	"time"
)

// Version is the version of the JSON form.
const Version = 1

// Report is the result of one invocation, worst finding first.
type Report struct {
	Version  int       `json:"version"`
	Findings []Finding `json:"findings"`
	// Checked counts what was looked at.
	Checked Checked `json:"checked,omitzero"`
	// Chains show the volumes of the one pod or claim that was asked about, if nothing is wrong with it.
	Chains [][]Link `json:"chains,omitempty"`
	// NotChecked says what could not be looked at, and why.
	NotChecked []string `json:"notChecked,omitempty"`
	// Commands are shell lines that fetch what saved files lack.
	Commands []string `json:"commands,omitempty"`

	// Pause says that repairs are paused, and why, if they are.
	Pause string `json:"pause,omitempty"`
	// BrakeRoom is how many more nodes may go down before the brake engages. Only a sweep sets it.
	BrakeRoom int `json:"-"`
	// Unfinished lists the signals that Handle has left work for.
	Unfinished []Unfinished `json:"-"`
	// Retry is set if it is for any of those.
	Retry bool `json:"-"`
}

// Unfinished is a signal that is worth another delivery.
type Unfinished struct {
	// Signal is its place among Handle's arguments.
	Signal int
	// Retry means that a read or a repair failed or was cut short, in a way that
	// another try may get past. Otherwise its node may yet come to allow a
	// repair: it is silent, or its machine is stopping.
	Retry bool
}

// Checked counts the objects that a report covers.
type Checked struct {
	Nodes   int      `json:"nodes"`
	Volumes int      `json:"volumes"`
	Pods    int      `json:"pods"`
	Clouds  []string `json:"clouds,omitempty"`
}

// Finding is one cause, with everything that it affects.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	Summary  string   `json:"summary"`
	// Objects starts with the object at fault.
	Objects []Object `json:"objects"`
	// Chain leads from one of the pods to its disk's machine.
	Chain    []Link   `json:"chain,omitempty"`
	Evidence []string `json:"evidence"`
	Remedy   string   `json:"remedy"`
	// Commands are shell lines for a person to run, with every argument quoted.
	Commands []string `json:"commands,omitempty"`
	Actions  []Action `json:"actions"`
	Outcome  Outcome  `json:"outcome,omitempty"`
	// Waits says what a held or stalled repair waits for.
	Waits string `json:"waits,omitempty"`
	// Pods says what became of each pod, once the repair's steps are through.
	Pods []PodOutcome `json:"pods,omitempty"`
	// Since is when the trouble began or, if that is not known, when its repair did.
	Since time.Time `json:"since,omitzero"`
}

// Severity says how urgent a finding is.
type Severity string

// The severities, worst first.
const (
	Critical Severity = "critical"
	Warning  Severity = "warning"
	Info     Severity = "info"
)

// Object is a Kubernetes object, or a cloud's "Machine", "Disk" or the "Cloud"
// itself. Machines and disks are named "<cloud>/<id>".
type Object struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String gives "Kind/name" or "Kind/namespace/name".
func (o Object) String() string {
	if o.Namespace == "" {
		return o.Kind + "/" + o.Name
	}
	return o.Kind + "/" + o.Namespace + "/" + o.Name
}

// Has reports whether any action of the finding ended with the result.
func (f Finding) Has(result Result) bool {
	return slices.ContainsFunc(f.Actions, func(a Action) bool { return a.Result == result })
}

// Failed reports whether a repair failed, or a cloud could not be read, so that none could be made.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Outcome == RepairFailed || f.CloudUnread() })
}
