// Package render lays results out for a person at a terminal of 80 columns.
package render

import (
	"fmt"
	"strings"

	"github.com/unmoor/unmoor/internal/text"
	"github.com/unmoor/unmoor/shared/report"
)

const width = 80

// Report gives the findings, or one line that says what was checked.
func Report(result report.Report) string {
	if len(result.Findings) == 0 {
		return "Nothing to do." + checked(result.Checked) + "\n"
	}
	var blocks []string
	for _, each := range result.Findings {
		blocks = append(blocks, finding(each))
	}
	return strings.Join(blocks, "\n")
}

func checked(c report.Checked) string {
	if c.Nodes+c.Volumes+c.Pods == 0 {
		return ""
	}
	return fmt.Sprintf(" Checked %s, %s and %s.", text.Count(c.Nodes, "node"), text.Count(c.Volumes, "volume"), text.Count(c.Pods, "pod"))
}

func finding(f report.Finding) string {
	block := fmt.Sprintf("%s  %s\n", strings.ToUpper(string(f.Severity)), f.Code) + wrap("  ", f.Summary)
	for _, line := range f.Evidence {
		block += wrap("  - ", line)
	}
	for _, action := range f.Actions {
		line := fmt.Sprintf("%s %s", action.Type, action.Target)
		if action.Detail != "" {
			line += ": " + action.Detail
		}
		block += wrap(fmt.Sprintf("  %-8s ", action.Result), line)
	}
	if !f.Has(report.Done) {
		block += wrap("  ", f.Remedy)
	}
	for _, command := range f.Commands {
		block += "    " + text.Plain(command) + "\n"
	}
	return block
}

// wrap breaks at spaces, and lines the rest up under the first word.
func wrap(prefix, paragraph string) string {
	var lines strings.Builder
	line := prefix
	for _, word := range strings.Fields(text.Plain(paragraph)) {
		if len(line) > len(prefix) && len(line)+len(word) > width {
			lines.WriteString(strings.TrimRight(line, " ") + "\n")
			line = strings.Repeat(" ", len(prefix))
		}
		line += word + " "
	}
	return lines.String() + strings.TrimRight(line, " ") + "\n"
}
