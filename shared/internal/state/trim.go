package state

import (
	"maps"
	"strings"
	"unique"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/marks"
)

// The Trim functions copy just what the rules read. That keeps a large cluster
// small in memory, and secrets out of a saved snapshot.

// AttachmentIDAnnotation is the attacher's note of the node id that it used.
const AttachmentIDAnnotation = "csi.alpha.kubernetes.io/node-id"

func trimMeta(meta *metav1.ObjectMeta) metav1.ObjectMeta {
	trimmed := metav1.ObjectMeta{
		Name:                       meta.Name,
		Namespace:                  meta.Namespace,
		UID:                        meta.UID,
		ResourceVersion:            meta.ResourceVersion,
		CreationTimestamp:          meta.CreationTimestamp,
		DeletionTimestamp:          meta.DeletionTimestamp,
		DeletionGracePeriodSeconds: meta.DeletionGracePeriodSeconds,
		OwnerReferences:            meta.OwnerReferences,
		Labels:                     relevant(meta.Labels),
		Annotations:                relevant(meta.Annotations),
	}
	if meta.DeletionTimestamp != nil {
		trimmed.Finalizers = meta.Finalizers
	}
	return trimmed
}

func relevant(all map[string]string) map[string]string {
	var kept map[string]string
	for key, value := range all {
		if strings.HasPrefix(key, "unmoor/") || key == marks.NodeIDsAnnotation || key == marks.KubeletAnnotation || key == AttachmentIDAnnotation {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}

// TrimNode keeps all labels, since selectors may name any.
func TrimNode(node *corev1.Node) *corev1.Node {
	trimmed := &corev1.Node{ObjectMeta: trimMeta(&node.ObjectMeta)}
	trimmed.Labels = interned(node.Labels)
	trimmed.Spec = corev1.NodeSpec{ProviderID: node.Spec.ProviderID, Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints}
	trimmed.Status.Addresses = node.Status.Addresses
	trimmed.Status.NodeInfo.KubeletVersion = node.Status.NodeInfo.KubeletVersion
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			trimmed.Status.Conditions = []corev1.NodeCondition{condition}
		}
	}
	return trimmed
}

// interned shares the text of labels, most of which are the same on every node.
func interned(labels map[string]string) map[string]string {
	shared := make(map[string]string, len(labels))
	for key, value := range labels {
		shared[unique.Make(key).Value()] = unique.Make(value).Value()
	}
	return shared
}

// TrimLease trims a node's Lease, or one of unmoor's.
func TrimLease(lease *coordinationv1.Lease) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: trimMeta(&lease.ObjectMeta), Spec: lease.Spec}
}

// TrimCSINode trims a CSINode.
func TrimCSINode(node *storagev1.CSINode) *storagev1.CSINode {
	return &storagev1.CSINode{ObjectMeta: trimMeta(&node.ObjectMeta), Spec: node.Spec}
}

// TrimAttachment always keeps the finalizers, which show that the attacher has begun.
func TrimAttachment(attachment *storagev1.VolumeAttachment) *storagev1.VolumeAttachment {
	trimmed := &storagev1.VolumeAttachment{ObjectMeta: trimMeta(&attachment.ObjectMeta), Spec: attachment.Spec, Status: attachment.Status}
	trimmed.Finalizers = attachment.Finalizers
	trimmed.Status.AttachmentMetadata = nil
	if inline := attachment.Spec.Source.InlineVolumeSpec; inline != nil {
		trimmed.Spec.Source.InlineVolumeSpec = new(trimVolumeSpec(inline))
	}
	return trimmed
}

// TrimVolume keeps the zone labels, which are part of an in-tree disk's id.
func TrimVolume(pv *corev1.PersistentVolume) *corev1.PersistentVolume {
	trimmed := &corev1.PersistentVolume{ObjectMeta: trimMeta(&pv.ObjectMeta), Spec: trimVolumeSpec(&pv.Spec)}
	if pv.Spec.CSI == nil {
		trimmed.Labels = maps.Clone(pv.Labels)
	}
	trimmed.Status.Phase = pv.Status.Phase
	return trimmed
}

func trimVolumeSpec(spec *corev1.PersistentVolumeSpec) corev1.PersistentVolumeSpec {
	trimmed := corev1.PersistentVolumeSpec{AccessModes: spec.AccessModes, ClaimRef: spec.ClaimRef, NodeAffinity: spec.NodeAffinity}
	trimmed.AWSElasticBlockStore = spec.AWSElasticBlockStore
	trimmed.GCEPersistentDisk = spec.GCEPersistentDisk
	trimmed.VsphereVolume = spec.VsphereVolume
	if spec.CSI != nil {
		trimmed.CSI = &corev1.CSIPersistentVolumeSource{Driver: spec.CSI.Driver, VolumeHandle: spec.CSI.VolumeHandle}
	}
	return trimmed
}

// TrimClaim trims a PersistentVolumeClaim.
func TrimClaim(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	trimmed := &corev1.PersistentVolumeClaim{ObjectMeta: trimMeta(&claim.ObjectMeta)}
	trimmed.Spec.VolumeName = claim.Spec.VolumeName
	trimmed.Spec.StorageClassName = claim.Spec.StorageClassName
	trimmed.Spec.AccessModes = claim.Spec.AccessModes
	trimmed.Status.Phase = claim.Status.Phase
	// A bound claim keeps these too, where nothing reads them and the map doubles its size.
	for _, key := range []string{SelectedNodeAnnotation, ProvisionerAnnotation} {
		if value := claim.Annotations[key]; value != "" && claim.Spec.VolumeName == "" {
			metav1.SetMetaDataAnnotation(&trimmed.ObjectMeta, key, value)
		}
	}
	return trimmed
}
