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

var (
	// driverTags are put on volumes by the CSI drivers and the in-tree plugin.
	driverTags = []string{"ebs.csi.aws.com/cluster", "CSIVolumeName", "kubernetes.io/created-for/pvc/name"}
	// rootDevices are the names that EC2 keeps for root volumes.
	rootDevices = []string{"/dev/xvda", "/dev/sda1", "/dev/sda", "xvda"}
)

// findVolumes uses a filter, since one missing id fails a call by ids.
func (c *client) findVolumes(ctx context.Context, filter string, values []string) ([]providers.Disk, error) {
	input := &ec2.DescribeVolumesInput{
		Filters:                 []types.Filter{{Name: &filter, Values: values}},
		MaxResults:              new(int32(500)),
		IncludeManagedResources: new(true),
	}
	var found []providers.Disk
	for {
		page, err := paced(ctx, c.volumeReads, c.ec2.DescribeVolumes, input)
		if err != nil {
			return nil, err
		}
		if page.Volumes == nil {
			return nil, errNotAnAnswer
		}
		for i := range page.Volumes {
			if page.Volumes[i].State != types.VolumeStateDeleted {
				found = append(found, toDisk(&page.Volumes[i]))
			}
		}
		if input.NextToken = page.NextToken; aws.ToString(page.NextToken) == "" {
			return found, nil
		}
	}
}

func toDisk(from *types.Volume) providers.Disk {
	tags := tagMap(from.Tags)
	to := providers.Disk{
		ID:           providers.DiskID(aws.ToString(from.VolumeId)),
		Name:         cmp.Or(tags["CSIVolumeName"], tags["Name"]),
		Zone:         aws.ToString(from.AvailabilityZone),
		Shareable:    aws.ToBool(from.MultiAttachEnabled),
		MadeByDriver: slices.ContainsFunc(driverTags, func(key string) bool { return tags[key] != "" }),
		Busy:         from.State == types.VolumeStateCreating || from.State == types.VolumeStateDeleting,
	}
	inUse := from.State == types.VolumeStateInUse
	current := slices.DeleteFunc(slices.Clone(from.Attachments), func(a types.VolumeAttachment) bool {
		return a.State == types.VolumeAttachmentStateDetached
	})
	if inUse && len(current) == 0 {
		// The two halves of the record disagree, so the detach is not over yet.
		current = from.Attachments
	}
	for _, attachment := range current {
		to.Busy = to.Busy || attachment.State != types.VolumeAttachmentStateAttached
		to.Holders = append(to.Holders, toHolder(attachment))
	}
	if inUse && len(to.Holders) == 0 {
		to.Holders = []providers.Holder{{}}
	}
	slices.SortFunc(to.Holders, func(a, b providers.Holder) int { return cmp.Compare(a.Machine, b.Machine) })
	return to
}

// toHolder leaves Machine empty where a resource that AWS manages holds the volume.
func toHolder(from types.VolumeAttachment) providers.Holder {
	return providers.Holder{
		Machine: providers.MachineID(aws.ToString(from.InstanceId)),
		Boot:    slices.Contains(rootDevices, aws.ToString(from.Device)),
		Detaching: from.State == types.VolumeAttachmentStateDetaching ||
			from.State == types.VolumeAttachmentStateBusy || from.State == types.VolumeAttachmentStateDetached,
	}
}
