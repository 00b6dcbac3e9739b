// Package lambda runs the engine as an AWS Lambda function, for EventBridge
// events, SQS batches of them, and schedules.
package lambda

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/functions/internal/serverless"
	"github.com/unmoor/unmoor/providers"
)

// Start serves invocations and never returns. Settings come from the
// environment, and nothing is read or dialled before an event needs it.
func Start(clouds ...providers.Provider) {
	f := function{log: slog.New(slog.NewJSONHandler(os.Stderr, nil))}
	for _, cloud := range clouds {
		f.clouds = append(f.clouds, &keptProvider{Provider: cloud})
	}
	lambda.Start(f)
}

type function struct {
	log    *slog.Logger
	clouds []providers.Provider
}

// invocation signs in to the cluster afresh, so a warm function never holds an
// expired token or a kubeconfig that has been rotated.
type invocation struct {
	log     *slog.Logger
	cluster *serverless.Cluster
}

// Invoke returns an error exactly when a retry can help, since Lambda retries
// on any error.
func (f function) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	ctx, cancel := serverless.BeforeDeadline(ctx)
	defer cancel()
	request, _ := lambdacontext.FromContext(ctx)
	log := f.log.With("requestId", request.AwsRequestID)
	call := invocation{log, &serverless.Cluster{Clouds: f.clouds, Log: log, Kube: kubeConfig}}

	if batch, ok := events.DecodeSQS(payload); ok {
		return json.Marshal(call.handleBatch(ctx, batch))
	}
	answer, err := call.handleEvent(ctx, payload)
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}

func (i invocation) handleEvent(ctx context.Context, payload []byte) (serverless.Answer, error) {
	signals, err := events.DecodeEventBridge(payload)
	if err != nil {
		return serverless.GiveUp(i.log, err), nil
	}
	return i.cluster.Look(ctx, i.log, signals)
}
