package service

import (
	"cmp"
	"errors"
	"runtime/debug"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
)

// largeCluster is the number of nodes and volumes from which a sweep's memory is worth giving back.
const largeCluster = 1000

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

// record takes each of the scheduler's updates. It must not block.
func (s *service) record(update shared.Update) {
	if s.Engine.OnUpdate != nil {
		s.Engine.OnUpdate(update)
	}
	result := update.Report
	s.Metrics.Report(result, update.Actions)
	if s.Engine.Recorder != nil {
		s.Engine.Recorder.Note(update)
	}
	if update.Sweep {
		s.Metrics.Sweep(result)
		s.Log.Info("swept", "nodes", result.Checked.Nodes, "volumes", result.Checked.Volumes, "findings", len(result.Findings))
		if result.Checked.Volumes+result.Checked.Nodes > largeCluster {
			// A sweep holds the whole cluster, and minutes of idling follow.
			time.AfterFunc(time.Second, debug.FreeOSMemory)
		}
	}
	if update.Err != nil {
		s.Metrics.Error()
		s.Log.Error("cannot read the cluster", "error", update.Err)
	}
	if news := s.warned.note(result, update.Sweep); update.Repeat && !news {
		return
	}
	s.logFindings(result)
	if s.bus != nil {
		if err := s.publish(update); err != nil {
			s.Log.Warn("an outcome was not published", "error", err)
		}
	}
}

func (s *service) logFindings(result report.Report) {
	for _, finding := range result.Findings {
		log := s.Log.With("code", finding.Code)
		if finding.Outcome != "" {
			log = log.With("outcome", finding.Outcome)
		}
		switch {
		case finding.Outcome == report.RepairPlanned:
			log.Warn(finding.Summary, "planned", len(finding.Actions))
		case finding.NeedsPerson():
			log.Warn(finding.Summary, "remedy", cmp.Or(finding.Obstacle(), finding.Remedy))
		case finding.Outcome == report.Repaired:
			log.Info(finding.Summary, "repaired", true)
			for _, pod := range finding.Pods {
				log.Info("a pod is Ready", "pod", pod.Pod.Namespace+"/"+pod.Pod.Name, "node", pod.Node, "downSeconds", pod.DownSeconds)
			}
		}
	}
}

func (s *service) publish(update shared.Update) error {
	data := outcomeData{DryRun: s.Engine.Config.DryRun, Signals: []signalRef{}}
	for _, signal := range update.Signals {
		data.Signals = append(data.Signals, signalRef{signal.ID, signal.Kind, signal.Node})
	}
	if update.Err != nil {
		data.Error = update.Err.Error()
	}
	if update.Err == nil || len(update.Report.Findings) > 0 {
		data.Report = &update.Report
	}
	for {
		err := s.bus.PublishOutcome(data)
		findings := update.Report.Findings
		if !errors.Is(err, nats.ErrMaxPayload) || len(findings) == 0 && len(data.Signals) <= 1 {
			return err
		}
		// The worst findings come first.
		update.Report.Findings = findings[:len(findings)/2]
		data.Signals, data.Truncated = data.Signals[:(len(data.Signals)+1)/2], true
	}
}
