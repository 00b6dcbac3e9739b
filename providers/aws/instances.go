package aws

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/unmoor/unmoor/providers"
)

// instance is a machine with what else of its record bears on a write.
type instance struct {
	providers.Machine
	// root is the volume that Machine.Disks leaves out.
	root        providers.DiskID
	kind        types.InstanceType
	spotRequest string
	// interrupted means that only its Spot request tells whether it is hibernated.
	interrupted bool

	// These go into the Machine when Query.Power asks.
	launched   time.Time
	cannotStop string
	changing   bool
}

// findInstances uses a filter, since one missing id fails a call by ids.
func (c *client) findInstances(ctx context.Context, ids []string) ([]instance, error) {
	return c.describeInstances(ctx, ec2.DescribeInstancesInput{
		Filters:    []types.Filter{{Name: new("instance-id"), Values: ids}},
		MaxResults: new(int32(1000)),
	})
}

// getInstances names the instances, which works while another zone is down.
func (c *client) getInstances(ctx context.Context, ids []string) ([]instance, error) {
	found, err := c.describeInstances(ctx, ec2.DescribeInstancesInput{InstanceIds: ids}, noRetries)
	if len(ids) == 1 && errorCode(err) == "InvalidInstanceID.NotFound" {
		return nil, nil
	}
	return found, err
}

// getInstance is the last read before a write.
func (c *client) getInstance(ctx context.Context, id providers.MachineID) (instance, error) {
	found, err := c.getInstances(ctx, []string{string(id)})
	if err != nil {
		return instance{}, explain("DescribeInstances", err)
	}
	if len(found) != 1 {
		return instance{}, fmt.Errorf("instance %s was not found", id)
	}
	c.settleInterrupted(ctx, []*instance{&found[0]})
	return found[0], nil
}

func (c *client) describeInstances(ctx context.Context, input ec2.DescribeInstancesInput, options ...func(*ec2.Options)) ([]instance, error) {
	// Otherwise Auto Mode's instances may be hidden, and would seem to be gone.
	input.IncludeManagedResources = new(true)
	var found []instance
	for {
		page, err := paced(ctx, c.instanceReads, c.ec2.DescribeInstances, &input, options...)
		if err != nil {
			return nil, err
		}
		if page.Reservations == nil {
			return nil, errNotAnAnswer
		}
		for _, reservation := range page.Reservations {
			for i := range reservation.Instances {
				found = append(found, toInstance(&reservation.Instances[i]))
			}
		}
		if input.NextToken = page.NextToken; aws.ToString(page.NextToken) == "" {
			return found, nil
		}
	}
}

func toInstance(from *types.Instance) instance {
	to := instance{Machine: providers.Machine{
		ID:         providers.MachineID(aws.ToString(from.InstanceId)),
		Name:       aws.ToString(from.PrivateDnsName),
		Tags:       tagMap(from.Tags),
		DisksKnown: true,
	}}
	to.State, to.Status = stateOf(from)
	to.Stopping = isIn(from, types.InstanceStateNameStopping, types.InstanceStateNameShuttingDown)
	to.changing = to.Stopping || isIn(from, types.InstanceStateNamePending)
	to.kind, to.launched, to.cannotStop = from.InstanceType, aws.ToTime(from.LaunchTime), whyNoStop(from, to.Tags)
	to.spotRequest = aws.ToString(from.SpotInstanceRequestId)
	to.interrupted = isIn(from, types.InstanceStateNameStopped) && reasonOf(from) == spotInterruption && !canHibernate(from) && to.spotRequest != ""
	if from.Placement != nil {
		to.Zone = aws.ToString(from.Placement.AvailabilityZone)
	}
	for _, address := range []*string{from.PrivateIpAddress, from.PublicIpAddress, from.Ipv6Address} {
		if aws.ToString(address) != "" {
			to.Addresses = append(to.Addresses, *address)
		}
	}
	for _, mapping := range from.BlockDeviceMappings {
		if mapping.Ebs == nil || mapping.Ebs.Status == types.AttachmentStatusDetached {
			continue
		}
		disk := providers.DiskID(aws.ToString(mapping.Ebs.VolumeId))
		if aws.ToString(mapping.DeviceName) == aws.ToString(from.RootDeviceName) {
			to.root = disk
		} else {
			to.Disks = append(to.Disks, disk)
		}
	}
	slices.Sort(to.Disks)
	return to
}

func stateOf(from *types.Instance) (providers.State, string) {
	if from.State == nil {
		return providers.Unknown, "EC2 gave no state"
	}
	switch name := from.State.Name; name {
	case types.InstanceStateNameRunning:
		return providers.Running, string(name)
	case types.InstanceStateNameTerminated:
		return providers.Gone, string(name)
	case types.InstanceStateNameStopped:
		if mayBeHibernated(from) {
			return providers.Unknown, "stopped, and may be hibernated"
		}
		return providers.Stopped, string(name)
	default:
		return providers.Unknown, string(name)
	}
}

func isIn(from *types.Instance, states ...types.InstanceStateName) bool {
	return from.State != nil && slices.Contains(states, from.State.Name)
}

// spotInterruption is the reason for a stop and for a hibernation alike. Spot
// can hibernate an instance that is not configured for it.
const spotInterruption = "Server.SpotInstanceShutdown"

// mayBeHibernated errs on the side of yes.
func mayBeHibernated(from *types.Instance) bool {
	switch reasonOf(from) {
	case "Client.UserInitiatedShutdown": // A stop through the API, such as a fence.
		return false
	case "Client.UserInitiatedHibernate", spotInterruption:
		return true
	default:
		return canHibernate(from)
	}
}

func canHibernate(from *types.Instance) bool {
	return from.HibernationOptions != nil && aws.ToBool(from.HibernationOptions.Configured)
}

func reasonOf(from *types.Instance) string {
	if from.StateReason == nil {
		return ""
	}
	return aws.ToString(from.StateReason.Code)
}

func tagMap(tags []types.Tag) map[string]string {
	if len(tags) == 0 {
		return nil
	}
	byKey := make(map[string]string, len(tags))
	for _, tag := range tags {
		byKey[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return byKey
}
