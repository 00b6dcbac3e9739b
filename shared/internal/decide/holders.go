package decide

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// volume covers what the cloud says of a disk beyond what its attachments say.
func (d *decider) volume(volume *model.Volume) {
	if volume.BadID != "" {
		d.unreadableHandle(volume)
		return
	}
	// A released PV's disk may be on its way out, or in use elsewhere.
	bound := volume.PV == nil || volume.PV.Status.Phase == corev1.VolumeBound && volume.PV.DeletionTimestamp == nil
	if !bound && len(waiters(volume)) == 0 || d.unsettled(volume) {
		return
	}
	if d.diskGone(volume.Disk) {
		d.volumeGone(volume)
		return
	}
	if d.Snapshot.Partial["VolumeAttachment"] {
		return // any holder may have one
	}
	disk, _ := d.Disk(volume.Disk)
	for _, holder := range disk.Holders {
		ref := model.MachineRef{Cloud: volume.Disk.Cloud, ID: holder.Machine}
		harmless := (holder.Detaching || disk.Shareable) && !slices.ContainsFunc(waiters(volume), failing)
		if harmless || d.explained[holding{volume.Disk, ref}] || d.accountedFor(volume, ref) {
			continue
		}
		d.explained[holding{volume.Disk, ref}] = true
		if ref.Known() && d.Owns(ref) {
			d.strayHolder(volume, ref, holder)
		} else if !d.Snapshot.Partial["Node"] {
			d.foreignHolder(volume, ref, holder)
		}
	}
}

func failing(a *model.Attachment) bool { return a.Status.AttachError != nil }

// accountedFor reports whether an attachment may be what put the disk on the machine.
func (d *decider) accountedFor(volume *model.Volume, ref model.MachineRef) bool {
	return slices.ContainsFunc(d.AttachmentsOf(volume.Disk), func(a *model.Attachment) bool {
		targets := a.Targets()
		// The attacher adds its finalizer before it calls the driver.
		unidentified := len(targets) == 0 && (a.Status.Attached || len(a.Finalizers) > 0)
		return !a.Released() && (slices.Contains(targets, ref.ID) || unidentified || !ref.Known() && !failing(a))
	})
}

func (d *decider) aboutHolder(code report.Code, volume *model.Volume, holder providers.Holder) *finding {
	f := d.found(code, criticalIf(len(volume.Pods)+len(waiters(volume)) > 0), volumeObject(volume))
	f.Compares = true
	f.aboutVolume(volume)
	f.shows(heldEvidence(volume.Disk, holder))
	for _, attachment := range volume.Attachments {
		f.Node = attachment.Node.Name
		f.aboutAttachment(attachment)
		f.showsDriverError(attachment)
	}
	return f
}

func (d *decider) strayHolder(volume *model.Volume, ref model.MachineRef, holder providers.Holder) {
	f := d.aboutHolder(report.AttachmentUnknownToCluster, volume, holder)
	f.Hold = volumeSkipReason(volume)
	f.shows("no VolumeAttachment names that machine")
	verdict := d.judgeHolder(f, ref)
	if way := d.wayOff(f, volume, nil); way.detach(verdict) {
		way.finish()
		f.says("Disk %s is on dead machine %s, where Kubernetes does not know of it.", volume.Disk.ID, ref.ID)
		f.Remedy = "A sweep detaches the disk."
		return
	}
	f.says("Disk %s is on machine %s of this cluster, where Kubernetes does not know of it.", volume.Disk.ID, ref.ID)
	f.Remedy = "That machine may have the disk mounted. Check there, unmount it, and detach it."
	f.suggests(d.Provider(ref.Cloud).DetachCommand(volume.Disk.ID, ref.ID)...)
}

func (d *decider) foreignHolder(volume *model.Volume, ref model.MachineRef, holder providers.Holder) {
	f := d.aboutHolder(report.HeldByForeignMachine, volume, holder)
	f.aboutMachine(ref)
	f.says("Disk %s is on a machine that is not known to belong to this cluster.", volume.Disk.ID)
	f.shows("no Node, attachment or configured tag ties that machine to this cluster")
	if machine, _ := d.Machine(ref); machine.Name != "" {
		f.shows(fmt.Sprintf("the machine is called %s and is %s", machine.Name, machine.State))
	}
	f.Remedy = "Find out whose machine that is. If the PersistentVolume was restored from another cluster, give it a copy of the disk; otherwise have the owner detach it."
}

func (d *decider) volumeGone(volume *model.Volume) {
	f := d.found(report.VolumeGone, criticalIf(len(volume.Pods) > 0), volumeObject(volume))
	f.Compares = true
	f.aboutVolume(volume)
	for _, attachment := range volume.Attachments {
		f.aboutAttachment(attachment)
	}
	f.says("Disk %s no longer exists, so its data needs a restore.", volume.Disk.ID)
	f.shows(fmt.Sprintf("the cloud does not find disk %s, and the same credentials see others of this cluster's disks or machines", volume.Disk.ID))
	f.Remedy = "Restore the data from a snapshot or backup to a new disk, and bind the claim to that."
}
