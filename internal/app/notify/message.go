package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/report"
)

// These keep a lost fleet to a screen or two of a chat, and within its limit on a message.
const mostFindings, mostPods, mostCommands, longestText = 10, 10, 3, 3500

// message is the webhook's JSON.
type message struct {
	Version  int              `json:"version"`
	Text     string           `json:"text"`
	DryRun   bool             `json:"dryRun"`
	Findings []report.Finding `json:"findings"`
	// Resolved are findings of earlier messages that have gone without a repair.
	Resolved []resolved `json:"resolved,omitempty"`
	Test     bool       `json:"test,omitempty"`
}

type resolved struct {
	Code    report.Code   `json:"code"`
	Object  report.Object `json:"object"`
	Summary string        `json:"summary"`
}

// Chat tools read these as links and as mentions of everyone.
var markup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "(at)")

func newMessage(config Config, findings []report.Finding, over []told) message {
	m := message{Version: report.Version, DryRun: config.DryRun, Findings: append([]report.Finding{}, findings...)}
	m.Text = strings.TrimSpace(config.Prefix + " unmoor")
	if config.DryRun {
		m.Text += " (dry run)"
	}
	m.Text += ":"
	var paragraphs [][]string
	for _, finding := range findings {
		paragraphs = append(paragraphs, paragraph(finding))
	}
	for _, entry := range over {
		m.Resolved = append(m.Resolved, resolved{entry.Code, entry.Subject, entry.Summary})
		paragraphs = append(paragraphs, []string{fmt.Sprintf("Over: %s is no longer found. It was: %s", entry.Code, entry.Summary)})
	}
	for n, lines := range paragraphs {
		for l, line := range lines {
			lines[l] = markup.Replace(text.Plain(line))
		}
		more := "\n" + strings.Join(lines, "\n  ")
		if n == mostFindings || n > 0 && len(m.Text)+len(more) > longestText {
			m.Text += "\nand " + text.Count(len(paragraphs)-n, "more finding")
			break
		}
		m.Text += more
	}
	return m
}

// paragraph starts with the outcome, then names the pods, and ends with what to run.
func paragraph(f report.Finding) (lines []string) {
	label := strings.ToUpper(string(f.Severity))
	switch f.Outcome {
	case report.Repaired:
		// A fence brings no pod back by itself: the repair that follows does.
		if label = "Repaired"; f.Code == report.MachineFenced {
			label = "Done"
		}
	case report.RepairPlanned:
		label = "Would repair"
	}
	head := fmt.Sprintf("%s %s: ", label, f.Code)
	switch {
	case len(f.Pods) > 0 && (f.Outcome == report.Repaired || f.Outcome == report.PodsDown):
		lines = append(lines, head+news.Name(news.Subject(f))+": "+news.Tally(f.Pods)+".")
		lines = append(append(lines, podLines(f.Pods)...), "Cause: "+f.Summary)
	case f.Outcome == report.Repaired:
		lines = append(lines, head+f.Summary)
	default:
		lines = append(lines, head+f.Summary)
		if pods := podNames(f); pods != "" {
			lines = append(lines, "Pods: "+pods)
		}
		if advice := cmp.Or(f.Obstacle(), f.Remedy); advice != "" && f.Outcome != report.RepairPlanned {
			lines = append(lines, advice)
		}
	}
	if f.NeedsPerson() {
		commands := news.Commands(f)
		for _, command := range commands[:min(len(commands), mostCommands)] {
			lines = append(lines, "Run: "+command)
		}
	}
	return lines
}

// podLines puts those that are down first.
func podLines(pods []report.PodOutcome) (lines []string) {
	for _, ready := range []bool{false, true} {
		for _, pod := range pods {
			if pod.Ready == ready {
				lines = append(lines, text.Shorten(news.PodLine(pod), 300))
			}
		}
	}
	return firstOf(lines)
}

func podNames(f report.Finding) string {
	var names []string
	for _, object := range f.Objects {
		if object.Kind == "Pod" {
			names = append(names, news.Name(object))
		}
	}
	return strings.Join(firstOf(names), ", ")
}

func firstOf(pods []string) []string {
	if len(pods) <= mostPods {
		return pods
	}
	return append(slices.Clone(pods[:mostPods]), "and "+text.Count(len(pods)-mostPods, "more pod"))
}
