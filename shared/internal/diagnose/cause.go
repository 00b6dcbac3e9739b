package diagnose

import (
	"cmp"
	"strings"
	"time"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// mostListed bounds the evidence of a finding about many volumes. Its objects name them all.
const mostListed = 10

// cause is a rule's answer. Waits with the same code and words share one finding.
type cause struct {
	code report.Code
	// what completes "Pod db/pg-0 cannot mount a volume:".
	what, remedy string
	// atFault is the stuck object itself, if not set.
	atFault report.Object
	// storage is all that is blocked, if not set.
	storage  []*model.Storage
	evidence []string
	commands [][]string
	// passing marks a state that healthy clusters can be in for a minute or so.
	passing bool
}

var cannot = map[catalogue.Stage]string{
	catalogue.Create:    "create a pod",
	catalogue.Provision: "get a volume",
	catalogue.Schedule:  "be scheduled",
	catalogue.Attach:    "attach a volume",
	catalogue.Mount:     "mount a volume",
	catalogue.Use:       "use a volume",
	catalogue.Resize:    "be resized",
	catalogue.Detach:    "be detached",
	catalogue.Delete:    "be deleted",
}

// blame adds the wait to the finding for its cause. It returns true, for a rule to return.
func (d *diagnosis) blame(s *stuck, c cause) bool { return d.findingFor(s, c) != nil }

func (d *diagnosis) findingFor(s *stuck, c cause) *findings.Draft {
	key := strings.Join([]string{s.object.Kind, string(s.stage), c.what, c.remedy, c.atFault.String()}, "|")
	f, first := d.sharedFinding(c.code, key, d.severity(s, c.passing), cmp.Or(c.atFault, s.object))
	f.Says("%s cannot %s: %s.", d.share(f, s.object), cannot[s.stage], c.what)
	f.Remedy = c.remedy
	if first || s.since.Before(f.Since) {
		f.Since = s.since
	}
	if c.storage == nil {
		c.storage = s.blocked
	}
	if !s.manifest {
		f.AboutStorage(c.storage...)
	}
	if len(d.sharers[f]) > mostListed {
		return f
	}
	f.Shows(c.evidence...)
	for _, command := range c.commands {
		f.Suggests(command...)
	}
	return f
}

// share adds an object to those that have the finding's cause, and names them for its summary.
func (d *diagnosis) share(f *findings.Draft, object report.Object) string {
	f.About(object)
	d.sharers[f] = append(d.sharers[f], object)
	first := d.sharers[f][0]
	name := cmp.Or(nouns[first.Kind], first.Kind) + " " + strings.TrimPrefix(first.Namespace+"/"+first.Name, "/")
	if others := len(d.sharers[f]) - 1; others > 0 {
		name += " and " + text.Count(others, "other")
	}
	return name
}

var nouns = map[string]string{"PersistentVolumeClaim": "Claim", "PersistentVolume": "Volume"}

func (d *diagnosis) severity(s *stuck, passing bool) report.Severity {
	worst, age := findings.CriticalIf(s.podDown), d.Age(s.since)
	switch {
	case s.manifest:
		return report.Warning
	case age >= longWait, age >= usualWait && !passing:
		return worst
	case d.Snapshot.FromFiles && !passing:
		return report.Warning // files do not show how long they have been so
	}
	return report.Info
}

func (d *diagnosis) found(code report.Code, severity report.Severity, atFault report.Object) *findings.Draft {
	f := findings.New(code, severity, atFault)
	d.findings = append(d.findings, f)
	return f
}

// sharedFinding returns the one finding for a cause, at the worst severity given for it.
func (d *diagnosis) sharedFinding(code report.Code, cause string, severity report.Severity, atFault report.Object) (f *findings.Draft, first bool) {
	key := string(code) + " " + cause
	if f = d.causes[key]; f == nil {
		d.causes[key] = d.found(code, severity, atFault)
		return d.causes[key], true
	}
	if f.About(atFault); severity == report.Critical || f.Severity == report.Info {
		f.Severity = severity
	}
	return f, false
}

// onceSettled keeps a state that healthy clusters pass through at info for a while.
func onceSettled(age time.Duration, severity report.Severity) report.Severity {
	if age < usualWait {
		return report.Info
	}
	return severity
}

// kubectl is a command on one object.
func kubectl(verb string, object report.Object, more ...string) []string {
	args := []string{"kubectl", verb, strings.ToLower(object.Kind) + "/" + object.Name}
	if object.Namespace != "" {
		args = append(args, "--namespace="+object.Namespace)
	}
	return append(args, more...)
}

func volumeObject(name string) report.Object {
	return report.Object{Kind: "PersistentVolume", Name: name}
}

func driverObject(name string) report.Object { return report.Object{Kind: "CSIDriver", Name: name} }
