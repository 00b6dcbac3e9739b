package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/report"
)

// Volumes gives one row for each volume. Unless wide, it shortens names to fit.
func (s Style) Volumes(result report.Volumes, wide bool) string {
	out := "No volumes.\n"
	if len(result.Volumes) > 0 {
		out = s.table(result.Volumes, wide)
	}
	if len(result.NotChecked) > 0 {
		out += "\n" + s.notChecked(result.NotChecked, nil)
	}
	return out
}

func (s Style) table(volumes []report.Volume, wide bool) string {
	rows := [][]string{{"VOLUME", "DISK", "CLAIM", "POD", "KUBERNETES", "CLOUD", "VERDICT"}}
	for _, v := range volumes {
		claim, pods := "", strings.Join(v.Pods, ",")
		if v.Claim != "" {
			claim = v.Namespace + "/" + v.Claim
		}
		disk := v.Disk
		if !wide {
			// The id is what a cloud's console shows.
			disk = brief(cmp.Or(disk[strings.LastIndex(disk, "/")+1:], v.Name))
			if len(v.Pods) > 1 {
				pods = fmt.Sprintf("%s+%d", v.Pods[0], len(v.Pods)-1)
			}
		}
		row := []string{v.Name, disk, claim, pods, v.Kubernetes, v.Cloud, v.Verdict}
		for i, cell := range row {
			row[i] = cmp.Or(text.Plain(cell), "-")
		}
		rows = append(rows, row)
	}
	if !wide {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	widths := fit(rows, wide)
	var out strings.Builder
	for _, row := range rows {
		last := len(row) - 1
		for i, cell := range row[:last] {
			out.WriteString(pad(abbreviate(cell, widths[i]), widths[i]+gap(widths, wide)))
		}
		out.WriteString(s.paint(verdictColour(row[last]), row[last]) + "\n")
	}
	return out.String()
}

func gap(widths []int, wide bool) int {
	if wide || sum(widths)+2*(len(widths)-1) <= width {
		return 2
	}
	return 1
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}

// fit narrows the widest columns, but never below their headings, and never the verdict's.
func fit(rows [][]string, wide bool) []int {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], columns(cell))
		}
	}
	for !wide && sum(widths)+len(widths)-1 > width {
		spare := make([]int, len(widths)-1)
		for i := range spare {
			if widths[i] > len(rows[0][i]) {
				spare[i] = widths[i]
			}
		}
		widths[slices.Index(spare, slices.Max(spare))]--
	}
	return widths
}

func verdictColour(verdict string) string {
	switch verdict {
	case "VERDICT", "ok", "moving", "unchecked":
		return ""
	case string(report.BoundButUnused), string(report.OrphanVolume):
		return cyan
	}
	return red
}
