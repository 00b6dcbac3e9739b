package decide

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// identities reports bad ids before a machine dies, since they rule out its repair.
func (d *decider) identities() {
	for _, node := range d.Nodes {
		if len(node.BadIDs) > 0 && d.InFocus(node) {
			d.unreadableNodeID(node)
		}
	}
	// A node that disagrees with itself is the one at fault among those that share its id.
	for _, node := range d.Nodes {
		if len(node.OwnIDs()) > 1 && (d.InFocus(node) || slices.ContainsFunc(d.Sharers(node), d.InFocus)) {
			d.mismatch(node)
		}
	}
	for _, node := range d.Nodes {
		if node.Object != nil && d.InFocus(node) && d.Conflicted(node) {
			d.mismatch(node)
		}
	}
}

func (d *decider) unreadableNodeID(node *model.Node) {
	f := d.found(report.UnreadableID, criticalIf(d.Silent(node) && len(node.Attachments) > 0), nodeObject(node))
	f.says("Node %s has an id that does not parse, so its machine cannot be looked up.", node.Name)
	f.shows(node.BadIDs...)
	f.Remedy = "Correct the kubelet's --provider-id or the CSI node plugin's configuration, then register the node again."
	for _, attachment := range node.Attachments {
		f.aboutAttachment(attachment)
	}
}

func (d *decider) unreadableHandle(volume *model.Volume) {
	f := d.found(report.UnreadableID, report.Warning, volumeObject(volume))
	f.says("%s has an id that does not parse, so its disk cannot be looked up.", volumeObject(volume))
	f.shows(volume.BadID)
	f.Remedy = "Create the PersistentVolume again with the disk's id in the form that its CSI driver uses."
	f.aboutVolume(volume)
}

func (d *decider) contested(node *model.Node, verdict model.Verdict) {
	if len(node.Attachments) == 0 && !node.RunsCSIController() {
		return
	}
	if f := d.mismatch(node); f != nil && verdict.Fate.Dead() {
		f.says("The ids of node %s name dead machine %s, but the node may be on another.", node.Name, verdict.Machine.ID)
		f.shows(verdict.Evidence...)
		f.Remedy = "Find the machine that the node really runs on. If it is dead, delete the Node; if not, correct the ids and register the node again."
		f.Commands = nil
		d.lookAgain(node.Name)
	}
}

// mismatch returns nil if another finding already names the node.
func (d *decider) mismatch(node *model.Node) *finding {
	if d.mismatched[node] {
		return nil
	}
	f := d.found(report.NodeIDMismatch, report.Warning, nodeObject(node))
	f.Node = node.Name
	sharers := d.Sharers(node)
	for _, each := range append([]*model.Node{node}, sharers...) {
		d.mismatched[each] = true
		f.about(nodeObject(each))
		f.shows(idEvidence(each)...)
	}
	var ids []string
	for _, ref := range node.AllIDs() {
		f.aboutMachine(ref)
		ids = append(ids, string(ref.ID))
	}
	for _, attachment := range node.Attachments {
		f.aboutAttachment(attachment)
		f.showsDriverError(attachment)
		if !attachment.Status.Attached || d.Silent(node) {
			f.Severity = report.Critical
		}
	}
	switch {
	case len(ids) > 1 && len(sharers) > 0:
		f.says("The ids of node %s name machines %s, and one of them is that of node %s.", node.Name, strings.Join(ids, " and "), sharers[0].Name)
	case len(sharers) > 0:
		f.says("Nodes %s and %s both claim machine %s.", node.Name, sharers[0].Name, ids[0])
	default:
		f.says("The ids of node %s name different machines: %s.", node.Name, strings.Join(ids, " and "))
	}
	if node.Deleted && len(sharers) == 0 {
		f.Remedy = "The Node is deleted, so nothing says which of those machines was its last. Make sure that none of them has these disks mounted, then delete the node's VolumeAttachments."
		f.suggests("kubectl", "get", "volumeattachments")
		return f
	}
	f.Remedy = "If the CSI id is wrong, let the CSI node plugin on " + node.Name + " reach its own machine's metadata service, not through a gateway, and restart it. " +
		"If the providerID is out of date, drain the node, delete it and restart its kubelet. Deleting the VolumeAttachment only repeats the fault."
	f.suggests("kubectl", "get", "node/"+node.Name, "csinode/"+node.Name, "-o", "yaml")
	return f
}

func idEvidence(node *model.Node) []string {
	var lines []string
	if node.ProviderID.Known() {
		lines = append(lines, fmt.Sprintf("the providerID of node %s names machine %s", node.Name, node.ProviderID.ID))
	}
	for _, ref := range node.CSIIDs {
		lines = append(lines, fmt.Sprintf("the CSI node id of node %s names machine %s", node.Name, ref.ID))
	}
	for _, attachment := range node.Attachments {
		if ref := attachment.Machine; ref.Known() {
			lines = append(lines, fmt.Sprintf("an attachment of node %s names machine %s", node.Name, ref.ID))
		}
	}
	return lines
}
