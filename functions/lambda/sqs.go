package lambda

import (
	"cmp"
	"context"
	"errors"
	"slices"

	wire "github.com/aws/aws-lambda-go/events"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/functions/internal/serverless"
)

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
// look, and so one read of the cluster, serves the batch.
func (i invocation) lookAtAll(ctx context.Context, signals []events.Signal) map[string]bool {
	// Of several events for one machine, the newest stands for all.
	slices.SortFunc(signals, func(a, b events.Signal) int {
		return cmp.Or(cmp.Compare(a.ProviderID, b.ProviderID), b.Time.Compare(a.Time))
	})
	signals = slices.CompactFunc(signals, func(a, b events.Signal) bool { return a.ProviderID == b.ProviderID })

	answer, err := i.cluster.Look(ctx, i.log, signals)
	if err == nil {
		return nil
	}
	// Any other error is the whole look's, and so every signal's.
	if errors.Is(err, serverless.ErrUnfinished) || errors.Is(err, serverless.ErrTooEarly) {
		signals = serverless.WorthRetrying(answer.Report, signals)
	}
	unfinished := map[string]bool{}
	for _, signal := range signals {
		unfinished[signal.ProviderID] = true
		i.log.Warn("left an event for SQS to deliver again", "event", signal.ID, "error", err)
	}
	return unfinished
}
