package model

import (
	"regexp"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/shared/internal/safety"
)

// Deleting reports whether Kubernetes has asked for the detach.
func (a *Attachment) Deleting() bool { return a.DeletionTimestamp != nil }

// Disk returns the attachment's disk, which has no ID when it is not known.
func (a *Attachment) Disk() DiskRef {
	if a.Volume == nil {
		return DiskRef{Cloud: a.Cloud}
	}
	return a.Volume.Disk
}

var notInFinalizer = regexp.MustCompile(`[^a-zA-Z0-9-]`)

// Finalizer is the attacher's own, as external-attacher spells it.
func (a *Attachment) Finalizer() string {
	name := notInFinalizer.ReplaceAllString(a.Spec.Attacher, "-")
	if strings.HasSuffix(name, "-") {
		name += "X"
	}
	return "external-attacher/" + name
}

// Released reports whether the attachment waits for nothing that the attacher does.
func (a *Attachment) Released() bool {
	return a.Deleting() && !slices.Contains(a.Finalizers, a.Finalizer())
}

// Stuck reports whether the driver has failed to detach, or has had its time.
func (c *Cluster) Stuck(a *Attachment) bool {
	return a.Deleting() && !a.Released() && safety.DriverHadTurn(a.VolumeAttachment, c.Provider(a.Cloud).Traits(), c.Snapshot.Time)
}

// DetachCheck is the question whether the attachment's disk is off its machine.
func (c *Cluster) DetachCheck(a *Attachment) safety.DetachCheck {
	check := safety.DetachCheck{Cloud: a.Cloud, Disk: a.Disk().ID, Machines: a.Targets()}
	if provider := c.Provider(a.Cloud); provider != nil {
		check.FreedUnseen = provider.Traits().FreesDisksUnseen
	}
	if a.Machine.isName() && len(a.Node.BadIDs) == 0 {
		check.Others = c.nextMachines(a)
	}
	disk, _ := c.Disk(a.Disk())
	if check.Missing = disk.NotFound; !check.Missing && check.Disk != "" {
		return check
	}
	for _, other := range a.Node.Attachments {
		if other == a || other.Cloud != a.Cloud {
			continue
		}
		check.Neighbours = appendNew(check.Neighbours, other.Disk().ID)
		if other.Status.Attached {
			check.AttachedNeighbours = appendNew(check.AttachedNeighbours, other.Disk().ID)
		}
	}
	return check
}
