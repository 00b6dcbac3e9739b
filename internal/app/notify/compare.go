package notify

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/report"
)

// told is what a message said of a finding that still stands. It is empty if only the fact was kept.
type told struct {
	Key     string         `json:"key"`
	Code    report.Code    `json:"code"`
	Subject report.Object  `json:"subject"`
	Summary string         `json:"summary"`
	Outcome report.Outcome `json:"outcome,omitempty"`
	// Down is the most pods that were down.
	Down int `json:"down,omitempty"`
	// Advice has a digest of each remedy that was given for a hung machine.
	Advice []string `json:"advice,omitempty"`
}

// stage names a finding's annotation. It changes with the severity, and with an outcome that is worse.
func stage(finding report.Finding) string {
	identity := fmt.Appendln(nil, finding.Key(), finding.Severity, finding.Outcome == report.RepairFailed)
	if finding.Outcome == report.PodsDown {
		identity = fmt.Append(identity, finding.Outcome)
	}
	return fmt.Sprintf("%s%.8x", toldPrefix, sha256.Sum256(identity))
}

// with returns what will have been told after a message about the finding, and whether it has got worse.
func (t told) with(f report.Finding) (next told, worse bool) {
	next = told{f.Key(), f.Code, news.Subject(f), text.Shorten(f.Summary, 200), f.Outcome, max(t.Down, len(news.PodsDown(f))), t.Advice}
	// A hung machine's advice changes when its Node is deleted, since Kubernetes will then pull its disks.
	if f.Code == report.MachineStillRunning {
		// A figure, such as the time that is left, is no new advice.
		advice := fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, strings.FieldsFunc(f.Remedy, unicode.IsDigit))))
		if !slices.Contains(t.Advice, advice) {
			next.Advice = append(slices.Clone(t.Advice), advice)
		}
	}
	return next, next.Down > t.Down || len(next.Advice) > len(t.Advice)
}

// compare returns the findings to send, those told earlier that are over with no
// repair to report, and what to remember once that is sent.
func compare(before map[string]told, latest news.News) (fresh []report.Finding, over []told, changes map[string]*told) {
	changes = map[string]*told{}
	standing, ended, repaired := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, f := range latest.Findings {
		switch ended[f.Key()] = news.Over(f); {
		case f.NeedsPerson():
			name := stage(f)
			earlier, known := before[name]
			next, worse := earlier.with(f)
			if standing[name] = true; !known || worse && earlier.Key != "" {
				fresh, changes[name] = append(fresh, f), &next
			}
		case f.Outcome == report.Repaired && f.Severity != report.Info:
			fresh, repaired[f.Key()] = append(fresh, f), true
		}
	}
	said, fates := map[string]bool{}, latest.Fates()
	for _, name := range slices.Sorted(maps.Keys(before)) {
		entry := before[name]
		fate := fates.Of(entry.Key, entry.Subject, entry.Outcome)
		switch {
		case standing[name]:
		case entry.Key == "":
			if latest.Whole {
				changes[name] = nil
			}
		case fate == news.Ended, ended[entry.Key] && !repaired[entry.Key]:
			if changes[name] = nil; !said[entry.Key] {
				over, said[entry.Key] = append(over, entry), true
			}
		case fate == news.Overtaken, ended[entry.Key]:
			changes[name] = nil
		}
	}
	// A message has room for few, and those that need a person come first.
	slices.SortStableFunc(fresh, func(a, b report.Finding) int { return urgency(b) - urgency(a) })
	return fresh, over, changes
}

func urgency(f report.Finding) int {
	switch {
	case !f.NeedsPerson():
		return 0
	case f.Severity == report.Critical:
		return 2
	}
	return 1
}
