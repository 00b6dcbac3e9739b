package gcp

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"

	"github.com/unmoor/unmoor/providers"
)

// The CSI driver's marks: a key of the JSON in a disk's description, and a label.
const (
	createdByKey   = "storage.gke.io/created-by"
	multiZoneLabel = "goog-gke-multi-zone"
)

func (c *client) readDisks(ctx context.Context, query providers.Query) (map[providers.DiskID]providers.Disk, failures) {
	var faults failures
	near := c.surroundingsOf(query)
	var asked, wanted []resource
	for _, id := range query.Disks {
		r, err := parseDisk(string(id))
		if faults.add(err); err == nil {
			asked, wanted = append(asked, r), append(wanted, near.candidates(r)...)
		}
	}

	disks := make(map[providers.DiskID]providers.Disk, len(asked))
	listed := map[string]listing[compute.Disk]{}
	if query.DriverDisks {
		for _, project := range near.projectsWith(wanted) {
			listed[project] = c.disks().list(ctx, project, "")
			faults.add(addDriverDisks(disks, listed[project]))
		}
		wanted = nil
	}
	results := c.disks().lookUp(ctx, wanted)
	find := func(r resource) findings[compute.Disk] {
		if all, ok := listed[r.project]; ok {
			return all.find(r)
		}
		return results[r]
	}
	for _, r := range asked {
		disk, err := near.resolve(r, find)
		if faults.add(err); err == nil {
			disks[r.diskID()] = disk
		} else {
			delete(disks, r.diskID())
		}
	}
	return disks, faults
}

func addDriverDisks(disks map[providers.DiskID]providers.Disk, all listing[compute.Disk]) error {
	for _, namesakes := range all.byName {
		var copies []located[compute.Disk]
		for _, found := range namesakes {
			disk := toDisk(found)
			if _, isCopy := found.item.Labels[multiZoneLabel]; isCopy && disk.MadeByDriver {
				copies = append(copies, found)
			} else if disk.MadeByDriver {
				disks[disk.ID] = disk
			}
		}
		if len(copies) > 0 {
			disk := joinCopies(copies)
			disks[disk.ID] = disk
		}
	}
	return findings[compute.Disk]{err: all.err, unreachable: all.unreachable}.incomplete()
}

func toDisk(found located[compute.Disk]) providers.Disk {
	disk := providers.Disk{
		ID:           found.diskID(),
		Scope:        found.project,
		Name:         found.name,
		Zone:         found.location,
		Busy:         slices.Contains([]string{"CREATING", "RESTORING", "DELETING"}, found.item.Status),
		MadeByDriver: madeByDriver(found.item),
		// Read-only and multi-writer persistent disks show it by their users alone.
		Shareable: found.item.AccessMode == "READ_WRITE_MANY" || found.item.AccessMode == "READ_ONLY_MANY" || len(found.item.Users) > 1,
	}
	for _, user := range found.item.Users {
		var holder providers.Holder
		if machine, err := parseMachine(linkPath(user)); err == nil {
			holder.Machine = machine.machineID()
		}
		disk.Holders = append(disk.Holders, holder)
	}
	return disk
}

// joinCopies presents a multi-zone volume as one disk with the holders of all its copies.
func joinCopies(copies []located[compute.Disk]) providers.Disk {
	first := copies[0]
	first.location = multiZone
	joined := toDisk(first)
	joined.Shareable = true
	for _, found := range copies[1:] {
		disk := toDisk(found)
		joined.Holders = append(joined.Holders, disk.Holders...)
		joined.Busy = joined.Busy || disk.Busy
	}
	slices.SortFunc(joined.Holders, func(a, b providers.Holder) int { return strings.Compare(string(a.Machine), string(b.Machine)) })
	return joined
}

func madeByDriver(disk *compute.Disk) bool {
	var marks map[string]string
	return json.Unmarshal([]byte(disk.Description), &marks) == nil && marks[createdByKey] == driverName
}
