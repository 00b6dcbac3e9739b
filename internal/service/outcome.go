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

// record counts, logs and publishes what came of a batch.
func (s *service) record(ctx context.Context, outcome subscriber.Outcome) {
	cutShort := ctx.Err() != nil
	switch {
	case outcome.Err != nil && cutShort:
		return
	case outcome.Err != nil:
		s.Metrics.Error()
		s.Log.Error("cannot look at the cluster", "error", outcome.Err)
	case outcome.Signals[0].Kind == events.Sweep && !cutShort:
		s.Metrics.Sweep(outcome.Report)
		checked := outcome.Report.Checked
		s.Log.Info("swept", "nodes", checked.Nodes, "volumes", checked.Volumes, "findings", len(outcome.Report.Findings))
		// A sweep holds the whole cluster, and minutes of idling follow.
		defer debug.FreeOSMemory()
	}
	s.Metrics.Report(outcome.Report)

	wrote := func(f report.Finding) bool { return f.Has(report.Done) || f.Has(report.Failed) }
	if outcome.Repeat && !slices.ContainsFunc(outcome.Report.Findings, wrote) {
		return
	}
	for _, finding := range outcome.Report.Findings {
		switch {
		case finding.NeedsPerson():
			s.Log.Warn(finding.Summary, "code", finding.Code, "remedy", finding.Remedy)
		case finding.Has(report.Done):
			s.Log.Info(finding.Summary, "code", finding.Code, "repaired", true)
		}
	}
	if err := s.publish(outcome); err != nil {
		s.Log.Warn("an outcome was not published", "error", err)
	}
}

func (s *service) publish(outcome subscriber.Outcome) error {
	data := outcomeData{DryRun: s.Engine.DryRun}
	for _, signal := range outcome.Signals {
		data.Signals = append(data.Signals, signalRef{signal.ID, signal.Kind, signal.Node})
	}
	if outcome.Err != nil {
		data.Error = outcome.Err.Error()
	} else {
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
