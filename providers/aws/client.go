package aws

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/time/rate"
)

const (
	// callTimeout bounds one call with its retries.
	callTimeout = 15 * time.Second
	maxBackoff  = 3 * time.Second
)

type client struct {
	ec2 *ec2.Client
	// EC2 keeps a token bucket for each action, which the CSI driver shares.
	// These take at most four fifths of each.
	instanceReads, volumeReads, detaches *rate.Limiter
}

func newClient(sdk aws.Config, onCall func()) *client {
	if sdk.HTTPClient == nil {
		sdk.HTTPClient = awshttp.NewBuildableClient()
	}
	return &client{
		ec2: ec2.NewFromConfig(sdk, func(o *ec2.Options) {
			o.HTTPClient = observedClient{o.HTTPClient, onCall}
			// AWS_MAX_ATTEMPTS would otherwise be wrapped round every retryer.
			o.RetryMaxAttempts = 0
			o.Retryer = retry.NewStandard(func(s *retry.StandardOptions) {
				s.Backoff = retry.BackoffDelayerFunc(backoff)
				s.RateLimiter = ratelimit.None
			})
		}),
		instanceReads: rate.NewLimiter(16, 80),
		volumeReads:   rate.NewLimiter(16, 80),
		detaches:      rate.NewLimiter(4, 40),
	}
}

// backoff adds Retry-After, which the SDK does not read, to its own delay. It
// gives up where waiting would turn a refusal into a timeout.
func backoff(attempt int, cause error) (time.Duration, error) {
	delay, err := retry.NewExponentialJitterBackoff(maxBackoff).BackoffDelay(attempt, cause)
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](cause); ok && reply.Response != nil && reply.Response.Response != nil {
		seconds, _ := strconv.ParseUint(reply.Response.Header.Get("Retry-After"), 10, 16)
		delay = max(delay, time.Duration(seconds)*time.Second)
	}
	if delay > callTimeout/3 {
		return 0, cause
	}
	return delay, err
}

type observedClient struct {
	next   ec2.HTTPClient
	onCall func()
}

func (o observedClient) Do(request *http.Request) (*http.Response, error) {
	o.onCall()
	return o.next.Do(request)
}

func noRetries(o *ec2.Options) { o.Retryer = aws.NopRetryer{} }

// paced makes one SDK call when the bucket allows it, within callTimeout.
func paced[In, Out any](ctx context.Context, bucket *rate.Limiter,
	call func(context.Context, In, ...func(*ec2.Options)) (*Out, error), input In, options ...func(*ec2.Options),
) (*Out, error) {
	if err := bucket.Wait(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return call(ctx, input, options...)
}
