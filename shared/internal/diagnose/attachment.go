package diagnose

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// attachedElsewhere covers a volume that another node keeps though no started pod there uses it.
func (d *diagnosis) attachedElsewhere(s *stuck) bool {
	if s.stage != catalogue.Attach || d.Age(s.since) < longWait || !d.sees("Pod", 1) {
		return false
	}
	for _, st := range s.blocked {
		for _, a := range st.Attachments {
			node := d.Node(a.Spec.NodeName)
			there := those(st.Users(), func(pod *model.Pod) bool { return pod.Node == node })
			leaving := slices.ContainsFunc(there, func(pod *model.Pod) bool { return pod.DeletionTimestamp != nil })
			if node == s.node() || !st.OneNodeOnly() || a.DeletionTimestamp != nil || leaving || !a.Status.Attached && len(there) == 0 {
				continue
			}
			attachment := findings.Object("VolumeAttachment", a)
			c := cause{code: report.VolumeInUseElsewhere, atFault: attachment, storage: []*model.Storage{st}}
			c.evidence = []string{"the volume has an attachment for node " + node.Name}
			switch {
			case len(there) > 0:
				c.what = fmt.Sprintf("claim %s cannot be shared between nodes, and pod %s has it on node %s", st.ClaimName, findings.PodName(there[0]), node.Name)
				c.remedy = "Give each pod its own claim, as a StatefulSet does, or stop the pod that has it."
			case inUse(node, st):
				c.code, c.what, c.remedy = report.UnmountStuck, fmt.Sprintf("its volume's last pod is gone from node %s, and the kubelet there has not unmounted it", node.Name), unmountRemedy
				c.evidence = append(c.evidence, inUseEvidence(node))
			case node.Object == nil && d.sees("Node", len(d.Snapshot.Nodes)):
				c.what = fmt.Sprintf("its volume is still attached to node %s, which most likely no longer exists", node.Name)
				c.remedy = "Make sure that the node's machine is off or gone, since it could still write. Then delete the VolumeAttachment, so that the driver detaches it. Do not remove its finalizer."
			case node.Object != nil:
				c.what = fmt.Sprintf("its volume is still attached to node %s, where no pod that was seen uses it, and Kubernetes does not detach it", node.Name)
				c.remedy = "Make sure that the volume is not mounted on that node. Then delete the VolumeAttachment, so that the driver detaches it. Do not remove its finalizer."
			default:
				continue
			}
			c.evidence = append(c.evidence, s.quotes()...)
			return d.blame(s, c)
		}
	}
	return false
}

// uniqueName is how a Node's status spells a CSI volume, or empty.
func uniqueName(st *model.Storage) corev1.UniqueVolumeName {
	if st.PV == nil || st.PV.Spec.CSI == nil {
		return ""
	}
	return corev1.UniqueVolumeName("kubernetes.io/csi/" + st.PV.Spec.CSI.Driver + "^" + st.PV.Spec.CSI.VolumeHandle)
}

// inUse reports whether the node's kubelet says that it has, or wants, the volume mounted.
func inUse(node *model.Node, st *model.Storage) bool {
	return node != nil && node.Object != nil && slices.Contains(node.Object.Status.VolumesInUse, uniqueName(st))
}

func inUseEvidence(node *model.Node) string {
	return fmt.Sprintf("node %s lists the volume in volumesInUse, which keeps Kubernetes from detaching it", node.Name)
}

// attachNeverRequested covers a volume that needs an attach, for which Kubernetes makes no VolumeAttachment.
func (d *diagnosis) attachNeverRequested(s *stuck) bool {
	if s.stage != catalogue.Attach || d.Age(s.since) < longWait || d.Snapshot.Partial["VolumeAttachment"] || s.node().Object == nil {
		return false
	}
	for _, st := range s.blocked {
		if len(st.Attachments) > 0 || uniqueName(st) == "" {
			continue
		}
		c := cause{code: report.AttachmentRecordWrong, storage: []*model.Storage{st}, evidence: append([]string{"volume " + st.PVName + " has no VolumeAttachment"}, s.quotes()...)}
		if slices.ContainsFunc(s.node().Object.Status.VolumesAttached, func(v corev1.AttachedVolume) bool { return v.Name == uniqueName(st) }) {
			c.what = fmt.Sprintf("the status of node %s wrongly lists the volume as attached, so Kubernetes never makes an attachment", s.node().Name)
			c.remedy = "Scale the workload to zero, wait until the volume has left the Node's status.volumesAttached, and scale it back."
		} else if s.failure() == nil {
			c.what = "Kubernetes has not asked for the attach, so most likely kube-controller-manager is down or stuck"
			c.remedy = "Check that kube-controller-manager runs and has a leader, and read its log for attachdetach. Restarting it is safe."
		} else {
			continue
		}
		return d.blame(s, c)
	}
	return false
}

// unguardedAttachments covers attachments that have lost the attacher's finalizer. An attacher
// that has no detach to do sets no finalizer either, but then notes no node id.
func (d *diagnosis) unguardedAttachments() {
	for _, st := range d.Storage().All {
		for _, a := range st.Attachments {
			object, finalizer := findings.Object("VolumeAttachment", a), attacherFinalizer(a)
			if !a.Status.Attached || a.DeletionTimestamp != nil || a.Annotations[state.AttachmentIDAnnotation] == "" || slices.Contains(a.Finalizers, finalizer) || d.named[object] {
				continue
			}
			f, _ := d.sharedFinding(report.AttachmentRecordWrong, finalizer, report.Warning, object)
			f.AboutStorage(st)
			f.Says("%s: the attacher's finalizer is missing, so deleting the attachment will skip the detach and strand the disk on its node.", d.share(f, object))
			f.Remedy = "Put the finalizer back before the pod moves, and find out what removed it."
			if len(d.sharers[f]) <= mostListed {
				f.Shows(fmt.Sprintf("the attachment of volume %s to node %s says attached, and lacks %s", st.PVName, a.Spec.NodeName, finalizer))
				all, _ := json.Marshal(append(slices.Clone(a.Finalizers), finalizer)) // strings always encode
				f.Suggests(kubectl("patch", object, "--type=merge", "--patch", `{"metadata":{"finalizers":`+string(all)+`}}`)...)
			}
		}
	}
}

func attacherFinalizer(a *storagev1.VolumeAttachment) string {
	return (&model.Attachment{VolumeAttachment: a}).Finalizer()
}
