package decide

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/text"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/proof"
	"github.com/unmoor/unmoor/shared/report"
)

var (
	// ResourceExhausted is the CSI specification's answer for a full node, which not every driver gives.
	noSlot = regexp.MustCompile(`(?i)ResourceExhausted|attachment ?limit|max(imum)?[ _](number of )?(\w+[ _])?(volumes|disks)|missing SCSI controller`)
	// Some drivers give the same code when the cloud throttles them.
	throttled = regexp.MustCompile(`(?i)rate[ _]?limit|request ?limit|throttl|quota`)
)

// outOfSlots covers a pod whose attach fails on a machine that takes no more disks.
func (d *decider) outOfSlots(pod *model.Pod) bool {
	for _, s := range d.Storage().ByPod[pod] {
		a := s.AttachmentOn(pod.Spec.NodeName)
		if a == nil || a.DeletionTimestamp != nil {
			continue
		}
		message, since := model.Failure(a)
		if message == "" {
			continue
		}
		machine, _ := d.Machine(pod.Node.Machine())
		held := d.disksOn(pod.Node.Machine())
		if full := machine.DiskSlots > 0 && held >= machine.DiskSlots; !full && (!noSlot.MatchString(message) || throttled.MatchString(message)) {
			continue
		}
		// A slot that is being freed will do.
		severity := report.Critical
		if slices.ContainsFunc(pod.Node.Attachments, (*model.Attachment).Deleting) {
			severity = onceSettled(d.Age(since), severity)
		}
		f, first := d.sharedFinding(report.AttachLimitReached, "node "+pod.Node.Name, severity, nodeObject(pod.Node))
		f.about(podObject(pod), target("VolumeAttachment", a).Object)
		f.aboutStorage(s)
		if first {
			f.Since = since
			f.aboutMachine(pod.Node.Machine())
			f.says("The machine of node %s has no slot left for another disk.", pod.Node.Name)
			f.shows(d.slotEvidence(pod.Node, a.Spec.Attacher))
			if machine.DiskSlots > 0 {
				f.shows(fmt.Sprintf("the cloud shows %s on the machine, which takes %d", text.Count(held, "disk"), machine.DiskSlots))
			} else if held > 0 {
				f.shows(fmt.Sprintf("the cloud shows at least %s on the machine", text.Count(held, "disk")))
			}
			f.shows("the driver says: " + message)
			f.Remedy = "Cordon the node and delete the waiting pods, so that they go elsewhere. Then lower the driver's limit for each node, to allow for devices that it does not count."
			f.suggests("kubectl", "cordon", "node/"+pod.Node.Name)
		}
		f.suggests("kubectl", "delete", "pod/"+pod.Name, "--namespace="+pod.Namespace)
		return true
	}
	return false
}

func (d *decider) disksOn(ref model.MachineRef) int {
	if machine, _ := d.Machine(ref); machine.DisksKnown || !ref.Known() {
		return len(machine.Disks)
	}
	held := 0
	for id, disk := range d.Inventory(ref.Cloud).Disks {
		if id == disk.ID && proof.Holds(disk, ref.ID) {
			held++
		}
	}
	return held
}

// slotEvidence sets the node's attachments against the limit that the scheduler goes by.
func (d *decider) slotEvidence(node *model.Node, driver string) string {
	attached := 0
	for _, a := range d.Snapshot.Attachments {
		if a.Spec.NodeName == node.Name && a.Spec.Attacher == driver && a.Status.Attached {
			attached++
		}
	}
	limit := "its CSINode advertises no limit"
	if node.CSINode == nil {
		limit = "its CSINode was not seen"
	}
	for _, each := range cmp.Or(node.CSINode, &storagev1.CSINode{}).Spec.Drivers {
		if each.Name == driver && each.Allocatable != nil && each.Allocatable.Count != nil {
			limit = "its CSINode advertises " + text.Count(int(*each.Allocatable.Count), "slot")
		}
	}
	return fmt.Sprintf("node %s has %s attached, and %s", node.Name, text.Count(attached, "volume"), limit)
}

// allSlotsTaken covers a pod that the scheduler keeps off nodes whose advertised slots are in use.
func (d *decider) allSlotsTaken(pod *model.Pod, nodes []*model.Node, severity report.Severity) *finding {
	f, first := d.sharedFinding(report.AttachLimitReached, "scheduler", severity, podObject(pod))
	if first {
		f.says("Pod %s fits no node that has a slot left for another disk.", podName(pod))
		for _, node := range nodes[:min(len(nodes), 3)] {
			if len(node.Attachments) > 0 {
				f.shows(d.slotEvidence(node, node.Attachments[0].Spec.Attacher))
			}
		}
		f.shows("the scheduler says: " + schedulerSays(pod))
		f.Remedy = "Add a node that the pod fits, or move other pods with volumes away."
	}
	return f
}
