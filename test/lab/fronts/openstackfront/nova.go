package openstackfront

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

// timeLayout has no zone, and means UTC.
const timeLayout = "2006-01-02T15:04:05.000000"

// row is a server as Nova's database has it.
type row struct {
	cloud.Machine
	*trouble
	status, task string
	power        int
}

// Only the task tells a transition, and a suspended guest has the power state of one that is off.
var states = map[cloud.Power]string{
	cloud.Running: "ACTIVE", cloud.Stopping: "ACTIVE,powering-off", cloud.Stopped: "SHUTOFF",
	cloud.Starting: "SHUTOFF,powering-on", cloud.Suspended: "SUSPENDED", cloud.Terminated: "DELETED",
}

func (f *Front) rowOf(machine cloud.Machine) row {
	r := row{Machine: machine, trouble: f.troubleOf(machine.Num), power: 1}
	r.Power = cmp.Or(r.lastReport, r.Power)
	state := cmp.Or(machine.VendorState, states[r.Power])
	switch {
	case r.queued != "":
		state = states[r.queued]
	case r.shelved && r.Power == cloud.Stopped:
		state = "SHELVED_OFFLOADED"
	}
	parts := strings.Split(state+",,", ",")
	r.status, r.task = parts[0], parts[1]
	if slices.Contains([]string{"SHUTOFF", "SUSPENDED", "SHELVED", "SHELVED_OFFLOADED", "SOFT_DELETED"}, r.status) {
		r.power = 4
	}
	if power, err := strconv.Atoi(parts[2]); err == nil {
		r.power = power
	}
	return r
}

func (r row) offloaded() bool { return r.status == "SHELVED_OFFLOADED" }

func noServer(c call) (int, any) {
	return fail(http.StatusNotFound, "Instance %s could not be found.", c.PathValue("id"))
}

func cellIsDown() (int, any) { return fail(http.StatusInternalServerError, "Unexpected API Error.") }

func (f *Front) onServer(answer func(call, row) (int, any)) handler {
	return func(c call) (int, any) {
		machine, visible := f.account.Machine(number(serverPrefix, c.PathValue("id")))
		switch r := f.rowOf(machine); {
		case r.cellDown:
			return cellIsDown()
		case !visible || r.dropped:
			return noServer(c)
		default:
			return answer(c, r)
		}
	}
}

func (f *Front) getServer(c call, r row) (int, any) {
	return http.StatusOK, object{"server": f.renderServer(c, r, f.disksByServer()[r.Num])}
}

func (f *Front) listServers(c call) (int, any) {
	var rows []row
	for _, machine := range f.account.Machines() {
		if r := f.rowOf(machine); !r.dropped && !r.cellDown && r.status != "SOFT_DELETED" {
			rows = append(rows, r)
		}
	}
	disks := f.disksByServer()
	return page(c, "servers", rows, number(serverPrefix, c.URL.Query().Get("marker")),
		func(r row) int64 { return r.Num }, func(r row) object { return f.renderServer(c, r, disks[r.Num]) })
}

// disksByServer includes those that are being attached.
func (f *Front) disksByServer() map[int64][]cloud.Disk {
	disks := map[int64][]cloud.Disk{}
	for _, v := range f.volumes() {
		for _, a := range v.attachments {
			disks[a.server] = append(disks[a.server], v.Disk)
		}
	}
	return disks
}

func (f *Front) deletesOnTermination(disk cloud.Disk) bool {
	return disk.BootOf != 0 || f.deleteOnTermination[disk.Num]
}

func (f *Front) renderServer(c call, r row, disks []cloud.Disk) object {
	var image, task any = object{"id": "1a9e0000-0000-4000-8000-000000000001"}, nil
	volumes := []object{}
	for _, disk := range disks {
		volume := object{"id": volumeID(disk.Num)}
		if c.minor() >= 3 {
			volume["delete_on_termination"] = f.deletesOnTermination(disk)
		}
		if volumes = append(volumes, volume); disk.BootOf == r.Num {
			image = ""
		}
	}
	if r.task != "" {
		task = r.task
	}
	return object{
		"id": serverID(r.Num), "name": r.Name, "status": r.status, "tenant_id": ProjectID, "image": image, "metadata": r.Tags, "locked": r.StopProtected,
		"addresses":             object{"private": []object{{"addr": r.Address, "version": 4}}},
		"OS-EXT-STS:task_state": task, "OS-EXT-STS:power_state": r.power, "OS-EXT-AZ:availability_zone": cmp.Or(r.Zone, "nova"),
		"OS-SRV-USG:launched_at": r.Created.UTC().Format(timeLayout), "os-extended-volumes:volumes_attached": volumes,
	}
}

func device(disk cloud.Disk, server int64) string {
	if disk.BootOf == server {
		return "/dev/vda"
	}
	return fmt.Sprintf("/dev/vd%c", 'b'+rune(disk.Num%25))
}

func (f *Front) listServerVolumes(_ call, r row) (int, any) {
	all := []object{}
	for _, disk := range f.disksByServer()[r.Num] {
		all = append(all, object{"id": volumeID(disk.Num), "volumeId": volumeID(disk.Num), "serverId": serverID(r.Num), "device": device(disk, r.Num)})
	}
	return http.StatusOK, object{"volumeAttachments": all}
}

func (r row) conflict(verb string) (int, any) {
	return fail(http.StatusConflict, "Cannot '%s' instance %s while it is %s %s", verb, serverID(r.Num), r.status, r.task)
}

// detach refuses in Nova's order. Nova does not care whether the guest has the volume mounted.
func (f *Front) detach(c call, r row) (int, any) {
	v, exists := f.volume(c.PathValue("volume"))
	switch {
	case strings.HasPrefix(r.status, "SHELVED") && c.minor() < 20:
		return r.conflict("detach_volume")
	case !exists:
		return noVolume(c.PathValue("volume"))
	case !slices.ContainsFunc(v.attachments, func(a attachment) bool { return a.server == r.Num }):
		return fail(http.StatusNotFound, "Instance %s is not attached to volume %s", serverID(r.Num), volumeID(v.Num))
	case v.BootOf == r.Num:
		return fail(http.StatusBadRequest, "Cannot detach a root device volume")
	case r.StopProtected:
		return fail(http.StatusConflict, "Instance %s is locked", serverID(r.Num))
	case r.task != "" || slices.Contains([]string{"SUSPENDED", "ERROR", "RESCUE", "BUILD"}, r.status):
		return r.conflict("detach_volume")
	case r.offloaded():
	case r.lastReport != "":
		return fail(http.StatusConflict, "Service is unavailable at this time.")
	case v.status != "in-use":
		return fail(http.StatusBadRequest, "Invalid volume: its status must be 'in-use' to detach.")
	}
	if _, err := f.model.Detach(v.Num, r.Num, false, cloud.API); err != nil {
		return fail(http.StatusBadRequest, "Invalid volume: %v", err)
	}
	if r.offloaded() && f.deletesOnTermination(v.Disk) {
		f.model.DeleteDisk(v.Num)
	}
	return http.StatusAccepted, nil
}

func (f *Front) power(c call, r row) (int, any) {
	var verbs map[string]any
	_ = json.Unmarshal(c.body, &verbs)
	_, stop := verbs["os-stop"]
	_, start := verbs["os-start"]
	var err error
	switch {
	case stop == start:
		return fail(http.StatusBadRequest, "There is no such action.")
	case r.StopProtected:
		return fail(http.StatusConflict, "Instance %s is locked", serverID(r.Num))
	case stop && (r.task != "" || r.status != "ACTIVE" && r.status != "ERROR"):
		return r.conflict("stop")
	case start && (r.task != "" || r.status != "SHUTOFF"):
		return r.conflict("start")
	case r.lastReport != "" && start:
		r.queued = cloud.Starting
	case r.lastReport != "":
		r.queued = cloud.Stopping
	case start:
		_, err = f.model.PowerOn(r.Num, cloud.API)
	default:
		_, err = f.model.PowerOff(r.Num, cloud.API)
	}
	if err != nil {
		return fail(http.StatusConflict, "%v", err)
	}
	return http.StatusAccepted, nil
}
