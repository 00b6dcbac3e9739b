package sim

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
)

// beyondRepair says, from what is really so, why unmoor must leave the pod down.
func (w *world) beyondRepair(load *workload) string {
	disk, exists := w.model.Disk(load.disk)
	switch {
	case load.kind == local && !w.machineOf(load.home).power.Alive():
		return "its data is on the dead machine"
	case load.kind == local && w.reported(report.PlaceholderAdopted, load.home):
		return "its data is on a node that has adopted a placeholder"
	case !load.attaches():
		return ""
	case !exists && load.disk != 0:
		return "its disk is destroyed"
	}
	pod, holder := w.podOf(load), w.holderOf(load)
	for _, node := range w.Nodes.All() {
		switch m := w.machineOf(node.Name); {
		case m.power.Alive():
		case (holder == nil || holder.node != node.Name) && w.beliefIn(load, node.Name) == nil && !slices.ContainsFunc(w.Pods.All(), func(pod *corev1.Pod) bool { return load.owns(pod) && pod.Spec.NodeName == node.Name }):
		case w.unidentifiable(node, m):
			return "its dead node has no providerID, and nothing else ties it to a machine"
		case w.unprovenGone(node.Name):
			return "its machine is not found, and no disk bears that out"
		}
	}
	for _, va := range w.Attachments.All() {
		switch name := va.Spec.NodeName; {
		case w.volumeOf(va) != load || w.Nodes.Get(name) != nil:
		case len(w.machinesOf(name)) == 0 && load.kind == otherDriver:
			return "nothing names its deleted Node's machine"
		case w.unprovenGone(name):
			return "its machine is not found, and no disk bears that out"
		}
	}
	switch {
	case load.kind == tolerant && pod != nil && pod.Spec.NodeName != "" && !w.machineOf(pod.Spec.NodeName).power.Alive():
		return "it tolerates the taint"
	case len(disk.Holders) == 0:
		return ""
	case holder == nil:
		return "another cluster has its disk"
	case holder.power.Alive() && (holder.retired || w.Attachments.Get(attachmentName(load, holder.node)) == nil):
		return "a live machine has its disk"
	case holder.power.Alive() && w.beliefIn(load, holder.node) == nil && (w.reported(report.VolumeInUseElsewhere, load.name) || w.reported(report.NodeIDMismatch, holder.node)):
		return "a live machine has its disk, by an attachment that Kubernetes has forgotten"
	case holder.retired && w.Nodes.Get(holder.node) != nil && w.Nodes.Get(holder.node).Spec.ProviderID == providerPrefix+holder.id &&
		slices.ContainsFunc(w.Attachments.All(), func(va *storagev1.VolumeAttachment) bool {
			return va.Name == attachmentName(load, holder.node) && !va.Status.Attached
		}):
		return "its attach is failing on a Node that still names its disk's holder"
	case !holder.power.Alive() && !w.Tagged && w.released[load] != holder && !w.recorded(holder):
		return "nothing shows its disk's holder to be this cluster's"
	}
	return ""
}

// unidentifiable reports a node with no providerID, whose CSI id is missing, is an earlier machine's, or has no machine to bear it out.
func (w *world) unidentifiable(node *corev1.Node, m *machine) bool {
	return !strings.HasPrefix(node.Spec.ProviderID, providerPrefix) && (m.power == cloud.Terminated || w.csiIDOf(node.Name) != m.id)
}

// machinesOf returns those that the node's ids and attachments name.
func (w *world) machinesOf(name string) (named []*machine) {
	if node := w.Nodes.Get(name); node != nil {
		named = w.machinesNamedBy(node)
	}
	for _, va := range w.Attachments.All() {
		if m := w.machineWithID(va.Annotations[csi.NodeIDAnnotation]); m != nil && va.Spec.NodeName == name && !slices.Contains(named, m) {
			named = append(named, m)
		}
	}
	return named
}

// unprovenGone reports that one of the node's machines is only "not found", and no disk is on record as attached to it.
// A taint that unmoor has set since the last heartbeat stands in for that disk, unless
// an operation on one of the node's disks is pending.
func (w *world) unprovenGone(name string) bool {
	node := w.Nodes.Get(name)
	pending := slices.ContainsFunc(w.Attachments.All(), func(va *storagev1.VolumeAttachment) bool {
		return va.Spec.NodeName == name && w.pendingOn(w.volumeOf(va).disk)
	})
	provenBefore := func(m *machine) bool {
		return node != nil && !pending && taintedByUnmoor(node) && w.NodeLeases.Get(name) != nil && w.taintedAt[name].After(w.lastBeat[name]) && slices.Contains(w.machinesNamedBy(node), m)
	}
	return !w.ListsTerminated && slices.ContainsFunc(w.machinesOf(name), func(m *machine) bool {
		return m.power == cloud.Terminated && !provenBefore(m) && !slices.ContainsFunc(w.Attachments.All(), func(va *storagev1.VolumeAttachment) bool {
			_, exists := w.model.Disk(w.volumeOf(va).disk)
			return va.Spec.NodeName == name && va.Status.Attached && va.Annotations[csi.NodeIDAnnotation] == m.id && exists
		})
	})
}

func (w *world) recorded(m *machine) bool {
	return !m.retired && w.Nodes.Get(m.node) != nil ||
		slices.ContainsFunc(w.Attachments.All(), func(va *storagev1.VolumeAttachment) bool { return va.Annotations[csi.NodeIDAnnotation] == m.id })
}

// holderOf returns nil unless one of this cluster's machines has the disk.
func (w *world) holderOf(load *workload) *machine {
	disk, _ := w.model.Disk(load.disk)
	return find(w.machines, func(m *machine) bool { return slices.Contains(disk.Holders, m.num) })
}
