package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/unmoor/unmoor/internal/app/history"
	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/internal/base/text"
)

// Incidents lists them, with two lines for each.
func Incidents(incidents []*history.Incident) string {
	if len(incidents) == 0 {
		return "No incident is recorded. A dry run records none.\n"
	}
	out := "ID      BEGAN (UTC)          WHAT\n"
	for _, incident := range incidents {
		out += incidentLines(incident)
	}
	return out + "\nFor a timeline: unmoor history " + text.Plain(incidents[0].ID) + "\n"
}

func incidentLines(i *history.Incident) string {
	start := pad(text.Plain(i.ID), 8) + i.Began.UTC().Format(time.DateTime) + "  "
	return wrap(start, news.Name(i.Subject)+": "+string(i.Main().Code)) + wrap(pad("", columns(start)), i.Result())
}

// Timeline shows one incident.
func Timeline(i *history.Incident) string {
	var out strings.Builder
	out.WriteString(wrap("", fmt.Sprintf("Incident %s, %s: %s.", i.ID, news.Name(i.Subject), i.Result())))
	day := ""
	for _, entry := range i.Timeline {
		if date := entry.At.UTC().Format(time.DateOnly); date != day {
			day = date
			out.WriteString("\n" + date + " (UTC)\n")
		}
		after := "+" + news.Span(max(entry.At.Sub(i.Began).Seconds(), 0))
		out.WriteString(wrap(fmt.Sprintf("%s %9s  %-10s", entry.At.UTC().Format(time.TimeOnly), after, text.Plain(string(entry.Kind))), entry.Text))
	}
	if len(i.Pods) > 0 {
		out.WriteString("\nDOWN FOR     POD\n")
	}
	for _, pod := range i.Pods {
		down, where := news.Span(pod.DownSeconds), "runs on "+pod.Node
		if !pod.Ready {
			down, where = "> "+down, "was not back when last seen: "+pod.Reason
		}
		out.WriteString(wrap(pad(down, 12)+" ", news.Name(pod.Pod)+" "+where))
	}
	if i.Truncated {
		out.WriteString("\nSome entries did not fit. The log has all.\n")
	}
	return out.String()
}
