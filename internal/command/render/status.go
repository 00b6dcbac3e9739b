package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/internal/app/status"
	"github.com/unmoor/unmoor/internal/base/text"
)

// mostIncidents keeps the status to one screen.
const mostIncidents = 4

// Status gives the verdict, and then what it rests on.
func Status(s status.Status) string {
	verdict := "NOT PROTECTED. "
	if s.Protected {
		verdict = "Protected. "
	}
	ago := func(at time.Time) string { return news.Span(max(s.Time.Sub(at).Seconds(), 0)) + " ago" }
	const unknown = "not known"
	runs, swept, dryRun, fencing, webhook, brake, pause := "nothing has recorded a sweep", "none", unknown, unknown, unknown, unknown, "no"
	if in := s.Install; in != nil {
		runs, dryRun, fencing, webhook = fmt.Sprintf("%s, on %s, last heard of %s", in.Kind, in.Host, ago(in.At)), "off", "off", "none"
		if !in.LastGood.IsZero() {
			swept, brake = ago(in.LastGood), "room for "+text.Count(max(in.BrakeRoom, 0), "more stopped node")+", at that sweep"
		}
		if in.FenceAfterSeconds > 0 {
			fencing = "on, after " + news.Span(in.FenceAfterSeconds) + " of silence"
		}
		if in.Webhook {
			webhook = "set"
		}
	}
	switch {
	case s.DryRun != "" && s.Protected:
		dryRun = "off, but on in pod " + s.DryRun
	case s.DryRun != "":
		dryRun = "ON, in pod " + s.DryRun
	}
	if len(s.Fenced) > 0 {
		fencing += "; fenced now: " + strings.Join(s.Fenced, ", ")
	}
	if !s.BrakeLiftedUntil.IsZero() {
		brake = "LIFTED until " + s.BrakeLiftedUntil.UTC().Format(time.RFC3339)
	}
	if s.Pause != nil {
		if pause = s.Pause.String(); !s.Pause.Since.IsZero() {
			pause += ", set " + ago(s.Pause.Since)
		}
	}
	out := wrap("", verdict+s.Verdict) + "\n"
	for _, row := range [][2]string{
		{"Trigger", runs}, {"Leader", cmp.Or(s.Leader, "none")}, {"Last good sweep", swept}, {"Dry run", dryRun}, {"Paused", pause},
		{"Fencing", fencing}, {"Brake", brake}, {"Webhook", webhook}, {"Open incidents", fmt.Sprint(len(s.OpenIncidents))},
	} {
		out += wrap(pad(row[0], 17), row[1])
	}
	for n, incident := range s.OpenIncidents {
		if n == 0 {
			out += "\n"
		}
		if n == mostIncidents {
			out += "`unmoor history` lists the others.\n"
			break
		}
		out += incidentLines(incident)
	}
	for _, gap := range s.NotChecked {
		out += wrap("Not checked: ", gap)
	}
	return out
}
