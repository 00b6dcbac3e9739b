package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// identities reports bad ids before a machine dies, since they rule out its repair.
func (r *rules) identities() {
	for _, node := range r.Nodes {
		if len(node.BadIDs) > 0 && r.InFocus(node) {
			r.unreadableNodeID(node)
		}
	}
	// A node that disagrees with itself is the one at fault among those that share its id.
	for _, node := range r.Nodes {
		if len(node.OwnIDs()) > 1 && (r.InFocus(node) || slices.ContainsFunc(r.Sharers(node), r.InFocus)) {
			r.mismatch(node)
		}
	}
	for _, node := range r.Nodes {
		if node.Object != nil && r.InFocus(node) && r.Conflicted(node) {
			r.mismatch(node)
		}
	}
}

func (r *rules) unreadableNodeID(node *model.Node) {
	f := r.found(report.UnreadableID, findings.CriticalIf(r.Silent(node) && len(node.Attachments) > 0), findings.NodeObject(node))
	f.Says("Node %s has an id that does not parse, so its machine cannot be looked up.", node.Name)
	f.Shows(node.BadIDs...)
	f.Remedy = "Correct the kubelet's --provider-id or the CSI node plugin's configuration, then register the node again."
	for _, attachment := range node.Attachments {
		f.AboutAttachment(attachment)
	}
}

func (r *rules) unreadableHandle(volume *model.Volume) {
	f := r.found(report.UnreadableID, report.Warning, findings.VolumeObject(volume))
	f.Says("%s has an id that does not parse, so its disk cannot be looked up.", findings.VolumeObject(volume))
	f.Shows(volume.BadID)
	f.Remedy = "Create the PersistentVolume again with the disk's id in the form that its CSI driver uses."
	f.AboutVolume(volume)
}

func (r *rules) contested(node *model.Node, verdict model.Verdict) {
	if verdict.State != model.Contested || r.workloadsOn(node).empty() && len(node.Attachments) == 0 {
		return
	}
	if f := r.mismatch(node); f != nil && verdict.Fate.Dead() {
		f.Says("The ids of node %s name dead machine %s, but the node may be on another.", node.Name, verdict.Machine.ID)
		f.Shows(verdict.Evidence...)
		f.Remedy = "Find the machine that the node really runs on. If it is dead, delete the Node; if not, correct the ids and register the node again."
		f.Commands = nil
		r.requeue(node.Name)
	}
}

// mismatch returns nil if another finding already names the node, or if it no longer
// matters which of its machines is the right one, since all are dead.
func (r *rules) mismatch(node *model.Node) *finding {
	if r.mismatched[node] || r.Judge(node).State == model.Dead {
		return nil
	}
	f := r.found(report.NodeIDMismatch, report.Warning, findings.NodeObject(node))
	f.Node = node.Name
	sharers := r.Sharers(node)
	for _, each := range append([]*model.Node{node}, sharers...) {
		r.mismatched[each] = true
		f.About(findings.NodeObject(each))
		f.Shows(idEvidence(each)...)
	}
	var ids []string
	for _, ref := range node.AllIDs() {
		f.AboutMachine(ref)
		ids = append(ids, string(ref.ID))
	}
	for _, attachment := range node.Attachments {
		f.AboutAttachment(attachment)
		f.ShowsDriverError(attachment)
		if !attachment.Status.Attached || r.Silent(node) {
			f.Severity = report.Critical
		}
	}
	switch {
	case len(ids) > 1 && len(sharers) > 0:
		f.Says("The ids of node %s name machines %s, and one of them is that of node %s.", node.Name, strings.Join(ids, " and "), sharers[0].Name)
	case len(sharers) > 0:
		f.Says("Nodes %s and %s both claim machine %s.", node.Name, sharers[0].Name, ids[0])
	default:
		f.Says("The ids of node %s name different machines: %s.", node.Name, strings.Join(ids, " and "))
	}
	if node.Deleted && len(sharers) == 0 {
		f.Remedy = "The Node is deleted, so nothing says which of those machines was its last. Make sure that none of them has these disks mounted, then delete the node's VolumeAttachments."
		f.Suggests("kubectl", "get", "volumeattachments")
		return f
	}
	f.Remedy = "If the CSI id is wrong, let the CSI node plugin on " + node.Name + " reach its own machine's metadata service, not through a gateway, and restart it. " +
		"If the providerID is out of date, drain the node, delete it and restart its kubelet. Deleting the VolumeAttachment only repeats the fault."
	f.Suggests("kubectl", "get", "node/"+node.Name, "csinode/"+node.Name, "-o", "yaml")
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
