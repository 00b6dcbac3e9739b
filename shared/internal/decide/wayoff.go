package decide

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/proof"
	"github.com/unmoor/unmoor/shared/report"
)

// wayOff builds the lane of steps that takes one disk off one machine.
type wayOff struct {
	plan.Volume
	decider *decider
	finding *finding
	disk    model.DiskRef
	lane    string
	// detaches means that the lane has a cloud detach.
	detaches bool
}

// wayOff takes a volume, an attachment, or both.
func (d *decider) wayOff(f *finding, volume *model.Volume, attachment *model.Attachment) *wayOff {
	way := &wayOff{decider: d, finding: f}
	if attachment != nil {
		way.disk, way.lane = attachment.Disk(), attachment.Name
		way.Holding, way.Attachment, way.Finalizer = d.Holding(attachment), attachmentTarget(attachment), attachment.Finalizer()
		way.AwaitDriver = true
	} else {
		way.disk, way.lane = volume.Disk, volume.Disk.String()
		way.Holding = proof.Holding{Cloud: volume.Disk.Cloud, Disk: volume.Disk.ID}
	}
	way.Traits = d.Provider(way.Cloud).Traits()
	if volume != nil && volume.PV != nil {
		way.PV = target("PersistentVolume", volume.PV)
		way.Waiting = slices.ContainsFunc(waiters(volume), func(a *model.Attachment) bool { return a != attachment })
	}
	return way
}

// waiters are the attachments that the driver has yet to attach.
func waiters(volume *model.Volume) []*model.Attachment {
	return slices.DeleteFunc(slices.Clone(volume.Attachments), func(a *model.Attachment) bool { return a.Deleting() || a.Status.Attached })
}

func (w *wayOff) add(step plan.Step) {
	step.Stage, step.Lane, step.Volume = plan.Release, w.lane, &w.Volume
	w.finding.does(step)
}

// detach adds the cloud's detach, and reports whether the disk needs and allows one.
func (w *wayOff) detach(verdict model.Verdict) bool {
	if verdict.Life != model.Dead || verdict.Machine.Cloud != w.Cloud {
		return false
	}
	disk, read := w.decider.Disk(w.disk)
	holder, held := proof.HolderOf(disk, verdict.Machine.ID)
	if !read && !verdict.Fate.Gone() {
		w.noteHolder(verdict) // a later look may find the disk there, and the attachment gone
	}
	if !held {
		return false
	}
	w.decider.explained[holding{w.disk, verdict.Machine}] = true
	if holder.Boot {
		w.finding.shows(fmt.Sprintf("disk %s is the boot disk of machine %s, and is never detached", w.Disk, holder.Machine))
		return false
	}
	w.finding.shows(heldEvidence(w.disk, holder))
	w.noteHolder(verdict)
	w.add(plan.Step{Type: report.DetachDisk, Target: plan.Target{Object: diskObject(w.disk)}, Death: verdict.Death})
	if w.Traits.CanForce {
		w.add(plan.Step{Type: report.ForceDetachDisk, Target: plan.Target{Object: diskObject(w.disk)}, Death: verdict.Death})
	}
	w.detaches = true
	return true
}

func (w *wayOff) noteHolder(verdict model.Verdict) {
	if w.PV.Name != "" {
		w.finding.does(plan.Step{Type: report.NoteHolder, Stage: plan.Note, Lane: w.lane, Target: w.PV, Death: verdict.Death})
	}
}

func (w *wayOff) removeFinalizer() {
	w.add(plan.Step{Type: report.RemoveFinalizer, Target: w.Attachment})
}

// finish hurries the next attach, and takes the note away again.
func (w *wayOff) finish() {
	if w.PV.Name == "" {
		return
	}
	if w.Waiting || w.detaches && w.Home == "" {
		w.add(plan.Step{Type: report.RetryAttach, Target: w.PV})
	}
	if w.detaches {
		w.add(plan.Step{Type: report.ForgetHolder, Target: w.PV})
	}
}

func heldEvidence(disk model.DiskRef, holder providers.Holder) string {
	switch {
	case holder.Machine == "":
		return fmt.Sprintf("the cloud shows disk %s attached, and does not say to what", disk.ID)
	case holder.Detaching:
		return fmt.Sprintf("the cloud shows disk %s still detaching from machine %s", disk.ID, holder.Machine)
	}
	return fmt.Sprintf("the cloud shows disk %s on machine %s", disk.ID, holder.Machine)
}

// judgeHolder hears both witnesses on a disk's holder, and has a finding wait
// for one that is about to be proven dead.
func (d *decider) judgeHolder(f *finding, ref model.MachineRef) model.Verdict {
	verdict := d.JudgeHolder(ref)
	f.aboutMachine(ref)
	f.shows(verdict.Fate.Evidence)
	f.shows(verdict.Evidence...)
	for _, node := range d.RegisteredOn(ref) {
		f.about(nodeObject(node))
		if f.Hold == "" {
			f.Hold = skipReason(node)
		}
		if verdict.Life == model.Dying && f.Node != "" {
			d.plan.Dying[f.Node], f.Provisional = verdict.SilentAt, true
		}
	}
	return verdict
}
