package repair

import (
	"fmt"
	"maps"
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/report"
)

type scope struct{ cloud, name string }

func (r *rules) sees(cloud, name string) bool {
	sees, known := r.seeing[scope{cloud, name}]
	if !known {
		sees = safety.Sees(r.Inventory(cloud), name)
		r.seeing[scope{cloud, name}] = sees
	}
	return sees
}

// cloudsUnavailable gives one finding for a cloud, however much depends on it.
func (r *rules) cloudsUnavailable() {
	for _, name := range slices.Sorted(maps.Keys(r.Snapshot.Clouds)) {
		cloud, unseen := r.Snapshot.Clouds[name], r.unseen(name)
		if cloud.Error == "" && unseen == "" {
			continue
		}
		f := r.found(report.CloudUnavailable, report.Warning, report.Object{Kind: "Cloud", Name: name})
		r.outages[name] = f
		f.Shows(cloud.Error, unseen)
		credentials := r.Provider(name).Traits().Credentials
		switch {
		case cloud.NoCredentials && !r.hasDisksOf(name):
			// None of its disks is in use, so its credentials are an offer and not a fault.
			delete(r.outages, name)
			f.Severity = report.Info
			f.Says("There are no credentials for %s, where the nodes run, so a dead machine's pods are reported and not moved.", name)
			f.Remedy = fmt.Sprintf("To have them moved, set %s as docs/clouds/%s.md describes.", credentials, name)
		case cloud.BadCredentials:
			f.Says("The credentials for %s are missing or refused, so nothing that depends on them is repaired.", name)
			f.Remedy = fmt.Sprintf("Set %s for the account that holds this cluster, with the permissions in docs/clouds/%s.md.", credentials, name)
		case cloud.Error != "":
			f.Says("The API of %s cannot be read, so nothing that depends on it is repaired.", name)
			f.Remedy = "Check the cloud's status page, and the network path to its API. Repairs go on once it answers."
		default:
			f.Says("The credentials for %s do not see this cluster's machines and disks.", name)
			f.Remedy = fmt.Sprintf("Set %s for the account, project and region that hold this cluster.", credentials)
		}
	}
}

func (r *rules) hasDisksOf(cloud string) bool {
	return slices.ContainsFunc(r.Volumes, func(volume *model.Volume) bool { return volume.Disk.Cloud == cloud }) ||
		slices.ContainsFunc(r.Snapshot.Attachments, func(a *storagev1.VolumeAttachment) bool { return r.CloudOf(a.Spec.Attacher) == cloud })
}

// unseen describes what is missing in scopes where nothing at all is found.
func (r *rules) unseen(cloud string) string {
	machines, disks := 0, 0
	inventory := r.Inventory(cloud)
	for _, machine := range inventory.Machines {
		if machine.State == providers.NotFound && !r.sees(cloud, machine.Scope) {
			machines++
		}
	}
	for _, disk := range inventory.Disks {
		if disk.NotFound && !r.sees(cloud, disk.Scope) {
			disks++
		}
	}
	// A machine alone may be a dead node without volumes, which is left alone.
	if disks == 0 {
		return ""
	}
	return fmt.Sprintf("%s and %s are not found, and neither is anything beside them", text.Count(machines, "machine"), text.Count(disks, "disk"))
}

// outageHiding returns the finding that explains why nothing is known of a machine.
func (r *rules) outageHiding(verdict model.Verdict) *finding {
	machine, _ := r.Machine(verdict.Machine)
	if verdict.Fate.Unread || machine.State == providers.NotFound && !r.sees(verdict.Machine.Cloud, machine.Scope) {
		return r.outages[verdict.Machine.Cloud]
	}
	return nil
}

// diskGone reports whether the cloud's "no such disk" is believed.
func (r *rules) diskGone(ref model.DiskRef) bool {
	disk, _ := r.Disk(ref)
	return disk.NotFound && r.sees(ref.Cloud, disk.Scope)
}
