package notify

import (
	"fmt"
	"strings"

	"github.com/unmoor/unmoor/internal/text"
	"github.com/unmoor/unmoor/shared/report"
)

// mostLines keeps a lost fleet to one screen of a chat.
const mostLines = 10

// message is the webhook's JSON.
type message struct {
	Version  int              `json:"version"`
	Text     string           `json:"text"`
	DryRun   bool             `json:"dryRun"`
	Findings []report.Finding `json:"findings"`
}

// Chat tools read these as links and as mentions of everyone.
var markup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "(at)")

func newMessage(config Config, findings []report.Finding) message {
	heading := strings.TrimSpace(config.Prefix + " unmoor")
	if config.DryRun {
		heading += " (dry run)"
	}
	lines := []string{heading + ":"}
	for _, finding := range findings[:min(len(findings), mostLines)] {
		lines = append(lines, markup.Replace(text.Plain(line(finding))))
	}
	if more := len(findings) - mostLines; more > 0 {
		lines = append(lines, "and "+text.Count(more, "more finding"))
	}
	return message{Version: report.Version, Text: strings.Join(lines, "\n"), DryRun: config.DryRun, Findings: findings}
}

func line(finding report.Finding) string {
	if repaired(finding) {
		return fmt.Sprintf("Repaired %s: %s", finding.Code, finding.Summary)
	}
	if finding.Has(report.Planned) {
		return fmt.Sprintf("Would repair %s: %s", finding.Code, finding.Summary)
	}
	next := finding.Remedy
	for i, action := range finding.Actions {
		if action.Result == report.Failed {
			next = fmt.Sprintf("%s on %s failed: %s", action.Type, action.Target, action.Detail)
			break
		}
		if i == 0 && action.Detail != "" {
			next = "Not repaired: " + action.Detail
		}
	}
	return fmt.Sprintf("%s %s: %s %s", strings.ToUpper(string(finding.Severity)), finding.Code, finding.Summary, next)
}
