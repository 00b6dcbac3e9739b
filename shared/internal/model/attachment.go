package model

import (
	"regexp"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/proof"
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
	return a.Deleting() && !a.Released() && (a.Status.DetachError != nil || c.Age(a.DeletionTimestamp.Time) > plan.DriverPatience)
}

// Holding is the question whether the attachment's disk is off its machine.
func (c *Cluster) Holding(a *Attachment) proof.Holding {
	holding := proof.Holding{Cloud: a.Cloud, Disk: a.Disk().ID, Machines: a.Targets()}
	disk, _ := c.Disk(a.Disk())
	if holding.Missing = disk.NotFound; holding.Missing || holding.Disk == "" {
		for _, other := range a.Node.Attachments {
			if other != a && other.Cloud == a.Cloud {
				holding.Neighbours = appendNew(holding.Neighbours, other.Disk().ID)
			}
		}
	}
	return holding
}
