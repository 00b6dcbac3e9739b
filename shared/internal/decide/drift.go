package decide

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/proof"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// drift covers an attachment that says attached, on a live node whose machine lacks the disk.
func (d *decider) drift(a *model.Attachment) {
	disk, read := d.Disk(a.Disk())
	home := homeOf(a)
	machine, _ := d.Machine(home)
	// A detach from the old machine may be stuck, and then has to be followed up.
	leaving := slices.ContainsFunc(disk.Holders, func(h providers.Holder) bool { return h.Detaching })
	if !read || disk.NotFound || disk.Busy && !leaving || d.unsettled(a.Volume) || machine.State != providers.Running ||
		proof.Holds(disk, home.ID) || proof.Holds(disk, "") {
		return
	}
	var holder model.MachineRef
	if len(disk.Holders) > 0 && !disk.Shareable {
		if holder = (model.MachineRef{Cloud: a.Cloud, ID: disk.Holders[0].Machine}); !d.Owns(holder) && !d.Snapshot.Partial["Node"] {
			return // HeldByForeignMachine is the cause to name
		}
	}
	pods := a.Volume.PodsOn(a.Node)
	f := d.found(report.AttachmentMissingInCloud, criticalIf(len(pods) > 0), attachmentTarget(a).Object)
	f.Node, f.Compares, f.Hold = a.Node.Name, true, skipReason(a.Node)
	f.aboutAttachment(a)
	f.aboutMachine(home)
	f.says("Kubernetes believes that disk %s is attached to node %s, and the cloud does not.", disk.ID, a.Node.Name)
	f.shows(fmt.Sprintf("the attachment says attached, and node %s is on machine %s", a.Node.Name, home.ID))

	way := d.wayOff(f, a.Volume, a)
	way.AwaitDriver, way.Home = false, home.ID
	if !holder.Known() {
		f.shows(fmt.Sprintf("the cloud does not show disk %s on that machine", disk.ID))
	} else if !d.freeFrom(f, way, a, holder) {
		return
	}
	d.reattach(f, way, a, pods)
	way.finish()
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
func (d *decider) freeFrom(f *finding, way *wayOff, a *model.Attachment, holder model.MachineRef) bool {
	d.explained[holding{a.Disk(), holder}] = true
	f.shows(heldEvidence(a.Disk(), providers.Holder{Machine: holder.ID}))
	verdict := d.judgeHolder(f, holder)
	driverCan := slices.ContainsFunc(d.AttachmentsOf(a.Disk()), func(other *model.Attachment) bool {
		return other != a && slices.Contains(other.Targets(), holder.ID)
	})
	if !driverCan && way.detach(verdict) {
		return true
	}
	f.Remedy = fmt.Sprintf("Make sure that machine %s does not use the disk, and detach it there. A sweep then attaches it to the node.", holder.ID)
	f.suggests(d.Provider(a.Cloud).DetachCommand(a.Disk().ID, holder.ID)...)
	return false
}

func (d *decider) reattach(f *finding, way *wayOff, a *model.Attachment, pods []*model.Pod) {
	started := slices.IndexFunc(pods, func(pod *model.Pod) bool { return state.Started(pod.Pod) })
	switch {
	case started >= 0:
		pod := pods[started]
		f.shows(fmt.Sprintf("pod %s/%s has started, so it has lost its disk", pod.Namespace, pod.Name))
		f.Remedy = "Delete the pod, so that its replacement mounts the disk afresh, and check its data."
		f.suggests("kubectl", "delete", "pod/"+pod.Name, "--namespace="+pod.Namespace)
	case len(pods) == 0 && d.mayMissUsers():
		f.Remedy = "If a pod waits for the volume, a sweep has the driver attach the disk again. Delete a pod that has started without it."
	case len(pods) == 0:
		f.Remedy = "No pod on the node uses the volume, so Kubernetes should drop the attachment by itself."
	case d.homeInDoubt(a):
		f.Remedy = "Correct the node's ids first: the driver could attach the disk to the wrong machine."
	default:
		for _, pod := range pods {
			way.Pods = append(way.Pods, target("Pod", pod))
		}
		way.Node = plan.Target{Object: nodeObject(a.Node)}
		if a.Node.Object != nil {
			way.Node.UID = a.Node.Object.UID
		}
		way.add(plan.Step{Type: report.Reattach, Target: way.Attachment})
		f.Remedy = "A sweep has the driver attach the disk again."
	}
}

// homeInDoubt allows for a rebuilt server, whose old id names a dead machine.
func (d *decider) homeInDoubt(a *model.Attachment) bool {
	mayBeHome := func(ref model.MachineRef) bool {
		machine, _ := d.Machine(ref)
		return ref != homeOf(a) && !proof.LooksDead(machine)
	}
	return len(a.Node.BadIDs) > 0 || len(d.Sharers(a.Node)) > 0 || slices.ContainsFunc(a.Node.OwnIDs(), mayBeHome)
}

func (d *decider) unsettled(volume *model.Volume) bool {
	changed := d.Snapshot.Unsettled
	return volume.PV != nil && changed[volume.PV.Name] ||
		slices.ContainsFunc(volume.Attachments, func(a *model.Attachment) bool { return changed[a.Name] })
}
