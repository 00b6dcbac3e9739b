package repair

import (
	"slices"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/report"
)

// release builds the sequence of steps that takes one disk off one machine.
type release struct {
	plan.Volume
	rules    *rules
	finding  *finding
	disk     model.DiskRef
	sequence string
	// after are the pods that have to be deleted first.
	after []report.Object
	// detaches means that the sequence has a cloud detach.
	detaches bool
}

// release takes a volume, an attachment, or both.
func (r *rules) release(f *finding, volume *model.Volume, attachment *model.Attachment) *release {
	p := &release{rules: r, finding: f}
	if attachment != nil {
		p.disk, p.sequence = attachment.Disk(), attachment.Name
		p.DetachCheck, p.Attachment, p.Finalizer = r.DetachCheck(attachment), attachmentTarget(attachment), attachment.Finalizer()
		p.AwaitDriver, p.AttachIsOld = true, attachment.AttachedWhileAlive()
		_, read := r.Disk(p.disk)
		p.HolderUnlikely = !read && !attachment.Status.Attached
	} else {
		p.disk, p.sequence = volume.Disk, volume.Disk.String()
		p.DetachCheck = safety.DetachCheck{Cloud: volume.Disk.Cloud, Disk: volume.Disk.ID}
	}
	p.Traits = r.Provider(p.Cloud).Traits()
	if volume != nil && volume.PV != nil {
		p.PV = target("PersistentVolume", volume.PV)
		p.Waiting = slices.ContainsFunc(waiters(volume), func(a *model.Attachment) bool { return a != attachment })
		for _, a := range volume.Attachments {
			if a.Deleting() {
				p.Deleted = append(p.Deleted, a.UID)
			}
		}
	}
	return p
}

// waiters are the attachments that the driver has yet to attach.
func waiters(volume *model.Volume) []*model.Attachment {
	return slices.DeleteFunc(slices.Clone(volume.Attachments), func(a *model.Attachment) bool { return a.Deleting() || a.Status.Attached })
}

func (p *release) add(step plan.Step) {
	step.Stage, step.Sequence, step.Volume, step.After = plan.Release, p.sequence, &p.Volume, p.after
	p.finding.does(step)
}

// detach adds the cloud's detach, and reports whether the disk needs and allows one.
func (p *release) detach(verdict model.Verdict) bool {
	if verdict.State != model.Dead || verdict.Machine.Cloud != p.Cloud {
		return false
	}
	disk, read := p.rules.Disk(p.disk)
	if !read && !verdict.Fate.Gone() {
		p.Holder = verdict.Machine.ID
		p.noteHolder(verdict) // a later pass may find the disk there, and the attachment gone
	}
	i := slices.IndexFunc(verdict.Death.Machines, func(dead safety.DeadMachine) bool { return safety.Holds(disk, dead.ID) })
	if i < 0 {
		return false
	}
	p.Holder = verdict.Death.Machines[i].ID
	p.rules.handled[holding{p.disk, model.MachineRef{Cloud: p.Cloud, ID: p.Holder}}] = true
	if err := safety.MayDetach(disk, p.Holder, p.Traits, false); safety.Replan.Is(err) {
		p.finding.Shows(err.Error())
		return false
	}
	holder, _ := safety.HolderOf(disk, p.Holder)
	p.finding.Shows(findings.HeldEvidence(p.disk, holder))
	p.noteHolder(verdict)
	p.add(plan.Step{Type: report.DetachDisk, Target: plan.Target{Object: findings.DiskObject(p.disk)}, Death: verdict.Death})
	if p.Traits.CanForce {
		p.add(plan.Step{Type: report.ForceDetachDisk, Target: plan.Target{Object: findings.DiskObject(p.disk)}, Death: verdict.Death})
	}
	p.detaches = true
	return true
}

func (p *release) noteHolder(verdict model.Verdict) {
	if p.PV.Name != "" {
		p.finding.does(plan.Step{Type: report.NoteHolder, Stage: plan.Note, Sequence: p.sequence, Target: p.PV, Death: verdict.Death, Volume: &p.Volume})
	}
}

func (p *release) removeFinalizer() {
	p.add(plan.Step{Type: report.RemoveFinalizer, Target: p.Attachment})
}

// finish hurries the next attach, and takes the note away again.
func (p *release) finish() {
	if p.PV.Name == "" {
		return
	}
	if p.Waiting || p.detaches && p.Home == "" {
		p.add(plan.Step{Type: report.RetryAttach, Target: p.PV})
	}
	if p.detaches {
		p.add(plan.Step{Type: report.ForgetHolder, Target: p.PV})
	}
}

// judgeHolder hears both witnesses on a disk's holder, and has a finding wait
// for one that is about to be proven dead.
func (r *rules) judgeHolder(f *finding, ref model.MachineRef) model.Verdict {
	verdict := r.JudgeHolder(ref)
	f.AboutMachine(ref)
	f.Shows(verdict.Fate.Evidence)
	f.Shows(verdict.Evidence...)
	for _, node := range r.RegisteredOn(ref) {
		f.About(findings.NodeObject(node))
		if verdict.State == model.Dying && f.Node != "" {
			f.Transient = true
			r.requeueAt(f.Node, plan.Requeue{At: verdict.SilentAt, Dying: true})
		}
	}
	return verdict
}
