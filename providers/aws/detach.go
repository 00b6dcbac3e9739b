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
		return fmt.Errorf("%w: %w", providers.ErrNotDone, err)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	sent := false
	reply, err := c.ec2.DetachVolume(ctx, detachInput(request), noRetries, func(o *ec2.Options) {
		o.HTTPClient = observedClient{o.HTTPClient, func() { sent = true }}
	})
	switch {
	case err == nil && reply.VolumeId == nil:
		return explain("DetachVolume", errNotAnAnswer)
	case err == nil:
		return nil
	case !sent || unreachable(err) || refused(err):
		return fmt.Errorf("%w: %w", providers.ErrNotDone, explain("DetachVolume", err))
	default:
		return explain("DetachVolume", err)
	}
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
	found, err := c.getInstances(ctx, []string{string(machine)})
	if err != nil {
		return explain("DescribeInstances", err)
	}
	if len(found) != 1 {
		return fmt.Errorf("instance %s was not found, so %s may be its root volume", machine, disk)
	}
	now := found[0]
	if now.root == disk || slices.ContainsFunc(request.Disk.Holders, func(h providers.Holder) bool { return h.Boot }) {
		return fmt.Errorf("%s is a root volume", disk)
	}
	if now.State != providers.Stopped && now.State != providers.Gone {
		return fmt.Errorf("instance %s is %s", machine, now.Status)
	}
	return nil
}

// CheckDetach asks IAM about this very volume and instance, so a policy that is
// limited by tags is tested too.
func (c *client) CheckDetach(ctx context.Context, request providers.Detach) error {
	if err := checkIDs(request); err != nil {
		return err
	}
	input := detachInput(request)
	input.DryRun = new(true)
	_, err := paced(ctx, c.detaches, c.ec2.DetachVolume, input, noRetries)
	switch {
	case errorCode(err) == "DryRunOperation":
		return nil
	case err == nil:
		return explain("DetachVolume", errNotAnAnswer)
	default:
		return explain("DetachVolume", err)
	}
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
