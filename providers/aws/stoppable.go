package aws

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/unmoor/unmoor/providers"
)

const (
	groupTag = "aws:autoscaling:groupName"
	// mostTypes is EC2's limit on the instance types that one call names.
	mostTypes = 100
	// mostProtectionReads bounds the one fact that costs a call for each instance.
	mostProtectionReads = 8
)

var fleetTags = []string{"aws:ec2:fleet-id", "aws:ec2spot:fleet-request-id"}

// whyNoStop gives the reasons that an instance's own record shows.
func whyNoStop(from *types.Instance, tags map[string]string) string {
	switch {
	case from.Operator != nil && aws.ToBool(from.Operator.Managed):
		return "AWS manages it, as in EKS Auto Mode"
	case from.RootDeviceType == types.DeviceTypeInstanceStore:
		return "its root is an instance store, so it can only be terminated"
	case from.InstanceLifecycle == types.InstanceLifecycleTypeSpot && slices.ContainsFunc(fleetTags, func(key string) bool { return tags[key] != "" }):
		return "it is a fleet's Spot instance, which can only be terminated"
	case isIn(from, types.InstanceStateNameShuttingDown, types.InstanceStateNameTerminated):
		return "it is " + string(from.State.Name)
	case isIn(from, types.InstanceStateNameStopping, types.InstanceStateNameStopped) && mayBeHibernated(from):
		return "it may be hibernated, and a stop would leave its memory on its root volume"
	}
	return ""
}

// addPower answers Query.Power. It returns the instances of which all is known,
// since a fact that was left out would read as a stop that loses nothing.
func (c *client) addPower(ctx context.Context, instances []*instance) ([]*instance, error) {
	var off, alive []*instance
	for _, one := range instances {
		one.StartedAt, one.CannotStop, one.Busy, one.InGroup = one.launched, one.cannotStop, one.changing, one.Tags[groupTag] != ""
		if one.State == providers.Stopped || one.State == providers.Gone {
			off = append(off, one)
		} else {
			alive = append(alive, one)
		}
	}
	if err := c.addLocalDisks(ctx, alive); err != nil {
		return off, err
	}
	if err := c.addSpotLimits(ctx, alive); err != nil {
		return off, err
	}
	if len(alive) <= mostProtectionReads {
		for _, one := range alive {
			c.addProtection(ctx, one)
		}
	}
	return instances, nil
}

// addLocalDisks asks about instance types: an instance's own record lists no instance store.
func (c *client) addLocalDisks(ctx context.Context, instances []*instance) error {
	var kinds []types.InstanceType
	for _, one := range instances {
		kinds = append(kinds, one.kind)
	}
	slices.Sort(kinds)
	noStore := map[types.InstanceType]bool{}
	for batch := range slices.Chunk(slices.Compact(kinds), mostTypes) {
		reply, err := paced(ctx, c.otherReads, c.ec2.DescribeInstanceTypes, &ec2.DescribeInstanceTypesInput{InstanceTypes: batch})
		if err == nil && reply.InstanceTypes == nil {
			err = errNotAnAnswer
		}
		if err != nil {
			return explain("DescribeInstanceTypes", err)
		}
		for _, kind := range reply.InstanceTypes {
			noStore[kind.InstanceType] = !aws.ToBool(kind.InstanceStorageSupported)
		}
	}
	for _, one := range instances {
		one.LocalDisks = !noStore[one.kind]
	}
	return nil
}

func (c *client) addSpotLimits(ctx context.Context, instances []*instance) error {
	spot := slices.DeleteFunc(slices.Clone(instances), func(one *instance) bool { return one.spotRequest == "" || one.CannotStop != "" })
	requests, err := c.spotRequests(ctx, spot)
	if err != nil {
		return err
	}
	for _, one := range spot {
		if request := requests[one.spotRequest]; request.Type != types.SpotInstanceTypePersistent || aws.ToString(request.LaunchGroup) != "" {
			one.CannotStop = "it is a Spot instance whose request is not persistent, or is in a launch group, so it can only be terminated"
		}
	}
	return nil
}

// addProtection ignores a failure, because EC2 enforces stop protection anyway.
// The right to read it also shows an instance's user data, so it is not required.
func (c *client) addProtection(ctx context.Context, one *instance) {
	reply, err := paced(ctx, c.otherReads, c.ec2.DescribeInstanceAttribute, &ec2.DescribeInstanceAttributeInput{
		InstanceId: new(string(one.ID)), Attribute: types.InstanceAttributeNameDisableApiStop,
	}, noRetries)
	if err == nil && reply.DisableApiStop != nil && aws.ToBool(reply.DisableApiStop.Value) {
		one.CannotStop = cmp.Or(one.CannotStop, "it has stop protection (disableApiStop)")
	}
}
