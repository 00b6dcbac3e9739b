package aws

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"golang.org/x/time/rate"

	"github.com/unmoor/unmoor/providers"
)

var errNoInstanceID = errors.New("a stop or a start needs an instance id")

func (c *client) PowerOff(ctx context.Context, request providers.Power) error {
	now, err := c.preparePower(ctx, c.stops, request.Machine)
	switch {
	case err != nil:
		return notDone(err)
	case now.cannotStop != "":
		return notDone(fmt.Errorf("instance %s cannot be stopped: %s", now.ID, now.cannotStop))
	case !request.Machine.StartedAt.IsZero() && now.launched.After(request.Machine.StartedAt):
		return notDone(fmt.Errorf("instance %s has been started again since it was read", now.ID))
	}
	reply, err := sendOnce(ctx, "StopInstances", request.NotAfter, c.ec2.StopInstances, stopInput(now.ID))
	if err == nil && len(reply.StoppingInstances) == 0 {
		return explain("StopInstances", errNotAnAnswer)
	}
	return err
}

// stopInput needs both flags: Force alone still waits for the guest to shut down.
func stopInput(id providers.MachineID) *ec2.StopInstancesInput {
	return &ec2.StopInstancesInput{InstanceIds: []string{string(id)}, Force: new(true), SkipOsShutdown: new(true)}
}

func (c *client) PowerOn(ctx context.Context, request providers.Power) error {
	now, err := c.preparePower(ctx, c.starts, request.Machine)
	if err != nil {
		return notDone(err)
	}
	// A start would also wake a hibernated instance, with its old mounts.
	if now.State != providers.Stopped {
		return notDone(fmt.Errorf("instance %s is %s", now.ID, now.Status))
	}
	reply, err := sendOnce(ctx, "StartInstances", request.NotAfter, c.ec2.StartInstances, &ec2.StartInstancesInput{InstanceIds: []string{string(now.ID)}})
	if err == nil && len(reply.StartingInstances) == 0 {
		return explain("StartInstances", errNotAnAnswer)
	}
	return err
}

// preparePower waits for its turn and then reads the instance again, because
// neither call takes a precondition.
func (c *client) preparePower(ctx context.Context, bucket *rate.Limiter, machine providers.Machine) (instance, error) {
	if !instanceID.MatchString(string(machine.ID)) {
		return instance{}, errNoInstanceID
	}
	if err := bucket.Wait(ctx); err != nil {
		return instance{}, err
	}
	return c.getInstance(ctx, machine.ID)
}

// CheckPower also tries the read without which no running instance is fenced.
func (c *client) CheckPower(ctx context.Context, request providers.Power) error {
	if !instanceID.MatchString(string(request.Machine.ID)) {
		return errNoInstanceID
	}
	stop := stopInput(request.Machine.ID)
	stop.DryRun = new(true)
	return errors.Join(
		dryRun(ctx, "StopInstances", c.stops, c.ec2.StopInstances, stop),
		dryRun(ctx, "StartInstances", c.starts, c.ec2.StartInstances, &ec2.StartInstancesInput{InstanceIds: stop.InstanceIds, DryRun: new(true)}),
		dryRun(ctx, "DescribeInstanceTypes", c.otherReads, c.ec2.DescribeInstanceTypes, &ec2.DescribeInstanceTypesInput{DryRun: new(true)}),
	)
}
