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

// StillNews is the age at which later sweeps have overtaken an event.
const StillNews = 10 * time.Minute

var (
	// ErrSetUp marks a fault in the function's variables, secret or role.
	ErrSetUp = errors.New("the function is set up wrongly")
	// ErrUnfinished is the error of a look whose report asks for a retry.
	ErrUnfinished = errors.New("a repair or a read failed or was cut short, and a retry will resume it: the log has the findings")
	// ErrTooEarly is the error of a look that came before the death that its event
	// told of. A cloud's reads can lag, and it may send no second event.
	ErrTooEarly = errors.New("the machine is not dead yet, and a retry will look again")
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
	var retry error
	switch {
	case err != nil && (ctx.Err() != nil || retryable(err)):
		retry = err
	case err == nil && result.Retry:
		retry = ErrUnfinished
	case err == nil && slices.ContainsFunc(signals, newsOfDeath) && Found(result, report.MachineStillRunning):
		retry = ErrTooEarly
	}
	// A look that failed may have made repairs first.
	logFindings(ctx, log, result, retry != nil)
	if err != nil && retry == nil {
		return GiveUp(log, err), nil
	}
	if err == nil && slices.ContainsFunc(signals, func(s events.Signal) bool { return s.Kind == events.Sweep }) {
		log.Info("swept", "findings", len(result.Findings), "checked", result.Checked, "notChecked", result.NotChecked)
	}
	return Answer{Report: result}, retry
}

func newsOfDeath(signal events.Signal) bool {
	return signal.Kind == events.MachineDown && time.Since(signal.Time) <= StillNews
}

// Found reports whether any finding has the code.
func Found(result report.Report, code report.Code) bool {
	return slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.Code == code })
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

// logFindings is how a report reaches a person: the platforms drop the answer to
// an event. Events of other clusters' machines leave no line.
func logFindings(ctx context.Context, log *slog.Logger, result report.Report, willRetry bool) {
	for _, finding := range result.Findings {
		// An info finding would be repeated at every sweep, for as long as it holds.
		if finding.Severity != report.Info || len(finding.Actions) > 0 {
			log.Log(ctx, levelOf(finding, willRetry), "finding", "finding", finding)
		}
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
