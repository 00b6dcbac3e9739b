package linodefront

import (
	"cmp"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/jsonfront"
)

const defaultRegion = "eu-central"

// Linode cannot suspend a machine; its nearest state is "stopped", for maintenance.
var instanceStatus = map[cloud.Power]string{
	cloud.Running:   "running",
	cloud.Starting:  "booting",
	cloud.Stopping:  "shutting_down",
	cloud.Stopped:   "offline",
	cloud.Suspended: "stopped",
}

func (f *Front) listInstances(r *http.Request) (int, any) { return page(r, f.machines(), instance) }

func (f *Front) getInstance(r *http.Request) (int, any) {
	machine, ok := f.machine(r)
	if !ok {
		return fail(http.StatusNotFound)
	}
	return http.StatusOK, instance(machine)
}

// datedInstance adds what the SDK's type reads but does not write.
type datedInstance struct {
	linodego.Instance
	Created string `json:"created"`
}

func instance(machine cloud.Machine) datedInstance {
	out := linodego.Instance{
		ID:     int(machine.Num),
		Label:  machine.Name,
		Region: cmp.Or(machine.Zone, defaultRegion),
		Status: linodego.InstanceStatus(cmp.Or(machine.VendorState, instanceStatus[machine.Power])),
		IPv4:   []*net.IP{new(net.ParseIP(machine.Address))},
		Tags:   []string{},
	}
	for key, value := range machine.Tags {
		out.Tags = append(out.Tags, strings.TrimSuffix(key+"="+value, "="))
	}
	return datedInstance{out, timestamp(machine.Created)}
}

func (f *Front) power(start func(int64, cloud.Caller) (cloud.PowerOperation, error)) jsonfront.Handler {
	return func(r *http.Request) (int, any) {
		machine, ok := f.machine(r)
		switch {
		case !ok:
			return fail(http.StatusNotFound)
		case !f.user.Load().changes(machine.Num):
			return fail(http.StatusForbidden)
		}
		_, err := start(machine.Num, cloud.API)
		return queued(err)
	}
}

// listConfigs leaves the driver's volumes out: they do not persist across boots.
func (f *Front) listConfigs(r *http.Request) (int, any) {
	machine, ok := f.machine(r)
	if !ok {
		return fail(http.StatusNotFound)
	}
	return page(r, []cloud.Machine{machine}, func(machine cloud.Machine) linodego.InstanceConfig {
		root := &linodego.InstanceConfigDevice{DiskID: int(machine.Num)}
		for _, disk := range f.account.Disks() {
			if disk.BootOf == machine.Num {
				root = &linodego.InstanceConfigDevice{VolumeID: int(disk.Num)}
			}
		}
		return linodego.InstanceConfig{ID: int(machine.Num), RootDevice: "/dev/sda", Devices: &linodego.InstanceConfigDeviceMap{SDA: root}}
	})
}

func (f *Front) listInstanceVolumes(r *http.Request) (int, any) {
	machine, ok := f.machine(r)
	if !ok {
		return fail(http.StatusNotFound)
	}
	return page(r, slices.DeleteFunc(f.disks(), func(disk cloud.Disk) bool { return !slices.Contains(disk.Holders, machine.Num) }), volume)
}
