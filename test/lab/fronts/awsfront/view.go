package awsfront

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

// view is the account as one request sees it.
type view struct {
	Quirks
	model   *cloud.Model
	empty   bool
	pending []cloud.Operation
}

func (f *Front) view() view {
	// Operations are read before disks, so one that ends between the two reads
	// shows as under way, and never as not begun.
	return view{Quirks: f.currentQuirks(), model: f.model, empty: f.model.WrongAccount(), pending: f.model.Pending()}
}

func (v view) machine(id string) (cloud.Machine, bool) {
	machine, ok := v.model.Machine(numOf(id, instanceID))
	return machine, ok && !v.empty && (machine.Power != cloud.Terminated || !machine.Unlisted)
}

func (v view) disk(id string) (cloud.Disk, bool) {
	disk, ok := v.model.Disk(numOf(id, volumeID))
	return disk, ok && !v.empty
}

func (v view) rootDevice() string { return cmp.Or(v.RootDevice, "/dev/xvda") }

type attachment struct {
	VolumeID   string `xml:"volumeId"`
	InstanceID string `xml:"instanceId"`
	Device     string `xml:"device"`
	Status     string `xml:"status"`
}

func (v view) attachments(disk cloud.Disk) []attachment {
	status := map[int64]string{}
	for _, holder := range disk.Holders {
		status[holder] = "attached"
	}
	for _, op := range v.pending {
		if op.Disk != disk.Num {
			continue
		}
		if op.Attach && status[op.Machine] == "" {
			status[op.Machine] = "attaching"
		}
		for _, holder := range disk.Holders {
			if !op.Attach && (op.Machine == holder || op.Machine == 0) {
				status[holder] = "detaching"
				if v.model.Mounted(disk.Num, holder) {
					status[holder] = "busy"
				}
			}
		}
	}
	var all []attachment
	for _, holder := range slices.Sorted(maps.Keys(status)) {
		device := fmt.Sprintf("/dev/xvd%c%c", 'a'+disk.Num/26%4, 'a'+disk.Num%26)
		if disk.BootOf == holder {
			device = v.rootDevice()
		}
		all = append(all, attachment{volumeID(disk.Num), instanceID(holder), device, status[holder]})
	}
	return all
}

// set is a list that is present even when empty, as EC2's are.
type set[T any] struct {
	Items []T `xml:"item"`
}

type tag struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

func tagSet(tags map[string]string) (all set[tag]) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		all.Items = append(all.Items, tag{key, tags[key]})
	}
	return all
}
