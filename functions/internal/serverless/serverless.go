// Package serverless is what the functions outside a cluster share: an engine
// kept between invocations, the choice of what to retry, and the log.
package serverless

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/report"
)

// wrapUpTime is kept back from the deadline, for the engine to stop between two
// steps and for the answer to be sent.
const wrapUpTime = 10 * time.Second

var (
	// ErrSetUp marks a fault in the function's variables, secret or role.
	ErrSetUp = errors.New("the function is set up wrongly")
	// ErrUnfinished is the error of a look whose report asks for a retry.
	ErrUnfinished = errors.New("a repair or a read failed or was cut short, and a retry will resume it: the log has the findings")
)

// Answer is the result of an invocation that needs no retry.
type Answer struct {
	report.Report
	// Error says why nothing could be done, when a retry would change nothing.
	Error string `json:"error,omitempty"`
}

// BeforeDeadline returns a context that ends before the platform ends the invocation.
func BeforeDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(ctx, deadline.Add(-min(wrapUpTime, time.Until(deadline)/3)))
	}
	return context.WithCancel(ctx)
}

// Look runs the engine. It returns an error exactly when a retry can help, since
// the platforms retry on any error. What only a person can fix is logged at
// level ERROR instead.
func (c *Cluster) Look(ctx context.Context, log *slog.Logger, signals []events.Signal) (Answer, error) {
	// A warning would cost a connection and lead to nothing.
	if !slices.ContainsFunc(signals, func(s events.Signal) bool { return s.Kind != events.MachineWarning }) {
		return nothingFound(), nil
	}
	result, err := c.handle(ctx, signals)
	if err != nil {
		if ctx.Err() != nil || retryable(err) {
			return Answer{}, err
		}
		return GiveUp(log, err), nil
	}
	logReport(ctx, log, signals, result)
	if result.Retry {
		return Answer{}, ErrUnfinished
	}
	return Answer{Report: result}, nil
}

// GiveUp logs and answers an event that no retry can help.
func GiveUp(log *slog.Logger, err error) Answer {
	log.Error("dropped an event that no retry can help", "error", err)
	answer := nothingFound()
	answer.Error = err.Error()
	return answer
}

func nothingFound() Answer {
	return Answer{Report: report.Report{Version: report.Version, Findings: []report.Finding{}}}
}

// logReport is how a report reaches a person: the platforms drop the answer to
// an event. Events of other clusters' machines leave no line.
func logReport(ctx context.Context, log *slog.Logger, signals []events.Signal, result report.Report) {
	for _, finding := range result.Findings {
		// An info finding would be repeated at every sweep, for as long as it holds.
		if finding.Severity != report.Info || len(finding.Actions) > 0 {
			log.Log(ctx, levelOf(finding, result.Retry), "finding", "finding", finding)
		}
	}
	if slices.ContainsFunc(signals, func(s events.Signal) bool { return s.Kind == events.Sweep }) {
		log.Info("swept", "findings", len(result.Findings), "checked", result.Checked, "notChecked", result.NotChecked)
	}
}

// levelOf keeps ERROR, which raises an alarm, for what no retry is dealing with.
func levelOf(finding report.Finding, willRetry bool) slog.Level {
	switch {
	case !finding.NeedsPerson():
		return slog.LevelInfo
	case willRetry:
		return slog.LevelWarn
	default:
		return slog.LevelError
	}
}
