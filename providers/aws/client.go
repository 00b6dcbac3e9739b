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

// actions are the methods of the SDK's client that unmoor calls. If client held the
// SDK's itself, the linker would keep all of EC2's API for reflection: a quarter of the program.
type actions struct {
	DescribeInstances            sdkCall[*ec2.DescribeInstancesInput, ec2.DescribeInstancesOutput]
	DescribeInstanceAttribute    sdkCall[*ec2.DescribeInstanceAttributeInput, ec2.DescribeInstanceAttributeOutput]
	DescribeInstanceTypes        sdkCall[*ec2.DescribeInstanceTypesInput, ec2.DescribeInstanceTypesOutput]
	DescribeSpotInstanceRequests sdkCall[*ec2.DescribeSpotInstanceRequestsInput, ec2.DescribeSpotInstanceRequestsOutput]
	DescribeVolumes              sdkCall[*ec2.DescribeVolumesInput, ec2.DescribeVolumesOutput]
	DetachVolume                 sdkCall[*ec2.DetachVolumeInput, ec2.DetachVolumeOutput]
	StartInstances               sdkCall[*ec2.StartInstancesInput, ec2.StartInstancesOutput]
	StopInstances                sdkCall[*ec2.StopInstancesInput, ec2.StopInstancesOutput]
}

func actionsOf(sdk *ec2.Client) actions {
	return actions{
		sdk.DescribeInstances, sdk.DescribeInstanceAttribute, sdk.DescribeInstanceTypes, sdk.DescribeSpotInstanceRequests,
		sdk.DescribeVolumes, sdk.DetachVolume, sdk.StartInstances, sdk.StopInstances,
	}
}

type client struct {
	ec2 actions
	// EC2 keeps a token bucket for each action, which the CSI driver shares.
	// These take at most four fifths of each.
	instanceReads, volumeReads, otherReads, detaches, stops, starts *rate.Limiter
}

func newClient(sdk aws.Config, onCall func()) *client {
	if sdk.HTTPClient == nil {
		sdk.HTTPClient = awshttp.NewBuildableClient()
	}
	return &client{
		ec2: actionsOf(ec2.NewFromConfig(sdk, func(o *ec2.Options) {
			o.HTTPClient = observedClient{o.HTTPClient, onCall}
			// AWS_MAX_ATTEMPTS would otherwise be wrapped round every retryer.
			o.RetryMaxAttempts = 0
			o.Retryer = retry.NewStandard(func(s *retry.StandardOptions) {
				s.Backoff = retry.BackoffDelayerFunc(backoff)
				s.RateLimiter = ratelimit.None
			})
		})),
		instanceReads: rate.NewLimiter(16, 80),
		volumeReads:   rate.NewLimiter(16, 80),
		otherReads:    rate.NewLimiter(8, 40),
		detaches:      rate.NewLimiter(4, 40),
		stops:         rate.NewLimiter(1, 4),
		starts:        rate.NewLimiter(1, 4),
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
func paced[In, Out any](ctx context.Context, bucket *rate.Limiter, call sdkCall[In, Out], input In, options ...func(*ec2.Options)) (*Out, error) {
	if err := bucket.Wait(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return call(ctx, input, options...)
}
