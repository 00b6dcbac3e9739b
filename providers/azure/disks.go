package azure

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/unmoor/unmoor/providers"
)

// driverMark is the value of a tag that the CSI driver and the in-tree plugin each set.
const driverMark = "kubernetes-azure-dd"

// managedDisk is a disk as Azure sends it.
type managedDisk struct {
	placed
	ManagedBy         string
	ManagedByExtended []string
	Properties        struct {
		DiskState string
		MaxShares int
	}
}

// freeStates are those in which a disk may be on no VM.
var freeStates = []string{"unattached", "activesas", "readytoupload", "activeupload"}

func (d *managedDisk) disk(ref diskRef) providers.Disk {
	disk := providers.Disk{
		ID: ref.id(), Scope: ref.group.subscription, Name: d.Name, Zone: d.zone(), Shareable: d.Properties.MaxShares > 1,
		MadeByDriver: d.Tags["k8s-azure-created-by"] == driverMark || d.Tags["created-by"] == driverMark,
	}
	for _, id := range append([]string{d.ManagedBy}, d.ManagedByExtended...) {
		var holder providers.Holder
		if ref, err := parseVM(id); err == nil {
			holder.Machine = ref.id()
		}
		if id != "" && !slices.Contains(disk.Holders, holder) {
			disk.Holders = append(disk.Holders, holder)
		}
	}
	if len(disk.Holders) == 0 && !slices.Contains(freeStates, strings.ToLower(d.Properties.DiskState)) {
		disk.Holders = []providers.Holder{{}}
	}
	return disk
}

// diskAnswer is what is known of one disk. With neither a disk nor an error, it does not exist.
type diskAnswer struct {
	disk *managedDisk
	err  error
}

// readDisks answers for the disks of one group. With all, it also returns the group's whole list.
func (c *client) readDisks(ctx context.Context, g group, refs []diskRef, all bool) (answers map[diskRef]diskAnswer, listed map[diskRef]*managedDisk, err error) {
	byID := len(refs) <= few
	if all || !byID {
		listed, err = c.listDisks(ctx, g)
		// Asking for a few by id that the list lacks tells a deleted disk from a hidden one.
		byID = err == nil && countAbsent(refs, listed) <= few
	}
	each := make([]diskAnswer, len(refs))
	var reads sync.WaitGroup
	for i, ref := range refs {
		if each[i] = (diskAnswer{listed[ref], err}); byID && listed[ref] == nil {
			reads.Go(func() { each[i] = c.getDisk(ctx, ref) })
		}
	}
	reads.Wait()
	answers = map[diskRef]diskAnswer{}
	for i, ref := range refs {
		answers[ref] = each[i]
	}
	return answers, listed, err
}

func (c *client) getDisk(ctx context.Context, ref diskRef) diskAnswer {
	var found managedDisk
	err := c.get(ctx, linkTo(ref.path(), diskAPIVersion, nil), threeTimes, &found)
	if err == nil && strings.ToLower(found.ID) != ref.path() {
		err = foreignReply(http.StatusOK)
	}
	switch {
	case missing(err):
		return diskAnswer{}
	case err != nil:
		return diskAnswer{err: fmt.Errorf("read disks: %w", err)}
	}
	return diskAnswer{disk: &found}
}

func (c *client) listDisks(ctx context.Context, g group) (map[diskRef]*managedDisk, error) {
	all, err := list[managedDisk](ctx, c.api, linkTo(disksOf(g), diskAPIVersion, nil))
	if err == nil && slices.ContainsFunc(all, func(d managedDisk) bool { return d.ID == "" }) {
		err = foreignReply(http.StatusOK)
	}
	if err != nil {
		return nil, fmt.Errorf("read disks: %w", err)
	}
	listed := map[diskRef]*managedDisk{}
	for i := range all {
		if ref, err := parseDisk(all[i].ID); err == nil {
			listed[ref] = &all[i]
		}
	}
	return listed, nil
}
