package repair

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// leadToAttach are the writes after which the driver may be asked to attach a disk.
var leadToAttach = []report.ActionType{
	report.TaintNode, report.CreatePlaceholder, report.DeletePod, report.DeleteAttachment, report.RemoveFinalizer, report.RetryAttach, report.Reattach,
}

// bystanderHold protects a machine that holds a disk without an attachment, such as a
// rescue VM, from a driver that takes a disk from its holder in order to attach it.
func (r *rules) bystanderHold(f *finding) string {
	for _, ref := range r.disksReleasedBy(f) {
		provider := r.Provider(ref.Cloud)
		if ref.ID == "" || provider == nil || !provider.Traits().AttachTakesDisk {
			continue
		}
		disk, read := r.Disk(ref)
		if !read {
			return fmt.Sprintf("disk %s could not be read, and the driver would take it from any machine that has it", ref.ID)
		}
		for _, holder := range disk.Holders {
			machine := model.MachineRef{Cloud: ref.Cloud, ID: holder.Machine}
			if !disk.Shareable && !r.accountedFor(&model.Volume{Disk: ref}, machine) && r.JudgeHolder(machine).State != model.Dead {
				return fmt.Sprintf("the driver would take disk %s from machine %s, which is not proven dead; detach the disk from it, or stop it", ref.ID, holder.Machine)
			}
		}
	}
	return ""
}

func (r *rules) disksReleasedBy(f *finding) (disks []model.DiskRef) {
	wholeNode := false
	for _, step := range f.Steps {
		switch {
		case !slices.Contains(leadToAttach, step.Type):
		case step.Volume != nil:
			disks = append(disks, model.DiskRef{Cloud: step.Volume.Cloud, ID: step.Volume.Disk})
		default:
			wholeNode = true
		}
	}
	if node := r.Node(f.Node); wholeNode && node != nil {
		for _, attachment := range node.Attachments {
			disks = append(disks, attachment.Disk())
		}
	}
	return disks
}
