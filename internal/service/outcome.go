package service

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/functions/subscriber"
	"github.com/unmoor/unmoor/shared/report"
)

// outcomeData is the data of an unmoor.outcome.v1 event.
type outcomeData struct {
	Signals []signalRef    `json:"signals"`
	DryRun  bool           `json:"dryRun"`
	Report  *report.Report `json:"report,omitempty"`
	Error   string         `json:"error,omitempty"`
	// Truncated means that signals and findings were left out to fit a NATS message.
	Truncated bool `json:"truncated,omitempty"`
}

type signalRef struct {
	ID   string      `json:"id,omitempty"`
	Kind events.Kind `json:"kind"`
	Node string      `json:"node,omitempty"`
}

// record takes what came of each batch.
func (s *service) record(ctx context.Context, outcome subscriber.Outcome) {
	cutShort := ctx.Err() != nil
	// A look that ends in an error may have repaired something first.
	swept := outcome.Signals[0].Kind == events.Sweep && outcome.Err == nil && !cutShort
	s.reported(outcome.Report, swept)
	worse := s.warned.note(outcome.Report, swept)
	if outcome.Err != nil && cutShort && len(outcome.Report.Findings) == 0 {
		return
	}
	if outcome.Err != nil && !cutShort {
		s.Metrics.Error()
		s.Log.Error("cannot look at the cluster", "error", outcome.Err)
	}

	wrote := func(f report.Finding) bool { return f.Has(report.Done) || f.Has(report.Failed) }
	if outcome.Repeat && !worse && !slices.ContainsFunc(outcome.Report.Findings, wrote) {
		return
	}
	s.logFindings(outcome.Report)
	if err := s.publish(outcome); err != nil {
		s.Log.Warn("an outcome was not published", "error", err)
	}
}

// reported is where every finished report passes, repeated looks too. Only one
// of the whole cluster shows that an earlier finding has gone. It is called
// concurrently, and before the batch is acknowledged, so it must not block.
func (s *service) reported(result report.Report, wholeCluster bool) {
	s.Metrics.Report(result)
	s.Engine.Notifier.TellLater(result, wholeCluster)
	if wholeCluster {
		s.Metrics.Sweep(result)
		s.Log.Info("swept", "nodes", result.Checked.Nodes, "volumes", result.Checked.Volumes, "findings", len(result.Findings))
		// A sweep holds the whole cluster, and minutes of idling follow.
		debug.FreeOSMemory()
	}
}

func (s *service) logFindings(result report.Report) {
	for _, finding := range result.Findings {
		switch {
		case finding.Has(report.Planned):
			s.Log.Warn(finding.Summary, "code", finding.Code, "planned", len(finding.Actions))
		case finding.NeedsPerson():
			s.Log.Warn(finding.Summary, "code", finding.Code, "remedy", finding.Remedy)
		case finding.Has(report.Done):
			s.Log.Info(finding.Summary, "code", finding.Code, "repaired", true)
		}
	}
}

func (s *service) publish(outcome subscriber.Outcome) error {
	data := outcomeData{DryRun: s.Engine.DryRun}
	for _, signal := range outcome.Signals {
		data.Signals = append(data.Signals, signalRef{signal.ID, signal.Kind, signal.Node})
	}
	if outcome.Err != nil {
		data.Error = outcome.Err.Error()
	}
	if outcome.Err == nil || len(outcome.Report.Findings) > 0 {
		data.Report = &outcome.Report
	}
	for {
		err := s.bus.PublishOutcome(data)
		findings := outcome.Report.Findings
		if !errors.Is(err, nats.ErrMaxPayload) || len(findings) == 0 && len(data.Signals) == 1 {
			return err
		}
		// The worst findings come first.
		outcome.Report.Findings = findings[:len(findings)/2]
		data.Signals, data.Truncated = data.Signals[:(len(data.Signals)+1)/2], true
	}
}
