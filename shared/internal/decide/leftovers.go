package decide

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/proof"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

func (d *decider) nodeMarks() {
	for _, node := range d.Nodes {
		switch {
		case !d.InFocus(node):
		case node.Placeholder != nil:
			d.leftover(plan.Step{Type: report.DeletePlaceholder, Target: target("Node", node.Placeholder)}, "A placeholder Node has served its purpose.")
		case node.Object != nil:
			d.recovered(node)
			d.adopted(node)
		}
	}
}

// recovered takes the taint off at any sign of life: on a live node it lets
// Kubernetes pull mounted disks.
func (d *decider) recovered(node *model.Node) {
	ours := slices.IndexFunc(node.Object.Spec.Taints, marks.IsOurTaint)
	if ours < 0 {
		return
	}
	evidence := ""
	added := node.Object.Spec.Taints[ours].TimeAdded
	if !d.Silent(node) || added != nil && node.Heartbeat.After(added.Time) && d.Judge(node).Life != model.Dead {
		evidence = d.KubeletEvidence(node)
	}
	for _, ref := range node.OwnIDs() {
		if machine, _ := d.Machine(ref); machine.State == providers.Running {
			evidence = fmt.Sprintf("the cloud reports machine %s as running", ref.ID)
		}
	}
	if evidence == "" {
		return
	}
	f := d.found(report.NodeRecovered, report.Warning, nodeObject(node))
	f.says("Node %s is back, and still has unmoor's out-of-service taint.", node.Name)
	f.shows(evidence)
	f.Remedy = "A sweep removes the taint, even while repairs are paused."
	f.does(plan.Step{Type: report.UntaintNode, Target: target("Node", node.Object)})
}

func (d *decider) adopted(node *model.Node) {
	if !marks.IsAdopted(node.Object) {
		return
	}
	f := d.found(report.PlaceholderAdopted, report.Warning, nodeObject(node))
	f.says("A kubelet has taken over the placeholder for node %s, so the node lacks its own providerID, labels and taints.", node.Name)
	f.shows(fmt.Sprintf("the Node has the label %s and a kubelet's status; it stays cordoned", marks.PlaceholderLabel))
	f.Remedy = "Delete the Node and restart its kubelet, so that it registers properly."
	f.suggests("kubectl", "delete", "node/"+node.Name)
}

func (d *decider) leftover(step plan.Step, summary string) *finding {
	f := d.found(report.Leftover, report.Info, step.Target.Object)
	f.Summary, f.Remedy = summary, "A sweep removes it."
	f.does(step)
	return f
}

// leftovers finds what an invocation that was cut short has left.
func (d *decider) leftovers() {
	for _, volume := range d.Volumes {
		if volume.PV != nil && d.VolumeInFocus(volume) && d.noteIsSpent(volume) {
			d.spentNote(volume)
		}
	}
	for _, attachment := range d.Snapshot.Attachments {
		// A change to a deleted attachment would fire the driver's detach.
		if attachment.Annotations[marks.RetryAnnotation] != "" && attachment.DeletionTimestamp == nil && d.InFocus(d.Node(attachment.Spec.NodeName)) {
			step := plan.Step{Type: report.RemoveAnnotation, Target: target("VolumeAttachment", attachment), Mark: marks.RetryAnnotation}
			d.leftover(step, "The annotation that hurried an attach has served its purpose.")
		}
	}
	for _, lease := range d.Snapshot.OwnLeases {
		if claim, is := state.DetachClaimFrom(lease); is && claim.Expired(d.Snapshot.Time) && !d.stillDetaching(claim) {
			d.leftover(plan.Step{Type: report.RemoveDetachClaim, Target: target("Lease", lease)}, "The claim on a disk's detach has run out.")
		}
	}
}

// spentNote first makes up for the last step of a repair that was cut short:
// the next attach may be minutes into the attacher's back-off.
func (d *decider) spentNote(volume *model.Volume) {
	forget := plan.Step{Type: report.ForgetHolder, Target: target("PersistentVolume", volume.PV)}
	f := d.leftover(forget, "The note of a disk's holder has served its purpose.")
	disk, _ := d.Disk(volume.Disk)
	free := !disk.NotFound && len(disk.Holders) == 0 && !slices.ContainsFunc(volume.Attachments, (*model.Attachment).Deleting)
	if free && slices.ContainsFunc(waiters(volume), failing) && d.Snapshot.Settings.Hold() == "" && volumeSkipReason(volume) == "" {
		f.Steps = nil
		way := d.wayOff(f, volume, nil)
		way.add(plan.Step{Type: report.RetryAttach, Target: way.PV})
		way.add(forget)
	}
}

func (d *decider) noteIsSpent(volume *model.Volume) bool {
	noted, has := state.NotedHolder(volume.PV)
	disk, read := d.Disk(volume.Disk)
	ref := model.MachineRef{Cloud: volume.Disk.Cloud, ID: noted}
	if !has || !read || disk.NotFound && !d.diskGone(volume.Disk) {
		return false
	}
	machine, _ := d.Machine(ref)
	return !proof.Holds(disk, noted) && !proof.Holds(disk, "") || machine.State == providers.Running && len(d.RegisteredOn(ref)) > 0
}

// stillDetaching keeps a claim that dates a stuck detach, which may be forced.
func (d *decider) stillDetaching(claim state.DetachClaim) bool {
	disk, _ := d.Disk(model.DiskRef{Cloud: claim.Cloud, ID: claim.Disk})
	holder, _ := proof.HolderOf(disk, claim.Machine)
	return holder.Detaching
}
