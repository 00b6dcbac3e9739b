package lambda

import (
	"cmp"
	"context"
	"errors"
	"slices"

	wire "github.com/aws/aws-lambda-go/events"
	"golang.org/x/sync/errgroup"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/functions/internal/serverless"
	"github.com/unmoor/unmoor/shared/report"
)

// separateLooks bounds the memory that a failed batch's second pass takes.
const separateLooks = 4

// handleBatch names the messages that are worth another delivery. A malformed
// one is logged and acknowledged, so it blocks nothing behind it.
func (i invocation) handleBatch(ctx context.Context, batch []events.SQSMessage) wire.SQSEventResponse {
	var signals []events.Signal
	for n, message := range batch {
		if message.Err != nil {
			serverless.GiveUp(i.log, message.Err)
		}
		batch[n].Signals = slices.DeleteFunc(message.Signals, func(s events.Signal) bool { return s.Kind == events.MachineWarning })
		signals = append(signals, batch[n].Signals...)
	}
	unfinished := i.lookAtAll(ctx, signals)

	failures := []wire.SQSBatchItemFailure{}
	for _, message := range batch {
		behindFailure := message.FIFO && len(failures) > 0
		if behindFailure || slices.ContainsFunc(message.Signals, func(s events.Signal) bool { return unfinished[s.ProviderID] }) {
			failures = append(failures, wire.SQSBatchItemFailure{ItemIdentifier: message.ID})
		}
	}
	return wire.SQSEventResponse{BatchItemFailures: failures}
}

// lookAtAll returns the providerIDs that need a retry; a sweep's is empty. One
// look serves the batch. Its report does not say which signal it left
// unfinished, so each then gets a look of its own, unless the cloud is failing.
func (i invocation) lookAtAll(ctx context.Context, signals []events.Signal) map[string]bool {
	// Of several events for one machine, the newest stands for all.
	slices.SortFunc(signals, func(a, b events.Signal) int {
		return cmp.Or(cmp.Compare(a.ProviderID, b.ProviderID), b.Time.Compare(a.Time))
	})
	signals = slices.CompactFunc(signals, func(a, b events.Signal) bool { return a.ProviderID == b.ProviderID })

	result, err := i.cluster.Look(ctx, i.log, signals)
	errs := slices.Repeat([]error{err}, len(signals))
	partly := errors.Is(err, serverless.ErrUnfinished) || errors.Is(err, serverless.ErrTooEarly)
	if partly && len(signals) > 1 && !serverless.Found(result.Report, report.CloudUnavailable) {
		var looks errgroup.Group
		looks.SetLimit(separateLooks)
		for n := range signals {
			looks.Go(func() error {
				if ctx.Err() == nil {
					_, errs[n] = i.cluster.Look(ctx, i.log, signals[n:n+1])
				}
				return nil
			})
		}
		_ = looks.Wait()
	}

	unfinished := map[string]bool{}
	for n, signal := range signals {
		if errs[n] != nil {
			unfinished[signal.ProviderID] = true
			i.log.Warn("left an event for SQS to deliver again", "event", signal.ID, "error", errs[n])
		}
	}
	return unfinished
}
