package linodefront

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

func (f *Front) listVolumes(r *http.Request) (int, any) { return page(r, f.disks(), volume) }

func (f *Front) getVolume(r *http.Request) (int, any) {
	disk, ok := f.disk(r)
	if !ok {
		return fail(http.StatusNotFound)
	}
	return http.StatusOK, volume(disk)
}

// label is, for the driver's volumes, "pvc-" and the first 16 digits of a UUID.
func label(disk cloud.Disk) string {
	if disk.MadeByDriver {
		return fmt.Sprintf("pvc-%016x", disk.Num)
	}
	return disk.Name
}

func volume(disk cloud.Disk) linodego.Volume {
	out := linodego.Volume{
		ID: int(disk.Num), Label: label(disk), Status: linodego.VolumeActive, Region: cmp.Or(disk.Zone, defaultRegion), Size: 10, Tags: []string{},
	}
	if len(disk.Holders) > 0 {
		out.LinodeID = new(int(disk.Holders[0]))
	}
	return out
}

// detach takes the volume from whichever Linode has it, running or not.
func (f *Front) detach(r *http.Request) (int, any) {
	disk, ok := f.disk(r)
	user := f.user.Load()
	switch {
	case !ok:
		return fail(http.StatusNotFound)
	case !user.changes(disk.Num) || len(disk.Holders) > 0 && !user.changes(disk.Holders[0]):
		return fail(http.StatusForbidden)
	}
	_, err := f.account.Model.Detach(disk.Num, 0, false, cloud.API)
	return queued(err)
}
