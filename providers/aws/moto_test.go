package aws_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/aws"
	"github.com/unmoor/unmoor/test/lab/moto"
)

func TestAnInstancesLifeOnMoto(t *testing.T) {
	t.Parallel()
	ctx, endpoint := t.Context(), moto.Start(t)
	keys := credentials.NewStaticCredentialsProvider("moto", "moto", "")
	admin := ec2.New(ec2.Options{Region: "eu-west-1", BaseEndpoint: &endpoint, Credentials: keys})
	client, err := aws.New(aws.Config{Region: "eu-west-1", Endpoint: endpoint, Credentials: keys}).Connect(ctx, func() {})
	must(t, err)

	run, err := admin.RunInstances(ctx, &ec2.RunInstancesInput{
		ImageId: new("ami-0000abcd"), MinCount: new(int32(1)), MaxCount: new(int32(1)),
		InstanceType: types.InstanceTypeM5dLarge,
		Placement:    &types.Placement{AvailabilityZone: new("eu-west-1a")},
	})
	must(t, err)
	volume, err := admin.CreateVolume(ctx, &ec2.CreateVolumeInput{
		AvailabilityZone: new("eu-west-1a"), Size: new(int32(1)),
		TagSpecifications: []types.TagSpecification{{
			ResourceType: types.ResourceTypeVolume, Tags: []types.Tag{{Key: new("CSIVolumeName"), Value: new("pvc-1")}},
		}},
	})
	must(t, err)
	instance := run.Instances[0]
	_, err = admin.AttachVolume(ctx, &ec2.AttachVolumeInput{InstanceId: instance.InstanceId, VolumeId: volume.VolumeId, Device: new("/dev/xvdaa")})
	must(t, err)

	machine, data := providers.MachineID(*instance.InstanceId), providers.DiskID(*volume.VolumeId)
	root := providers.DiskID(*instance.BlockDeviceMappings[0].Ebs.VolumeId)
	read := func(want providers.State) providers.Inventory {
		t.Helper()
		got, err := client.Read(ctx, providers.Query{
			Machines: []providers.MachineID{machine, "i-0000dead"}, Disks: []providers.DiskID{data, root, "vol-0000dead"},
		})
		must(t, err)
		if got.Machines[machine].State != want || got.Machines["i-0000dead"].State != providers.NotFound || !got.Disks["vol-0000dead"].NotFound {
			t.Fatalf("want a machine that is %s, and two missing ids: %+v", want, got)
		}
		return got
	}

	got := read(providers.Running)
	if !slices.Equal(got.Machines[machine].Disks, []providers.DiskID{data}) ||
		!slices.Equal(got.Disks[data].Holders, []providers.Holder{{Machine: machine}}) ||
		!slices.Equal(got.Disks[root].Holders, []providers.Holder{{Machine: machine, Boot: true}}) {
		t.Fatalf("attachments: %+v", got)
	}
	made, err := client.Read(ctx, providers.Query{DriverDisks: true})
	if err != nil || len(made.Disks) != 1 || made.Disks[data].Name != "pvc-1" || !made.Disks[data].MadeByDriver {
		t.Errorf("the driver's disks: %+v, %v", made, err)
	}

	power := client.(providers.PowerController)
	facts, err := client.Read(ctx, providers.Query{Machines: []providers.MachineID{machine}, Power: true})
	fence := providers.Power{Machine: facts.Machines[machine]}
	if m := fence.Machine; err != nil || !m.LocalDisks || m.CannotStop != "" || m.StartedAt.IsZero() {
		t.Fatalf("before the stop: %+v, %v", m, err)
	}
	must(t, power.PowerOff(ctx, fence))
	stopped := read(providers.Stopped).Machines[machine]
	must(t, client.(providers.DetachChecker).CheckDetach(ctx, providers.Detach{Machine: stopped, Disk: got.Disks[data]}))
	if err := client.Detach(ctx, providers.Detach{Machine: stopped, Disk: providers.Disk{ID: root}}); !errors.Is(err, providers.ErrNotDone) {
		t.Errorf("detach of the root volume: %v", err)
	}
	must(t, client.Detach(ctx, providers.Detach{Machine: stopped, Disk: got.Disks[data]}))
	if after := read(providers.Stopped); len(after.Disks[data].Holders) != 0 || len(after.Disks[root].Holders) != 1 {
		t.Errorf("after the detach: %+v", after.Disks)
	}
	if err := client.Detach(ctx, providers.Detach{Machine: stopped, Disk: got.Disks[data]}); !errors.Is(err, providers.ErrNotDone) {
		t.Errorf("a second detach: %v", err)
	}

	must(t, power.PowerOn(ctx, providers.Power{Machine: stopped}))
	read(providers.Running)

	_, err = admin.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{string(machine)}})
	must(t, err)
	read(providers.Gone)
}
