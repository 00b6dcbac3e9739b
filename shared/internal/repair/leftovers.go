package repair

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

func (r *rules) nodeMarks() {
	for _, node := range r.Nodes {
		switch {
		case !r.InFocus(node):
		case node.Placeholder != nil:
			r.leftover(plan.Step{Type: report.DeletePlaceholder, Target: target("Node", node.Placeholder)}, "A placeholder Node has served its purpose.")
		case node.Object != nil:
			r.recovered(node)
			r.adopted(node)
		}
	}
}

// recovered takes the taint off at any sign of life: on a live node it lets
// Kubernetes pull mounted disks.
func (r *rules) recovered(node *model.Node) {
	if !tainted(node) {
		return
	}
	verdict, since := r.Judge(node), node.TaintedAt()
	evidence, dead := "", verdict.State == model.Dead
	// Two invocations can place the start of one silence a moment apart. The heartbeat
	// that another found too old when it set the taint is no sign of life. A taint's date
	// can be a second early.
	judgedAlready := !since.IsZero() && since.Sub(node.Heartbeat) >= safety.MissedHeartbeat-safety.TimestampStep && verdict.State != model.Contested
	// A node that has fallen silent again may be dead again, and the same pass would then count on the taint.
	livedSince := !since.IsZero() && node.Heartbeat.After(since) && !dead && !r.beforeClouds && len(r.Snapshot.Pending) == 0
	if !r.Silent(node) && !judgedAlready || livedSince {
		evidence = r.KubeletEvidence(node)
	}
	for _, ref := range node.OwnIDs() {
		// A successor that runs under the old id is no sign of the old machine's life.
		if machine, _ := r.Machine(ref); machine.State == providers.Running && !dead {
			evidence = fmt.Sprintf("the cloud reports machine %s as running", ref.ID)
		}
	}
	if evidence == "" {
		return
	}
	f := r.found(report.NodeRecovered, report.Warning, findings.NodeObject(node))
	f.Says("Node %s is back, and still has unmoor's out-of-service taint.", node.Name)
	f.Shows(evidence)
	f.Remedy = "A sweep removes the taint, even while repairs are paused."
	f.does(plan.Step{Type: report.UntaintNode, Target: target("Node", node.Object)})
}

func (r *rules) adopted(node *model.Node) {
	if !wellknown.IsAdopted(node.Object) {
		return
	}
	f := r.found(report.PlaceholderAdopted, report.Warning, findings.NodeObject(node))
	f.Says("A kubelet has taken over the placeholder for node %s, so the node lacks its own providerID, labels and taints.", node.Name)
	f.Shows(fmt.Sprintf("the Node has the label %s and a kubelet's status; it stays cordoned", wellknown.PlaceholderLabel))
	f.Remedy = "Delete the Node and restart its kubelet, so that it registers properly."
	f.Suggests("kubectl", "delete", "node/"+node.Name)
}

func (r *rules) leftover(step plan.Step, summary string) *finding {
	f := r.found(report.Leftover, report.Info, step.Target.Object)
	f.Summary, f.Remedy = summary, "A sweep removes it."
	f.does(step)
	return f
}

// leftovers finds what an invocation that was cut short has left.
func (r *rules) leftovers() {
	for _, volume := range r.Volumes {
		if volume.PV != nil && r.VolumeInFocus(volume) && r.noteIsSpent(volume) {
			r.spentNote(volume)
		}
	}
	for _, attachment := range r.Snapshot.Attachments {
		// A change to a deleted attachment would fire the driver's detach.
		if attachment.Annotations[wellknown.RetryAnnotation] != "" && attachment.DeletionTimestamp == nil && r.InFocus(r.Node(attachment.Spec.NodeName)) {
			step := plan.Step{Type: report.RemoveAnnotation, Target: target("VolumeAttachment", attachment), Mark: wellknown.RetryAnnotation}
			r.leftover(step, "The annotation that hurried an attach has served its purpose.")
		}
	}
	for _, lease := range r.Snapshot.OwnLeases {
		if lock, is := state.DetachLockFrom(lease); is && lock.Expired(r.Snapshot.Time) && !r.stillDetaching(lock) {
			r.leftover(plan.Step{Type: report.RemoveDetachClaim, Target: target("Lease", lease)}, "The lock on a disk's detach has expired.")
		}
	}
}

// spentNote first makes up for the last step of a repair that was cut short:
// the next attach may be minutes into the attacher's back-off.
func (r *rules) spentNote(volume *model.Volume) {
	forget := plan.Step{Type: report.ForgetHolder, Target: target("PersistentVolume", volume.PV)}
	f := r.leftover(forget, "The note of a disk's holder has served its purpose.")
	disk, _ := r.Disk(volume.Disk)
	free := !disk.NotFound && len(disk.Holders) == 0 && !slices.ContainsFunc(volume.Attachments, (*model.Attachment).Deleting)
	if !free || !slices.ContainsFunc(waiters(volume), failing) || r.Snapshot.Settings.Hold() != "" {
		return
	}
	if _, skipped := r.affectedBy(f.Objects); skipped == "" {
		f.Steps = nil
		release := r.release(f, volume, nil)
		release.add(plan.Step{Type: report.RetryAttach, Target: release.PV})
		release.add(forget)
	}
}

func (r *rules) noteIsSpent(volume *model.Volume) bool {
	noted, has := state.NotedHolder(volume.PV)
	disk, read := r.Disk(volume.Disk)
	ref := model.MachineRef{Cloud: volume.Disk.Cloud, ID: noted}
	if !has || !read || disk.NotFound && !r.diskGone(volume.Disk) {
		return false
	}
	machine, _ := r.Machine(ref)
	// A lagging cloud may show a machine running just after it has shown it off.
	back := machine.State == providers.Running && slices.ContainsFunc(r.RegisteredOn(ref), func(node *model.Node) bool { return !r.Silent(node) })
	return !safety.Holds(disk, noted) && !safety.Holds(disk, "") || back
}

// stillDetaching keeps a lock that dates a stuck detach, which may be forced.
func (r *rules) stillDetaching(lock state.DetachLock) bool {
	disk, _ := r.Disk(model.DiskRef{Cloud: lock.Cloud, ID: lock.Disk})
	holder, _ := safety.HolderOf(disk, lock.Machine)
	return holder.Detaching
}
