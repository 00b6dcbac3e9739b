package aws

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"golang.org/x/time/rate"

	"github.com/unmoor/unmoor/providers"
)

// sdkCall is a method of the SDK's client.
type sdkCall[In, Out any] = func(context.Context, In, ...func(*ec2.Options)) (*Out, error)

// sendOnce makes a write, and marks with ErrNotDone the errors after which
// nothing can come of it.
func sendOnce[In, Out any](ctx context.Context, action string, notAfter time.Time, call sdkCall[In, Out], input In) (*Out, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	gate := &expiringClient{notAfter: notAfter}
	reply, err := call(ctx, input, noRetries, func(o *ec2.Options) { gate.next, o.HTTPClient = o.HTTPClient, gate })
	switch {
	case err == nil:
		return reply, nil
	case gate.expired != nil:
		return nil, gate.expired
	case !gate.sent || unreachable(err) || refused(err):
		return nil, notDone(explain(action, err))
	default:
		return nil, explain(action, err)
	}
}

// expiringClient checks the expiry beneath the SDK, which may first spend
// seconds on renewing a role's credentials.
type expiringClient struct {
	next     ec2.HTTPClient
	notAfter time.Time
	expired  error
	sent     bool
}

func (e *expiringClient) Do(request *http.Request) (*http.Response, error) {
	if e.expired = providers.BeforeExpiry(e.notAfter); e.expired != nil {
		return nil, e.expired
	}
	e.sent = true
	return e.next.Do(request)
}

// dryRun asks IAM about a write whose input has DryRun set. It names the very
// resources, so a policy that is limited by tags is tested too.
func dryRun[In, Out any](ctx context.Context, action string, bucket *rate.Limiter, call sdkCall[In, Out], input In) error {
	_, err := paced(ctx, bucket, call, input, noRetries)
	switch {
	case errorCode(err) == "DryRunOperation":
		return nil
	case err == nil:
		return explain(action, errNotAnAnswer)
	default:
		return explain(action, err)
	}
}

func notDone(cause error) error { return fmt.Errorf("%w: %w", providers.ErrNotDone, cause) }
