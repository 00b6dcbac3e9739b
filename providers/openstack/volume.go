package openstack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/providers"
)

// driverMarks are metadata keys that the CSI driver and the in-tree plugin set.
var driverMarks = []string{"cinder.csi.openstack.org/cluster", "kubernetes.io/created-for/pv/name"}

type volume struct {
	ID, Name, Status string
	Zone             string `json:"availability_zone"`
	Bootable         string
	Multiattach      bool
	Metadata         map[string]string
	// Attachments has only those that are finished.
	Attachments []struct {
		Server providers.MachineID `json:"server_id"`
		Device string
	}
}

func (v volume) id() string { return v.ID }

func (v volume) madeByDriver() bool {
	return slices.ContainsFunc(driverMarks, func(key string) bool { _, marked := v.Metadata[key]; return marked })
}

func (s *session) readVolume(ctx context.Context, id providers.DiskID) (volume, error) {
	var reply struct{ Volume volume }
	err := s.volume.get(ctx, "volumes/"+string(id), &reply)
	if err == nil && reply.Volume.ID != string(id) {
		err = errForeign
	}
	if err != nil {
		return volume{}, fmt.Errorf("read volume %s: %w", id, err)
	}
	return reply.Volume, nil
}

// attachment is Cinder's record of a volume on a server, in any stage.
type attachment struct {
	ID, Status string
	Server     providers.MachineID `json:"instance"`
	Volume     providers.DiskID    `json:"volume_id"`
}

func (s *session) attachments(ctx context.Context, id providers.DiskID) ([]attachment, error) {
	var reply struct{ Attachments *[]attachment }
	err := s.volume.get(ctx, "attachments?volume_id="+string(id), &reply)
	if err == nil && reply.Attachments == nil {
		err = errForeign
	}
	if err != nil {
		return nil, fmt.Errorf("list the attachments of volume %s: %w", id, err)
	}
	// An operator can turn the filter off.
	return slices.DeleteFunc(*reply.Attachments, func(a attachment) bool { return a.Volume != id || a.Status == "detached" }), nil
}

// judgeVolume needs no further call for a volume that is plainly free, or plainly on
// one server. Its status and attachments come in one reply, so no attach slips between them.
func (r *reader) judgeVolume(ctx context.Context, v volume) (providers.Disk, error) {
	disk := providers.Disk{ID: providers.DiskID(v.ID), Name: v.Name, Zone: v.Zone, Shareable: v.Multiattach, MadeByDriver: v.madeByDriver()}
	add := func(holder providers.Holder) {
		if !slices.ContainsFunc(disk.Holders, func(h providers.Holder) bool { return h.Machine == holder.Machine }) {
			disk.Holders = append(disk.Holders, holder)
		}
	}
	for _, finished := range v.Attachments {
		add(providers.Holder{Machine: finished.Server, Boot: v.Bootable == "true" && firstDevice.MatchString(finished.Device)})
	}
	if v.Status == "available" || v.Status == "in-use" && !v.Multiattach && len(disk.Holders) > 0 {
		return disk, nil
	}

	all, err := r.attachments(ctx, disk.ID)
	if err != nil {
		return providers.Disk{}, err
	}
	unfinished := v.Status == "reserved" || v.Status == "attaching"
	var parked bool
	for _, each := range all {
		add(providers.Holder{Machine: each.Server})
		if each.Status != "reserved" && each.Status != "attaching" {
			continue
		}
		if parked, err = r.parked(ctx, each.Server); err != nil {
			return providers.Disk{}, err
		}
		disk.Busy = disk.Busy || !parked
	}
	atRest := v.Status == "in-use" || strings.HasPrefix(v.Status, "error") || unfinished && parked
	disk.Busy = disk.Busy || !atRest
	switch claimed := unfinished || v.Status == "in-use" || v.Status == "detaching"; {
	case claimed && len(disk.Holders) == 0:
		add(providers.Holder{})
	case v.Status == "detaching" && len(disk.Holders) == 1:
		disk.Holders[0].Detaching = true
	}
	return disk, nil
}

// parked reports whether an unfinished attachment will stay so: an offloaded server
// keeps its volumes reserved, and a deleted one can leave them that way.
func (r *reader) parked(ctx context.Context, id providers.MachineID) (bool, error) {
	if !uuidForm.MatchString(string(id)) {
		return false, nil
	}
	holder, err := r.server(ctx, id)
	if notFound(err) {
		machine, err := r.deleted(ctx, id)
		return machine.State == providers.Gone, err
	}
	return holder.shelved() && holder.off(), err
}
