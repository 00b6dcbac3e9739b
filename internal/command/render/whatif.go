package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/report"
)

// prospects are in the order in which they are shown.
var prospects = []struct {
	prospect      report.Prospect
	colour, words string
}{
	{report.ProspectDown, red, "would stay down"},
	{report.ProspectLate, yellow, "would be late"},
	{report.ProspectUnknown, cyan, "could not be judged"},
	{report.ProspectBack, green, "would come back"},
}

// WhatIf gives the pods that would not simply come back, and a count of those that would.
func (s Style) WhatIf(result report.WhatIf) string {
	var blocks []string
	for _, loss := range worstFirst(result.Losses) {
		if block := s.loss(loss); block != "" {
			blocks = append(blocks, block)
		}
	}
	if len(blocks) > mostFindings {
		blocks = append(blocks[:mostFindings], wrap("", fmt.Sprintf("And %s, which -o json shows.", text.Count(len(blocks)-mostFindings, "more node"))))
	}
	if len(result.NotChecked) > 0 {
		blocks = append(blocks, s.notChecked(result.NotChecked, result.Commands))
	}
	if len(result.Losses) > 0 {
		blocks = append(blocks, s.paint(bold, "CANNOT KNOW")+"\n"+capped(result.CannotKnow, "  - "))
	}
	return strings.Join(append(blocks, s.outlook(result)), "\n")
}

func worstFirst(losses []report.Loss) []report.Loss {
	down := func(loss report.Loss) int { return countProspects(loss)[report.ProspectDown] }
	return slices.SortedStableFunc(slices.Values(losses), func(a, b report.Loss) int { return down(b) - down(a) })
}

func countProspects(losses ...report.Loss) map[report.Prospect]int {
	counts := map[report.Prospect]int{}
	for _, loss := range losses {
		for _, pod := range loss.Pods {
			counts[pod.Prospect]++
		}
	}
	return counts
}

func tallyProspects(losses ...report.Loss) string {
	counts, total := countProspects(losses...), 0
	var parts []string
	for _, each := range prospects {
		if n := counts[each.prospect]; n > 0 {
			parts, total = append(parts, fmt.Sprint(n, " ", each.words)), total+n
		}
	}
	return fmt.Sprintf("of %s with volumes, %s.", text.Count(total, "pod"), strings.Join(parts, ", "))
}

// loss shows pods with the same blockers together. It is empty if all would come back.
func (s Style) loss(loss report.Loss) string {
	var blocks []string
	for _, each := range prospects[:len(prospects)-1] {
		var order []report.Prediction
		pods := map[string][]string{}
		for _, pod := range loss.Pods {
			if pod.Prospect != each.prospect {
				continue
			}
			key := fmt.Sprint(pod.Blockers)
			if pods[key] == nil {
				order = append(order, pod)
			}
			pods[key] = append(pods[key], pod.Pod.Namespace+"/"+pod.Pod.Name)
		}
		for _, first := range order {
			blocks = append(blocks, s.blocked(each.colour, first, pods[fmt.Sprint(first.Blockers)]))
		}
	}
	if len(blocks) == 0 {
		return ""
	}
	head := s.paint(bold, wrap("", fmt.Sprintf("If %s %s dies: %s", strings.ToLower(loss.Kind), loss.Name, tallyProspects(loss))))
	return head + "\n" + strings.Join(blocks[:min(len(blocks), mostLines)], "\n") + beyond(len(blocks))
}

func (s Style) blocked(colour string, like report.Prediction, pods []string) string {
	names := strings.Join(pods[:min(len(pods), mostLines)], ", ")
	if len(pods) > mostLines {
		names += fmt.Sprintf(" and %d more", len(pods)-mostLines)
	}
	block := s.paint(colour, wrap("  "+strings.ToUpper(string(like.Prospect))+"  ", names))
	for _, blocker := range like.Blockers {
		block += wrap("    ", string(blocker.Reason)+": "+blocker.Summary) + wrap("      Change: ", blocker.Remedy)
	}
	return block
}

func (s Style) outlook(result report.WhatIf) string {
	if len(result.Losses) == 0 {
		return wrap("", "No pod with a volume was seen to run there.")
	}
	subject := fmt.Sprintf("Losing each of %d nodes in turn", len(result.Losses))
	if len(result.Losses) == 1 {
		subject = "Losing " + strings.ToLower(result.Losses[0].Kind) + " " + result.Losses[0].Name
	}
	line := subject + ": " + tallyProspects(result.Losses...)
	switch {
	case result.AtRisk():
		return wrap("", line)
	case len(result.NotChecked) > 0 || countProspects(result.Losses...)[report.ProspectUnknown] > 0:
		return wrap("", line+" This is not an all-clear, since not all could be checked.")
	}
	return s.paint(green, wrap("", line))
}
