package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/report"
)

var (
	// ResourceExhausted is the CSI specification's answer for a full node, which not every driver gives.
	noSlot = regexp.MustCompile(`(?i)ResourceExhausted|attachment ?limit|max(imum)?[ _](number of )?(\w+[ _])?(volumes|disks)|missing SCSI controller`)
	// Some drivers give the same code when the cloud throttles them.
	throttled = regexp.MustCompile(`(?i)rate[ _]?limit|request ?limit|throttl|quota`)
)

// outOfSlots covers a pod whose attach fails on a machine that takes no more disks.
func (d *diagnosis) outOfSlots(wait *stuck) bool {
	if m := wait.decisive(catalogue.Specific); wait.stage != catalogue.Attach || m != nil && m.entry.Code != report.AttachLimitReached {
		return false
	}
	pod := wait.pod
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
		if full := machine.DiskSlots > 0 && held >= machine.DiskSlots; !full && (!noSlot.MatchString(message) && wait.decisive(catalogue.Specific) == nil || throttled.MatchString(message)) {
			continue
		}
		// A slot that is being freed will do.
		severity := report.Critical
		if slices.ContainsFunc(pod.Node.Attachments, (*model.Attachment).Deleting) {
			severity = onceSettled(d.Age(since), severity)
		}
		f, first := d.sharedFinding(report.AttachLimitReached, "node "+pod.Node.Name, severity, findings.NodeObject(pod.Node))
		f.About(findings.PodObject(pod), findings.Object("VolumeAttachment", a))
		f.AboutStorage(s)
		if first {
			f.Since = since
			f.AboutMachine(pod.Node.Machine())
			f.Says("The machine of node %s has no slot left for another disk.", pod.Node.Name)
			f.Shows(d.slotEvidence(pod.Node, a.Spec.Attacher))
			if machine.DiskSlots > 0 {
				f.Shows(fmt.Sprintf("the cloud shows %s on the machine, which takes %d", text.Count(held, "disk"), machine.DiskSlots))
			} else if held > 0 {
				f.Shows(fmt.Sprintf("the cloud shows at least %s on the machine", text.Count(held, "disk")))
			}
			f.Shows("the driver says: " + message)
			f.Remedy = "Cordon the node and delete the waiting pods, so that they go elsewhere. Then lower the driver's limit for each node, to allow for devices that it does not count."
			f.Suggests("kubectl", "cordon", "node/"+pod.Node.Name)
		}
		f.Suggests("kubectl", "delete", "pod/"+pod.Name, "--namespace="+pod.Namespace)
		return true
	}
	return false
}

func (d *diagnosis) disksOn(ref model.MachineRef) int {
	if machine, _ := d.Machine(ref); machine.DisksKnown || !ref.Known() {
		return len(machine.Disks)
	}
	held := 0
	for id, disk := range d.Inventory(ref.Cloud).Disks {
		if id == disk.ID && safety.Holds(disk, ref.ID) {
			held++
		}
	}
	return held
}

// slotEvidence sets the node's attachments against the limit that the scheduler goes by.
func (d *diagnosis) slotEvidence(node *model.Node, driver string) string {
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
func (d *diagnosis) allSlotsTaken(pod *model.Pod, nodes []*model.Node, severity report.Severity) *findings.Draft {
	f, first := d.sharedFinding(report.AttachLimitReached, "scheduler", severity, findings.PodObject(pod))
	f.Says("%s cannot be scheduled: no node that fits has a slot left for another disk.", d.share(f, findings.PodObject(pod)))
	if first {
		for _, node := range nodes[:min(len(nodes), 3)] {
			if len(node.Attachments) > 0 {
				f.Shows(d.slotEvidence(node, node.Attachments[0].Spec.Attacher))
			}
		}
		f.Shows("the scheduler says: " + d.schedulerWords(pod))
		f.Remedy = "Add a node that the pod fits, or move other pods with volumes away."
	}
	return f
}
