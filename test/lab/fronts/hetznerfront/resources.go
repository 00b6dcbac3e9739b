package hetznerfront

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/jsonfront"
)

// Hetzner cannot suspend a server; a live migration is its nearest state.
var serverStatus = map[cloud.Power]string{
	cloud.Running:   "running",
	cloud.Starting:  "starting",
	cloud.Stopping:  "stopping",
	cloud.Stopped:   "off",
	cloud.Suspended: "migrating",
}

func location(zone string) schema.Location { return schema.Location{ID: 1, Name: cmp.Or(zone, "fsn1")} }

func (f *Front) listServers(r *http.Request) (int, any) {
	disks := f.account.Disks()
	return page(r, "servers", f.account.Machines(), func(machine cloud.Machine) schema.Server { return f.toServer(machine, disks) })
}

func (f *Front) getServer(r *http.Request) (int, any) {
	machine, ok := f.account.Machine(jsonfront.PathID(r))
	if !ok {
		return fail(http.StatusNotFound)
	}
	return http.StatusOK, schema.ServerGetResponse{Server: f.toServer(machine, f.account.Disks())}
}

func (f *Front) toServer(machine cloud.Machine, disks []cloud.Disk) schema.Server {
	out := schema.Server{
		ID:        machine.Num,
		Name:      machine.Name,
		Status:    cmp.Or(machine.VendorState, serverStatus[machine.Power]),
		Created:   machine.Created,
		Locked:    f.account.Model.Locked(machine.Num),
		Location:  location(machine.Zone),
		Labels:    machine.Tags,
		PublicNet: schema.ServerPublicNet{IPv4: schema.ServerPublicNetIPv4{ID: machine.Num, IP: machine.Address}},
		Volumes:   []int64{},
	}
	for _, disk := range disks {
		if slices.Contains(disk.Holders, machine.Num) && !isLocal(disk) {
			out.Volumes = append(out.Volumes, disk.Num)
		}
	}
	return out
}

// isLocal is true of boot disks: a server boots from its own disk, which is no volume.
func isLocal(disk cloud.Disk) bool { return disk.BootOf != 0 }

func (f *Front) listVolumes(r *http.Request) (int, any) {
	return page(r, "volumes", slices.DeleteFunc(f.account.Disks(), isLocal), volume)
}

func (f *Front) getVolume(r *http.Request) (int, any) {
	disk, ok := f.account.Disk(jsonfront.PathID(r))
	if !ok || isLocal(disk) {
		return fail(http.StatusNotFound)
	}
	return http.StatusOK, schema.VolumeGetResponse{Volume: volume(disk)}
}

func volume(disk cloud.Disk) schema.Volume {
	out := schema.Volume{
		ID: disk.Num, Name: disk.Name, Status: "available", Size: 10, Location: location(disk.Zone), Labels: map[string]string{},
	}
	if disk.MadeByDriver {
		out.Labels["managed-by"] = "csi-driver"
	}
	if len(disk.Holders) > 0 {
		out.Server = &disk.Holders[0]
	}
	return out
}
