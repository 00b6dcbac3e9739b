// Package render lays results out for a person at a terminal of 80 columns.
package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/report"
)

// So much is shown of a large report. The JSON form has all of it.
const (
	mostFindings = 20
	mostLines    = 12
	mostPods     = 4
)

// Report gives what a sweep found and did, or one line that says what was checked.
func (s Style) Report(result report.Report) string { return s.report(result, "Nothing to do.") }

// Diagnosis is Report for a look that changes nothing.
func (s Style) Diagnosis(result report.Report) string { return s.report(result, "No problem found.") }

func (s Style) report(result report.Report, allClear string) string {
	var blocks []string
	if result.Pause != "" {
		blocks = append(blocks, s.paint(yellow, wrap("Note: ", result.Pause+".")))
	}
	for _, f := range result.Findings[:min(len(result.Findings), mostFindings)] {
		blocks = append(blocks, s.finding(f))
	}
	if len(result.Findings) > mostFindings {
		blocks = append(blocks, remainder(result.Findings[mostFindings:]))
	}
	for _, links := range result.Chains {
		blocks = append(blocks, s.chain(links))
	}
	if len(result.NotChecked) > 0 {
		blocks = append(blocks, s.notChecked(result.NotChecked, result.Commands))
	}
	if last := s.conclusion(result, allClear); last != "" {
		blocks = append(blocks, last)
	}
	return strings.Join(blocks, "\n")
}

var outcomeWords = []struct {
	outcome report.Outcome
	words   string
}{
	{report.Repaired, "repaired"}, {report.RepairUnderWay, "under way"}, {report.PodsDown, "with pods still down"},
	{report.RepairStalled, "stalled"}, {report.RepairFailed, "failed"},
}

// conclusion comes last, where it stays on the screen.
func (s Style) conclusion(result report.Report, allClear string) string {
	counts := map[report.Severity]int{}
	for _, f := range result.Findings {
		counts[f.Severity]++
	}
	switch {
	case len(result.Findings) == 0 && len(result.NotChecked) == 0:
		return s.paint(green, wrap("", allClear+checked(result.Checked)))
	case len(result.Findings) == counts[report.Info] && len(result.NotChecked) > 0:
		return wrap("", "This is not an all-clear: nothing is wrong in what could be seen, but not all could be."+checked(result.Checked))
	}
	var parts []string
	for _, severity := range []report.Severity{report.Critical, report.Warning, report.Info} {
		if counts[severity] > 0 {
			parts = append(parts, fmt.Sprint(counts[severity], " ", severity))
		}
	}
	tally := strings.Join(parts, ", ")
	for _, each := range outcomeWords {
		if n := len(slices.DeleteFunc(slices.Clone(result.Findings), func(f report.Finding) bool { return f.Outcome != each.outcome })); n > 0 {
			tally += fmt.Sprintf("; %d %s", n, each.words)
		}
	}
	return wrap("", "Findings: "+tally+"."+checked(result.Checked))
}

func checked(c report.Checked) string {
	if c.Nodes+c.Volumes+c.Pods == 0 {
		return ""
	}
	parts := []string{text.Count(c.Nodes, "node"), text.Count(c.Volumes, "volume"), text.Count(c.Pods, "pod")}
	if len(c.Clouds) > 0 {
		parts[2] += " (" + strings.Join(c.Clouds, ", ") + ")"
	}
	return " Checked " + strings.Join(parts, ", ") + "."
}

func remainder(findings []report.Finding) string {
	counts := map[report.Code]int{}
	var codes []report.Code
	for _, f := range findings {
		if counts[f.Code]++; counts[f.Code] == 1 {
			codes = append(codes, f.Code)
		}
	}
	var parts []string
	for _, code := range codes {
		parts = append(parts, fmt.Sprint(counts[code], " ", code))
	}
	return wrap("", fmt.Sprintf("And %d more, which -o json shows: %s.", len(findings), strings.Join(parts, ", ")))
}

func (s Style) notChecked(lines, commands []string) string {
	block := s.paint(yellow, "NOT CHECKED") + "\n"
	for _, line := range lines {
		block += wrap("  - ", line)
	}
	if len(commands) > 0 {
		block += "  To settle the rest, add the output of:\n" + s.commands(commands)
	}
	return block
}

var severityColours = map[report.Severity]string{report.Critical: red, report.Warning: yellow, report.Info: cyan}

func (s Style) finding(f report.Finding) string {
	head := s.paint(severityColours[f.Severity], strings.ToUpper(string(f.Severity))) + "  " + s.paint(bold, string(f.Code)) + "\n"
	parts := []string{head + wrap("  ", f.Summary), s.chain(f.Chain) + otherPods(f), capped(f.Evidence, "  - ")}
	last := s.actions(f.Actions) + capped(podLines(f.Pods), "    ")
	switch f.Outcome {
	case report.Repaired, report.RepairUnderWay, report.RepairNotNeeded, report.PodsDown:
	case report.RepairStalled:
		last += wrap("  ", cmp.Or(f.Obstacle(), "Not repaired: the repair was cut short."))
	default:
		last = wrap("  ", f.Remedy) + last
	}
	parts = append(parts, last+s.commands(f.Commands))
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return strings.TrimSpace(part) == "" }), "\n")
}

// podLines puts the pods that are still down first, so that none of them is among those left out.
func podLines(pods []report.PodOutcome) []string {
	var down, ready []string
	for _, pod := range pods {
		name := text.Plain(pod.Pod.Namespace + "/" + cmp.Or(pod.Replacement, pod.Pod.Name))
		if pod.Ready {
			ready = append(ready, fmt.Sprintf("%s is Ready on %s after %.0f s", name, text.Plain(pod.Node), pod.DownSeconds))
		} else {
			down = append(down, name+" is not Ready: "+text.Plain(pod.Reason))
		}
	}
	return append(down, ready...)
}

func capped(lines []string, prefix string) (block string) {
	for _, line := range lines[:min(len(lines), mostLines)] {
		block += wrap(prefix, line)
	}
	return block + beyond(len(lines))
}

func beyond(lines int) string {
	if lines <= mostLines {
		return ""
	}
	return fmt.Sprintf("    and %d more, which -o json shows\n", lines-mostLines)
}

func (s Style) commands(lines []string) (block string) {
	for _, line := range lines[:min(len(lines), mostLines)] {
		block += s.paint(bold, command(line))
	}
	return block + beyond(len(lines))
}

var resultColours = map[report.Result]string{report.Done: green, report.Failed: red}

func (s Style) actions(actions []report.Action) (block string) {
	if len(actions) > mostLines {
		// A failure must not be among those left out.
		failed := func(a report.Action) bool { return a.Result == report.Failed }
		actions = slices.Concat(slices.DeleteFunc(slices.Clone(actions), func(a report.Action) bool { return !failed(a) }), slices.DeleteFunc(slices.Clone(actions), failed))
	}
	for _, action := range actions[:min(len(actions), mostLines)] {
		prefix := fmt.Sprintf("    %-8s ", action.Result)
		line := fmt.Sprintf("%s %s", action.Type, brief(action.Target))
		if action.Detail != "" {
			line += ": " + action.Detail
		}
		block += s.paint(resultColours[action.Result], wrap(prefix, line))
	}
	return block + beyond(len(actions))
}
