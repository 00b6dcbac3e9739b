package awsfront

import (
	"encoding/xml"
	"net/url"
	"slices"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

type volumeList struct {
	XMLName   xml.Name    `xml:"http://ec2.amazonaws.com/doc/2016-11-15/ DescribeVolumesResponse"`
	Volumes   set[volume] `xml:"volumeSet"`
	NextToken string      `xml:"nextToken,omitempty"`
}

type volume struct {
	ID          string          `xml:"volumeId"`
	Zone        string          `xml:"availabilityZone"`
	Status      string          `xml:"status"`
	MultiAttach bool            `xml:"multiAttachEnabled"`
	Attachments set[attachment] `xml:"attachmentSet"`
	Tags        set[tag]        `xml:"tagSet"`
}

type detachReply struct {
	XMLName xml.Name `xml:"http://ec2.amazonaws.com/doc/2016-11-15/ DetachVolumeResponse"`
	attachment
}

func (v view) describeVolumes(form url.Values) any {
	l, refused := v.parseListing(form, "VolumeId", 500, "volume-id", "tag-key")
	if refused != nil {
		return refused
	}
	for _, id := range l.ids {
		if _, ok := v.disk(id); !ok {
			return noVolume(id)
		}
	}
	matches := l.matcher("volume-id")
	disks, next := page(l, slices.DeleteFunc(v.model.Disks(), func(disk cloud.Disk) bool {
		return !matches(volumeID(disk.Num), tagsOf(disk))
	}))
	list := volumeList{NextToken: next}
	for _, disk := range disks {
		one := volume{
			ID: volumeID(disk.Num), Zone: zone(disk.Zone), Status: "available",
			MultiAttach: disk.Shareable, Tags: tagSet(tagsOf(disk)),
		}
		if one.Attachments.Items = v.attachments(disk); len(one.Attachments.Items) > 0 {
			one.Status = "in-use"
		}
		list.Volumes.Items = append(list.Volumes.Items, one)
	}
	return list
}

func tagsOf(disk cloud.Disk) map[string]string {
	if disk.MadeByDriver {
		return map[string]string{"ebs.csi.aws.com/cluster": "true", "CSIVolumeName": disk.Name}
	}
	return map[string]string{"Name": disk.Name}
}

// detachVolume is as trusting as EC2: with no instance id it takes the volume
// from whoever holds it, and it gives up the root volume of a stopped instance.
func (v view) detachVolume(form url.Values) any {
	id, from := form.Get("VolumeId"), form.Get("InstanceId")
	disk, ok := v.disk(id)
	if !ok {
		return noVolume(id)
	}
	if len(disk.Holders) == 0 {
		return badRequest("IncorrectState", "Volume '%s' is in the 'available' state.", id)
	}
	if from == "" {
		if disk.Shareable {
			return badRequest("MissingParameter", "An instance ID is required for a Multi-Attach volume")
		}
		from = instanceID(disk.Holders[0])
	}
	machine, ok := v.machine(from)
	if !ok {
		return noInstance(from)
	}
	if disk.BootOf == machine.Num && machine.Power != cloud.Stopped {
		return badRequest("IncorrectState", "Unable to detach root volume '%s' from instance '%s'", id, from)
	}
	if _, err := v.model.Detach(disk.Num, machine.Num, form.Get("Force") == "true", cloud.API); err != nil {
		return badRequest("InvalidAttachment.NotFound", "Volume '%s' is not attached to instance '%s'", id, from)
	}
	return detachReply{attachment: attachment{VolumeID: id, InstanceID: from, Status: "detaching"}}
}

func noVolume(id string) *refusal {
	return badRequest("InvalidVolume.NotFound", "The volume '%s' does not exist.", id)
}
