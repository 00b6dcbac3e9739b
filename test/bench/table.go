package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
)

// sample is the results of a case's runs. Infinity is a run that hit the limit.
type sample []float64

var never = math.Inf(1)

func (s sample) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// format gives the median and the range.
func (s sample) format(decimals int) string {
	if len(s) == 0 {
		return "-"
	}
	one := func(value float64) string {
		if value == never {
			return "none"
		}
		return fmt.Sprintf("%.*f", decimals, value)
	}
	least, most := one(slices.Min(s)), one(slices.Max(s))
	if least == most {
		return least
	}
	return fmt.Sprintf("%s (%s to %s)", one(s.median()), least, most)
}

// times says how many times larger one median is than another.
func times(larger, smaller sample) string {
	if len(larger) == 0 || len(smaller) == 0 || larger.median() == never || smaller.median() == never || smaller.median() == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f", larger.median()/smaller.median())
}

// excess says by how much one median exceeds another.
func excess(larger, smaller sample) string {
	if times(larger, smaller) == "-" {
		return "-"
	}
	return fmt.Sprintf("%.2f", larger.median()-smaller.median())
}

// print writes a Markdown table whose columns line up in a terminal too.
func (b *bench) print(caption string, header []string, rows [][]string) {
	fmt.Fprintf(b.out, "\n%s\n\n", caption)
	columns := tabwriter.NewWriter(b.out, 0, 0, 1, ' ', 0)
	for _, row := range slices.Concat([][]string{header, slices.Repeat([]string{"---"}, len(header))}, rows) {
		fmt.Fprintf(columns, "| %s\t|\n", strings.Join(row, "\t| "))
	}
	_ = columns.Flush()
}
