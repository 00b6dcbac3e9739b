package repair

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// volume covers what the cloud says of a disk beyond what its attachments say.
func (r *rules) volume(volume *model.Volume) {
	if volume.BadID != "" {
		r.unreadableHandle(volume)
		return
	}
	// A released PV's disk may be on its way out, or in use elsewhere.
	bound := volume.PV == nil || volume.PV.Status.Phase == corev1.VolumeBound && volume.PV.DeletionTimestamp == nil
	if !bound && len(waiters(volume)) == 0 || r.Changed(volume) {
		return
	}
	if r.diskGone(volume.Disk) {
		r.volumeGone(volume)
		return
	}
	if r.Snapshot.Partial["VolumeAttachment"] {
		return // any holder may have one
	}
	disk, _ := r.Disk(volume.Disk)
	for _, holder := range disk.Holders {
		ref := model.MachineRef{Cloud: volume.Disk.Cloud, ID: holder.Machine}
		harmless := (holder.Detaching || disk.Shareable) && !slices.ContainsFunc(waiters(volume), failing)
		if harmless || r.handled[holding{volume.Disk, ref}] || r.accountedFor(volume, ref) {
			continue
		}
		r.handled[holding{volume.Disk, ref}] = true
		if ref.Known() && r.Owns(ref) {
			r.strayHolder(volume, ref, holder)
		} else if !r.Snapshot.Partial["Node"] {
			r.foreignHolder(volume, ref, holder)
		}
	}
}

func failing(a *model.Attachment) bool { return a.Status.AttachError != nil }

// accountedFor reports whether an attachment may be what put the disk on the machine.
func (r *rules) accountedFor(volume *model.Volume, ref model.MachineRef) bool {
	return slices.ContainsFunc(r.AttachmentsOf(volume.Disk), func(a *model.Attachment) bool {
		targets := a.Targets()
		// The attacher adds its finalizer before it calls the driver.
		unidentified := len(targets) == 0 && (a.Status.Attached || len(a.Finalizers) > 0)
		return !a.Released() && (slices.Contains(targets, ref.ID) || unidentified || !ref.Known() && !failing(a))
	})
}

func (r *rules) aboutHolder(code report.Code, volume *model.Volume, holder providers.Holder) *finding {
	f := r.found(code, findings.CriticalIf(len(volume.Pods)+len(waiters(volume)) > 0), findings.VolumeObject(volume))
	f.NeedsRecheck = true
	f.AboutVolume(volume)
	f.Shows(findings.HeldEvidence(volume.Disk, holder))
	for _, attachment := range volume.Attachments {
		f.Node = attachment.Node.Name
		f.AboutAttachment(attachment)
		f.ShowsDriverError(attachment)
	}
	return f
}

func (r *rules) strayHolder(volume *model.Volume, ref model.MachineRef, holder providers.Holder) {
	f := r.aboutHolder(report.AttachmentUnknownToCluster, volume, holder)
	f.Shows("no VolumeAttachment names that machine")
	verdict := r.judgeHolder(f, ref)
	if release := r.release(f, volume, nil); release.detach(verdict) {
		release.finish()
		f.Says("Disk %s is on dead machine %s, where Kubernetes does not know of it.", volume.Disk.ID, ref.ID)
		f.Remedy = "A sweep detaches the disk."
		return
	}
	f.Says("Disk %s is on machine %s of this cluster, where Kubernetes does not know of it.", volume.Disk.ID, ref.ID)
	f.Remedy = "That machine may have the disk mounted. Check there, unmount it, and detach it."
	f.Suggests(r.Provider(ref.Cloud).DetachCommand(volume.Disk.ID, ref.ID)...)
}

func (r *rules) foreignHolder(volume *model.Volume, ref model.MachineRef, holder providers.Holder) {
	f := r.aboutHolder(report.HeldByForeignMachine, volume, holder)
	f.AboutMachine(ref)
	f.Says("Disk %s is on a machine that is not known to belong to this cluster.", volume.Disk.ID)
	f.Shows("no Node, attachment or configured tag ties that machine to this cluster")
	if machine, _ := r.Machine(ref); machine.Name != "" {
		f.Shows(fmt.Sprintf("the machine is called %s and is %s", machine.Name, machine.State))
	}
	f.Remedy = "Find out whose machine that is. If the PersistentVolume was restored from another cluster, give it a copy of the disk; otherwise have the owner detach it."
}

func (r *rules) volumeGone(volume *model.Volume) {
	f := r.found(report.VolumeGone, findings.CriticalIf(len(volume.Pods) > 0), findings.VolumeObject(volume))
	f.NeedsRecheck = true
	f.AboutVolume(volume)
	for _, attachment := range volume.Attachments {
		f.AboutAttachment(attachment)
	}
	f.Says("Disk %s no longer exists, so its data needs a restore.", volume.Disk.ID)
	f.Shows(fmt.Sprintf("the cloud does not find disk %s, and the same credentials see others of this cluster's disks or machines", volume.Disk.ID))
	f.Remedy = "Restore the data from a snapshot or backup to a new disk, and bind the claim to that."
}
