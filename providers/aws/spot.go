package aws

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/unmoor/unmoor/providers"
)

// spotRequests returns the Spot requests behind some instances, by their ids.
func (c *client) spotRequests(ctx context.Context, instances []*instance) (map[string]types.SpotInstanceRequest, error) {
	requests := map[string]types.SpotInstanceRequest{}
	for batch := range slices.Chunk(instances, batchSize) {
		var ids []string
		for _, one := range batch {
			ids = append(ids, one.spotRequest)
		}
		// With no MaxResults, the answer comes whole.
		reply, err := paced(ctx, c.otherReads, c.ec2.DescribeSpotInstanceRequests, &ec2.DescribeSpotInstanceRequestsInput{
			Filters: []types.Filter{{Name: new("spot-instance-request-id"), Values: ids}},
		})
		if err == nil && reply.SpotInstanceRequests == nil {
			err = errNotAnAnswer
		}
		if err != nil {
			return nil, explain("DescribeSpotInstanceRequests", err)
		}
		for _, request := range reply.SpotInstanceRequests {
			requests[aws.ToString(request.SpotInstanceRequestId)] = request
		}
	}
	return requests, nil
}

// settleInterrupted tells the Spot instances that an interruption stopped from
// those that it hibernated. Their own records are alike; only their requests
// differ. Without the right to read those, they stay Unknown and say why.
func (c *client) settleInterrupted(ctx context.Context, instances []*instance) {
	interrupted := slices.DeleteFunc(slices.Clone(instances), func(one *instance) bool { return !one.interrupted })
	requests, err := c.spotRequests(ctx, interrupted)
	for _, one := range interrupted {
		switch {
		case err != nil:
			one.Status += " (" + err.Error() + ")"
		case requests[one.spotRequest].InstanceInterruptionBehavior == types.InstanceInterruptionBehaviorStop:
			one.State, one.Status, one.cannotStop = providers.Stopped, string(types.InstanceStateNameStopped), ""
		}
	}
}
