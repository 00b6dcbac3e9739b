package linodefront

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/internal/lab/cloud"
)

func (f *Front) listVolumes(r *http.Request) (int, any) { return page(r, f.disks(), volume) }

func (f *Front) getVolume(r *http.Request) (int, any) {
	disk, ok := f.disk(r)
	if !ok {
		return fail(http.StatusNotFound)
	}
	return http.StatusOK, volume(disk)
}

// label is, for the driver's volumes, "pvc-" and a UUID cut to 32 characters.
func label(disk cloud.Disk) string {
	if disk.MadeByDriver {
		return fmt.Sprintf("pvc-%08x-0000-4000-8000-0000", uint32(disk.Num))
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
	case f.account.Busy(disk.Num):
		return http.StatusBadRequest, errorBody("Linode busy.")
	}
	if _, err := f.account.Model.Detach(disk.Num, 0, false, cloud.API); err != nil {
		return http.StatusBadRequest, errorBody("Volume is not attached to a Linode.")
	}
	return http.StatusOK, struct{}{}
}
