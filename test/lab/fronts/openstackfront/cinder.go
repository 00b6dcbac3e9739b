package openstackfront

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

// volume is a disk as Cinder's database has it.
type volume struct {
	cloud.Disk
	status      string
	attachments []attachment
}

type attachment struct {
	server int64
	status string
}

func (v volume) attachmentID(a attachment) string {
	return fmt.Sprintf(attachmentFormat, a.server&0xffff, v.Num)
}

// volumeOf takes operations that were read before the disk, so that none ends unseen.
func (f *Front) volumeOf(disk cloud.Disk, pending []cloud.Operation) volume {
	v := volume{Disk: disk, status: "available"}
	for _, holder := range disk.Holders {
		switch machine, _ := f.model.Machine(holder); {
		case f.rowOf(machine).dropped:
		case f.rowOf(machine).offloaded():
			v.status, v.attachments = "reserved", append(v.attachments, attachment{holder, "reserved"})
		default:
			v.status, v.attachments = "in-use", append(v.attachments, attachment{holder, "attached"})
		}
	}
	for _, op := range pending {
		switch held := slices.Contains(disk.Holders, op.Machine); {
		case op.Disk == disk.Num && op.Attach && !held:
			v.status, v.attachments = "reserved", append(v.attachments, attachment{op.Machine, "reserved"})
		case op.Disk == disk.Num && !op.Attach && held:
			v.status = "detaching"
		}
	}
	return v
}

func (f *Front) volume(id string) (volume, bool) {
	pending := f.model.Pending()
	disk, exists := f.account.Disk(number(volumePrefix, id))
	return f.volumeOf(disk, pending), exists
}

func (f *Front) volumes() (all []volume) {
	pending := f.model.Pending()
	for _, disk := range f.account.Disks() {
		all = append(all, f.volumeOf(disk, pending))
	}
	return all
}

// render shows only the attachments that are finished.
func (v volume) render() object {
	finished, metadata := []object{}, object{}
	for _, a := range v.attachments {
		if a.status == "attached" {
			finished = append(finished, object{
				"id": volumeID(v.Num), "volume_id": volumeID(v.Num), "attachment_id": v.attachmentID(a), "server_id": serverID(a.server), "device": device(v.Disk, a.server),
			})
		}
	}
	if v.MadeByDriver {
		metadata["cinder.csi.openstack.org/cluster"] = "kubernetes"
	}
	return object{
		"id": volumeID(v.Num), "name": v.Name, "status": v.status, "availability_zone": cmp.Or(v.Zone, "nova"),
		"bootable": strconv.FormatBool(v.BootOf != 0), "multiattach": v.Shareable, "metadata": metadata, "attachments": finished,
	}
}

func noVolume(id string) (int, any) {
	return fail(http.StatusNotFound, "Volume %s could not be found.", id)
}

func (f *Front) getVolume(c call) (int, any) {
	v, exists := f.volume(c.PathValue("id"))
	if !exists {
		return noVolume(c.PathValue("id"))
	}
	return http.StatusOK, object{"volume": v.render()}
}

// Unlike Nova, Cinder refuses a marker that has been deleted.
func (f *Front) listVolumes(c call) (int, any) {
	marker := c.URL.Query().Get("marker")
	if _, exists := f.volume(marker); marker != "" && !exists {
		return fail(http.StatusNotFound, "Marker %s could not be found.", marker)
	}
	return page(c, "volumes", f.volumes(), number(volumePrefix, marker), func(v volume) int64 { return v.Num }, volume.render)
}

func (f *Front) listAttachments(c call) (int, any) {
	if c.minor() < 27 {
		return fail(http.StatusNotFound, "API version is not supported on this method.")
	}
	all := []object{}
	if v, exists := f.volume(c.URL.Query().Get("volume_id")); exists {
		for _, a := range v.attachments {
			all = append(all, object{"id": v.attachmentID(a), "status": a.status, "instance": serverID(a.server), "volume_id": volumeID(v.Num)})
		}
	}
	return http.StatusOK, object{"attachments": all}
}

// deleteAttachment is that of a Cinder without the guard of 2023: it cuts off a live server too.
func (f *Front) deleteAttachment(c call) (int, any) {
	for _, v := range f.volumes() {
		for _, a := range v.attachments {
			if v.attachmentID(a) != c.PathValue("id") {
				continue
			}
			if _, err := f.model.Detach(v.Num, a.server, false, cloud.API); err != nil {
				return fail(http.StatusBadRequest, "Invalid volume: %v", err)
			}
			return http.StatusOK, object{"attachments": []object{}}
		}
	}
	return fail(http.StatusNotFound, "Volume attachment could not be found with filter: attachment_id = %s.", c.PathValue("id"))
}
