package aws

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/unmoor/unmoor/providers"
)

func TestStoppedInstanceThatMayResumeIsUnknown(t *testing.T) {
	for name, instance := range map[string]types.Instance{
		"configured to hibernate": {HibernationOptions: &types.HibernationOptions{Configured: new(true)}},
		"hibernated":              {StateReason: &types.StateReason{Code: new("Client.UserInitiatedHibernate")}},
		"interrupted Spot":        {StateReason: &types.StateReason{Code: new("Server.SpotInstanceShutdown")}},
	} {
		for word, want := range map[types.InstanceStateName]providers.State{"stopped": providers.Unknown, "terminated": providers.Gone} {
			instance.State = &types.InstanceState{Name: word}
			if got, _ := stateOf(&instance); got != want {
				t.Errorf("%s and %s: %s, want %s", name, word, got, want)
			}
		}
	}
}

func TestVolumeIsFreeOnlyWhenItsWholeRecordSaysSo(t *testing.T) {
	on := func(state types.VolumeAttachmentState) []types.VolumeAttachment {
		return []types.VolumeAttachment{{InstanceId: new("i-0000abcd"), State: state}}
	}
	for name, c := range map[string]struct {
		volume types.Volume
		want   []providers.Holder
	}{
		"detached":                {types.Volume{State: "available", Attachments: on("detached")}, nil},
		"detached, still in use":  {types.Volume{State: "in-use", Attachments: on("detached")}, []providers.Holder{{Machine: "i-0000abcd", Detaching: true}}},
		"available, yet attached": {types.Volume{State: "available", Attachments: on("attached")}, []providers.Holder{{Machine: "i-0000abcd"}}},
		"a new attachment state":  {types.Volume{State: "in-use", Attachments: on("migrating")}, []providers.Holder{{Machine: "i-0000abcd"}}},
		"in use by nothing":       {types.Volume{State: "in-use"}, []providers.Holder{{}}},
		"held by a managed resource": {
			types.Volume{State: "in-use", Attachments: []types.VolumeAttachment{{State: "attached"}}}, []providers.Holder{{}},
		},
	} {
		if got := toDisk(&c.volume).Holders; !slices.Equal(got, c.want) {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
	}
}
