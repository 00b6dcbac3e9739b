// Package news is the engine's reports as a person on call needs them: which
// findings matter, which have gone, and what became of each pod.
package news

import (
	"slices"

	"github.com/unmoor/unmoor/shared/report"
)

// News is what has been learnt since the last time.
type News struct {
	Findings []report.Finding
	// Gone has the keys of findings that a later look did not find again.
	Gone []string
	// Whole means that Findings covers the whole cluster, so that any other has gone.
	Whole bool
}

// Of is a report's news.
func Of(result report.Report, swept bool) News {
	return News{Findings: result.Findings, Whole: swept && !Hides(result.Findings)}
}

// Hides reports whether a cloud could not be read, so that what is missing from the findings may still be so.
func Hides(findings []report.Finding) bool {
	return slices.ContainsFunc(findings, report.Finding.CloudUnread)
}

// Empty reports whether there is nothing to tell or to record.
func (n News) Empty() bool {
	return !n.Whole && len(n.Gone) == 0 && !slices.ContainsFunc(n.Findings, func(f report.Finding) bool { return Matters(f) || Over(f) })
}

// Then joins later news to n. A repair that has ended is never dropped, since nothing reports it again.
func (n News) Then(later News) News {
	outdated := map[string]bool{}
	for _, key := range later.Gone {
		outdated[key] = true
	}
	for _, finding := range later.Findings {
		outdated[finding.Key()] = true
	}
	kept := slices.DeleteFunc(slices.Clone(n.Findings), func(f report.Finding) bool {
		return f.Outcome != report.Repaired && (later.Whole || outdated[f.Key()]) ||
			slices.ContainsFunc(later.Findings, func(l report.Finding) bool {
				return l.Outcome == report.Repaired && l.Key() == f.Key() && l.Since.Equal(f.Since)
			})
	})
	gone := slices.Concat(n.Gone, later.Gone)
	slices.Sort(gone)
	return News{Findings: append(kept, later.Findings...), Gone: slices.Compact(gone), Whole: n.Whole || later.Whole}
}

// Fate is what news means for an earlier finding.
type Fate int

// The fates of a finding.
const (
	// Unknown means that the news does not bear on it.
	Unknown Fate = iota
	// Reported means that the news has the finding itself, with its outcome.
	Reported
	// Overtaken means that it has gone, and that another finding carries its subject's story on.
	Overtaken
	// Ended means that it has gone, and nothing has taken its place.
	Ended
)

// Fates tells what one piece of news means for earlier findings.
type Fates struct {
	whole                bool
	reported, gone       map[string]bool
	repairing, carriedOn map[report.Object]bool
}

// Fates indexes the news, which for a lost fleet has thousands of findings.
func (n News) Fates() Fates {
	fates := Fates{n.Whole, map[string]bool{}, map[string]bool{}, map[report.Object]bool{}, map[report.Object]bool{}}
	for _, key := range n.Gone {
		fates.gone[key] = true
	}
	for _, f := range n.Findings {
		if fates.reported[f.Key()] = true; Tidies(f) {
			continue
		}
		subject := Subject(f)
		if subject.Kind == "Node" && Tried(f) {
			fates.repairing[subject] = true
		}
		if f.NeedsPerson() || Tried(f) {
			fates.carriedOn[subject] = true
		}
		if f.Code == report.BrakeEngaged {
			for _, held := range f.Objects {
				fates.carriedOn[held] = true
			}
		}
	}
	return fates
}

// Of needs only the earlier finding's key, subject and outcome.
func (f Fates) Of(key string, subject report.Object, outcome report.Outcome) Fate {
	switch gone := f.whole || f.gone[key]; {
	case f.reported[key]:
		return Reported
	// A hung node's finding gives way to its repair, though no pass has missed it yet.
	case outcome == "" && f.repairing[subject], gone && f.carriedOn[subject]:
		return Overtaken
	case gone:
		return Ended
	}
	return Unknown
}

// Subject is what a finding's incident is about. All that befalls one node is one incident.
func Subject(f report.Finding) report.Object {
	if f.Code == report.BrakeEngaged || len(f.Objects) == 0 {
		return report.Object{Kind: "Cluster", Name: "nodes"}
	}
	return f.Objects[0]
}

// Matters reports whether the finding needs a person, or has led to more than tidying up.
func Matters(f report.Finding) bool {
	return f.NeedsPerson() || (f.Outcome == report.Repaired || wrote(f)) && f.Code != report.Leftover
}

// Over reports whether the finding's repair has ended, and left nothing to do.
func Over(f report.Finding) bool {
	return f.Outcome == report.Repaired || f.Outcome == report.RepairNotNeeded
}

// Tidies reports whether the finding only takes unmoor's own marks away.
func Tidies(f report.Finding) bool {
	return f.Code == report.NodeRecovered || f.Code == report.Leftover
}

// wrote reports whether a write other than bookkeeping was made.
func wrote(f report.Finding) bool {
	return slices.ContainsFunc(f.Actions, func(a report.Action) bool { return a.Result == report.Done && !a.Type.Bookkeeping() })
}

// Tried reports whether the finding's repair was begun, and not called off.
func Tried(f report.Finding) bool {
	return f.Outcome != "" && f.Outcome != report.RepairPlanned && f.Outcome != report.RepairHeld && f.Outcome != report.RepairNotNeeded
}
