package decide

import (
	"fmt"
	"maps"
	"slices"

	"github.com/unmoor/unmoor/internal/text"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/proof"
	"github.com/unmoor/unmoor/shared/report"
)

type scope struct{ cloud, name string }

func (d *decider) sees(cloud, name string) bool {
	sees, known := d.seeing[scope{cloud, name}]
	if !known {
		sees = proof.Sees(d.Inventory(cloud), name)
		d.seeing[scope{cloud, name}] = sees
	}
	return sees
}

// cloudsUnavailable gives one finding for a cloud, however much depends on it.
func (d *decider) cloudsUnavailable() {
	for _, name := range slices.Sorted(maps.Keys(d.Snapshot.Clouds)) {
		cloud, unseen := d.Snapshot.Clouds[name], d.unseen(name)
		if cloud.Error == "" && unseen == "" {
			continue
		}
		f := d.found(report.CloudUnavailable, report.Warning, report.Object{Kind: "Cloud", Name: name})
		d.outages[name] = f
		f.shows(cloud.Error, unseen)
		credentials := d.Provider(name).Traits().Credentials
		switch {
		case cloud.BadCredentials:
			f.says("The credentials for %s are missing or refused, so nothing that depends on them is repaired.", name)
			f.Remedy = fmt.Sprintf("Set %s for the account that holds this cluster, with the permissions in docs/clouds/%s.md.", credentials, name)
		case cloud.Error != "":
			f.says("The API of %s cannot be read, so nothing that depends on it is repaired.", name)
			f.Remedy = "Check the cloud's status page, and the network path to its API. Repairs go on once it answers."
			d.plan.Retry = true
		default:
			f.says("The credentials for %s do not see this cluster's machines and disks.", name)
			f.Remedy = fmt.Sprintf("Set %s for the account, project and region that hold this cluster.", credentials)
		}
	}
}

// unseen describes what is missing in scopes where nothing at all is found.
func (d *decider) unseen(cloud string) string {
	machines, disks := 0, 0
	inventory := d.Inventory(cloud)
	for _, machine := range inventory.Machines {
		if machine.State == providers.NotFound && !d.sees(cloud, machine.Scope) {
			machines++
		}
	}
	for _, disk := range inventory.Disks {
		if disk.NotFound && !d.sees(cloud, disk.Scope) {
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
func (d *decider) outageHiding(verdict model.Verdict) *finding {
	machine, _ := d.Machine(verdict.Machine)
	if verdict.Fate.Unread || machine.State == providers.NotFound && !d.sees(verdict.Machine.Cloud, machine.Scope) {
		return d.outages[verdict.Machine.Cloud]
	}
	return nil
}

// diskGone reports whether the cloud's "no such disk" is believed.
func (d *decider) diskGone(ref model.DiskRef) bool {
	disk, _ := d.Disk(ref)
	return disk.NotFound && d.sees(ref.Cloud, disk.Scope)
}
