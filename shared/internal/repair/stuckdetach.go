package repair

import (
	"fmt"
	"time"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/report"
)

// slowDetach is how long a detach may take, without an error, before it is reported.
const slowDetach = 2 * time.Minute

// askTheCloud is the remedy where a diagnosis had only Kubernetes' view.
const askTheCloud = "Run `unmoor diagnose` on the cluster with the cloud's credentials; a sweep frees the volumes if the cloud shows that to be safe."

func (r *rules) provenOff(a *model.Attachment) bool {
	if a.Volume == nil && r.Snapshot.Partial["PersistentVolume"] || a.Volume != nil && a.Volume.BadID != "" {
		return false
	}
	off, _ := r.DetachCheck(a).Off(r.Inventory(a.Cloud))
	return off
}

// stuckDetach covers a deleted attachment that does not finish, on a node that is not dead.
func (r *rules) stuckDetach(a *model.Attachment) {
	disk, read := r.Disk(a.Disk())
	if outage := r.outages[a.Cloud]; outage != nil && !r.provenOff(a) && (!read || disk.NotFound) {
		outage.AboutAttachment(a)
		return
	}
	former, formerlyHeld := r.formerHolder(a)
	age := r.Age(a.DeletionTimestamp.Time)
	if a.Status.DetachError == nil && age < slowDetach && !r.provenOff(a) && !formerlyHeld {
		return
	}
	// A slow detach may have ended in order between the two reads.
	if a.Status.DetachError == nil && r.Snapshot.Changed[a.Name] {
		return
	}
	f := r.found(report.DetachStuck, findings.CriticalIf(a.Volume != nil && len(a.Volume.Pods) > 0), attachmentTarget(a).Object)
	f.Node, f.Since, f.NeedsRecheck = a.Node.Name, a.DeletionTimestamp.Time, a.Status.DetachError == nil
	if age <= safety.DriverTurn && !r.Silent(a.Node) && !r.Snapshot.FromFiles {
		f.Severity = report.Info // healthy drivers fail a first try now and then
	}
	f.AboutAttachment(a)
	_, evidence := r.DetachCheck(a).Off(r.Inventory(a.Cloud))
	unseen := r.Snapshot.Clouds[a.Cloud] == nil || a.Volume == nil && r.Snapshot.Partial["PersistentVolume"]
	if unseen {
		evidence = ""
	}
	f.Shows(fmt.Sprintf("the attachment was deleted %s ago", age), evidence)
	f.ShowsDriverError(a)
	if disk.Busy {
		f.Shows("an operation on the disk is pending in the cloud")
	}

	release := r.release(f, a.Volume, a)
	switch {
	case unseen:
		f.Says("A detach from node %s does not finish, and only the cloud can tell whether the disk is off.", a.Node.Name)
		f.Remedy = "Do not remove the finalizer by hand. " + askTheCloud
		return
	case r.provenOff(a):
		f.Says("The driver does not finish a detach from node %s, though the disk is off its machine.", a.Node.Name)
		f.Remedy = "A sweep removes the attacher's finalizer once no operation is pending on the disk."
	case formerlyHeld && release.detach(r.judgeHolder(f, former)):
		f.Says("The driver does not detach disk %s from the dead machine that node %s was on.", disk.ID, a.Node.Name)
		f.Remedy = "A sweep detaches the disk and removes the attacher's finalizer."
	case len(disk.Holders) > 0:
		f.Says("Disk %s does not come off the machine of node %s, whose guest may still hold it.", disk.ID, a.Node.Name)
		f.Remedy = "On that machine, stop what uses the disk and unmount it, or power the machine off. Do not force the detach or remove the finalizer."
		return
	default:
		f.Says("A detach from node %s does not finish, and the cloud does not show the disk to be off.", a.Node.Name)
		f.Remedy = "Compare the machine's disks in the cloud with the node's attachments. Unmount and detach the one that is left over; a sweep then releases the attachment."
		return
	}
	release.removeFinalizer()
	release.finish()
}

// formerHolder returns the machine that a node's name used to stand for, if it has the disk.
func (r *rules) formerHolder(a *model.Attachment) (model.MachineRef, bool) {
	disk, _ := r.Disk(a.Disk())
	for _, holder := range disk.Holders {
		if a.Machine.Known() && holder.Machine == a.Machine.ID && a.Node.Object != nil && len(r.RegisteredOn(a.Machine)) == 0 {
			return a.Machine, true
		}
	}
	return model.MachineRef{}, false
}
