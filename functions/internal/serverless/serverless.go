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

// stillNews is the age at which later sweeps have overtaken an event.
const stillNews = 10 * time.Minute

var (
	// ErrSetUp marks a fault in the function's variables, secret or role.
	ErrSetUp = errors.New("the function is set up wrongly")
	// ErrUnfinished is the error of a look whose report asks for a retry.
	ErrUnfinished = errors.New("a repair or a read failed or was cut short, and a retry will resume it: the log has the findings")
	// ErrTooEarly is the error of a look that came before the death that its event
	// told of. A cloud's reads can lag, and it may send no second event.
	ErrTooEarly = errors.New("the machine is not dead yet, and a retry will look again")
)

// Answer is the result of an invocation that asks for no retry.
type Answer struct {
	report.Report
	// Error says why the event was given up.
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
	case err == nil && len(WorthRetrying(result, signals)) > 0:
		retry = ErrTooEarly
	}
	// A look that failed may have made repairs first.
	logFindings(ctx, log, result, retry != nil)
	if err != nil && retry == nil {
		return GiveUp(log, err), nil
	}
	// The modules raise an alarm when this line stops, so sweeps that keep failing must not write it.
	if err == nil && !result.Retry && slices.ContainsFunc(signals, isSweep) {
		log.Info("swept", "findings", len(result.Findings), "checked", result.Checked, "notChecked", result.NotChecked)
	}
	return Answer{Report: result}, retry
}

// WorthRetrying returns those of a look's signals that another delivery can help:
// the ones that failed, and news of a death that the cloud does not show yet.
func WorthRetrying(result report.Report, signals []events.Signal) (again []events.Signal) {
	stillRunning := slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.Code == report.MachineStillRunning })
	// A stopping machine whose kubelet still renews has no finding. Any other finding,
	// such as a pause or a missing right, holds the node back however often we look.
	notDeadYet := stillRunning || len(result.Findings) == 0
	// A sweep takes the other signals in, and the report then does not tell them apart.
	anyOfThem := stillRunning && slices.ContainsFunc(signals, isSweep)
	for n, signal := range signals {
		failed := slices.Contains(result.Unfinished, report.Unfinished{Signal: n, Retry: true})
		watched := slices.Contains(result.Unfinished, report.Unfinished{Signal: n})
		news := signal.Kind == events.MachineDown && time.Since(signal.Time) <= stillNews
		if failed || news && (watched && notDeadYet || anyOfThem) {
			again = append(again, signal)
		}
	}
	return again
}

func isSweep(signal events.Signal) bool { return signal.Kind == events.Sweep }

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
