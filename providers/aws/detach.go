package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/unmoor/unmoor/providers"
)

func (c *client) Detach(ctx context.Context, request providers.Detach) error {
	if err := c.prepareDetach(ctx, request); err != nil {
		return notDone(err)
	}
	reply, err := sendOnce(ctx, "DetachVolume", request.NotAfter, c.ec2.DetachVolume, detachInput(request))
	if err == nil && reply.VolumeId == nil {
		return explain("DetachVolume", errNotAnAnswer)
	}
	return err
}

// prepareDetach waits for its turn, and only then looks at the instance: it may
// have started meanwhile, and only its own record names its root volume, which
// EC2 gives up without complaint once the instance has stopped.
func (c *client) prepareDetach(ctx context.Context, request providers.Detach) error {
	if err := checkIDs(request); err != nil {
		return err
	}
	if err := c.detaches.Wait(ctx); err != nil {
		return err
	}
	disk, machine := request.Disk.ID, request.Machine.ID
	now, err := c.getInstance(ctx, machine)
	if err != nil {
		return err
	}
	if now.root == disk || slices.ContainsFunc(request.Disk.Holders, func(h providers.Holder) bool { return h.Boot }) {
		return fmt.Errorf("%s is a root volume", disk)
	}
	if now.State != providers.Stopped && now.State != providers.Gone {
		return fmt.Errorf("instance %s is %s", machine, now.Status)
	}
	return nil
}

func (c *client) CheckDetach(ctx context.Context, request providers.Detach) error {
	if err := checkIDs(request); err != nil {
		return err
	}
	input := detachInput(request)
	input.DryRun = new(true)
	return dryRun(ctx, "DetachVolume", c.detaches, c.ec2.DetachVolume, input)
}

// checkIDs matters because EC2 reads a missing instance id as "from anyone".
func checkIDs(request providers.Detach) error {
	if !volumeID.MatchString(string(request.Disk.ID)) || !instanceID.MatchString(string(request.Machine.ID)) {
		return errors.New("a detach needs a volume id and an instance id")
	}
	return nil
}

func detachInput(request providers.Detach) *ec2.DetachVolumeInput {
	return &ec2.DetachVolumeInput{
		VolumeId:   new(string(request.Disk.ID)),
		InstanceId: new(string(request.Machine.ID)),
		Force:      new(request.Force),
	}
}
