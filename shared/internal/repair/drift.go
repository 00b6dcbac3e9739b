package repair

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// drift covers an attachment that says attached, on a live node whose machine lacks the disk.
func (r *rules) drift(a *model.Attachment) {
	disk, read := r.Disk(a.Disk())
	home := homeOf(a)
	machine, _ := r.Machine(home)
	// A detach from the old machine may be stuck, and then has to be followed up.
	leaving := slices.ContainsFunc(disk.Holders, func(h providers.Holder) bool { return h.Detaching })
	if !read || disk.NotFound || disk.Busy && !leaving || r.Changed(a.Volume) || machine.State != providers.Running ||
		safety.Holds(disk, home.ID) || safety.Holds(disk, "") {
		return
	}
	var holder model.MachineRef
	if len(disk.Holders) > 0 && !disk.Shareable {
		if holder = (model.MachineRef{Cloud: a.Cloud, ID: disk.Holders[0].Machine}); !r.Owns(holder) && !r.Snapshot.Partial["Node"] {
			return // HeldByForeignMachine is the cause to name
		}
	}
	// A pod that is being deleted no longer wants the disk, unless it still runs on it.
	pods := slices.DeleteFunc(a.Volume.PodsOn(a.Node), func(pod *model.Pod) bool { return pod.DeletionTimestamp != nil && !state.Started(pod.Pod) })
	f := r.found(report.AttachmentMissingInCloud, findings.CriticalIf(len(pods) > 0), attachmentTarget(a).Object)
	f.Node, f.NeedsRecheck = a.Node.Name, true
	f.AboutAttachment(a)
	f.AboutMachine(home)
	f.Says("Kubernetes believes that disk %s is attached to node %s, and the cloud does not.", disk.ID, a.Node.Name)
	f.Shows(fmt.Sprintf("the attachment says attached, and node %s is on machine %s", a.Node.Name, home.ID))

	release := r.release(f, a.Volume, a)
	release.AwaitDriver, release.Home = false, home.ID
	if !holder.Known() {
		f.Shows(fmt.Sprintf("the cloud does not show disk %s on that machine", disk.ID))
	} else if !r.freeFrom(f, release, a, holder) {
		return
	}
	r.reattach(f, release, a, pods)
	release.finish()
}

// homeOf is the machine to which the driver would attach now.
func homeOf(a *model.Attachment) model.MachineRef {
	for _, ref := range a.Node.CSIIDs {
		if ref.Cloud == a.Cloud {
			return ref
		}
	}
	return a.Node.Machine()
}

// freeFrom reports whether the disk can be taken from the machine that has it instead.
func (r *rules) freeFrom(f *finding, release *release, a *model.Attachment, holder model.MachineRef) bool {
	r.handled[holding{a.Disk(), holder}] = true
	f.Shows(findings.HeldEvidence(a.Disk(), providers.Holder{Machine: holder.ID}))
	verdict := r.judgeHolder(f, holder)
	driverCan := slices.ContainsFunc(r.AttachmentsOf(a.Disk()), func(other *model.Attachment) bool {
		return other != a && slices.Contains(other.Targets(), holder.ID)
	})
	if !driverCan && release.detach(verdict) {
		return true
	}
	f.Remedy = fmt.Sprintf("Make sure that machine %s does not use the disk, and detach it there. A sweep then attaches it to the node.", holder.ID)
	f.Suggests(r.Provider(a.Cloud).DetachCommand(a.Disk().ID, holder.ID)...)
	return false
}

func (r *rules) reattach(f *finding, release *release, a *model.Attachment, pods []*model.Pod) {
	started := slices.IndexFunc(pods, func(pod *model.Pod) bool { return state.Started(pod.Pod) })
	switch {
	case started >= 0:
		pod := pods[started]
		f.Shows(fmt.Sprintf("pod %s/%s has started, so it has lost its disk", pod.Namespace, pod.Name))
		f.Remedy = "Delete the pod, so that its replacement mounts the disk afresh, and check its data."
		f.Suggests("kubectl", "delete", "pod/"+pod.Name, "--namespace="+pod.Namespace)
	case len(pods) == 0 && r.mayMissUsers():
		f.Remedy = "If a pod waits for the volume, a sweep has the driver attach the disk again. Delete a pod that has started without it."
	case len(pods) == 0:
		f.Remedy = "No pod on the node uses the volume, so Kubernetes should drop the attachment by itself."
	case r.homeInDoubt(a):
		f.Remedy = "Correct the node's ids first: the driver could attach the disk to the wrong machine."
	default:
		for _, pod := range pods {
			release.Pods = append(release.Pods, target("Pod", pod))
		}
		release.Node = plan.Target{Object: findings.NodeObject(a.Node)}
		if a.Node.Object != nil {
			release.Node.UID = a.Node.Object.UID
		}
		release.add(plan.Step{Type: report.Reattach, Target: release.Attachment})
		f.Remedy = "A sweep has the driver attach the disk again."
	}
}

// homeInDoubt allows for a rebuilt server, whose old id names a dead machine.
func (r *rules) homeInDoubt(a *model.Attachment) bool {
	mayBeHome := func(ref model.MachineRef) bool {
		machine, _ := r.Machine(ref)
		return ref != homeOf(a) && !safety.LooksDead(machine)
	}
	return len(a.Node.BadIDs) > 0 || len(r.Sharers(a.Node)) > 0 || slices.ContainsFunc(a.Node.OwnIDs(), mayBeHome)
}
