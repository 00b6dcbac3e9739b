package state

import (
	"cmp"
	"maps"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	translation "k8s.io/csi-translation-lib"

	"github.com/unmoor/unmoor/internal/base/wellknown"
)

// The Trim functions copy just what the rules read. That keeps a large cluster
// small in memory, and secrets out of a saved snapshot.

// AttachmentIDAnnotation is the attacher's note of the node id that it used.
const AttachmentIDAnnotation = "csi.alpha.kubernetes.io/node-id"

// inTree knows which of Kubernetes' own volume types a CSI driver now serves.
var inTree = translation.New()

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
		if strings.HasPrefix(key, "unmoor/") || key == wellknown.NodeIDsAnnotation || key == wellknown.KubeletAnnotation || key == AttachmentIDAnnotation {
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
	trimmed.Status.VolumesInUse, trimmed.Status.VolumesAttached = node.Status.VolumesInUse, node.Status.VolumesAttached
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

// TrimCSINode trims a CSINode.
func TrimCSINode(node *storagev1.CSINode) *storagev1.CSINode {
	return &storagev1.CSINode{ObjectMeta: trimMeta(&node.ObjectMeta), Spec: node.Spec}
}

// TrimAttachment always keeps the finalizers, which show that the attacher has begun.
func TrimAttachment(attachment *storagev1.VolumeAttachment) *storagev1.VolumeAttachment {
	trimmed := &storagev1.VolumeAttachment{ObjectMeta: trimMeta(&attachment.ObjectMeta), Spec: attachment.Spec, Status: attachment.Status}
	trimmed.Finalizers = attachment.Finalizers
	trimmed.Status.AttachmentMetadata = nil
	trimmed.Status.AttachError, trimmed.Status.DetachError = maskedError(attachment.Status.AttachError), maskedError(attachment.Status.DetachError)
	if inline := attachment.Spec.Source.InlineVolumeSpec; inline != nil {
		trimmed.Spec.Source.InlineVolumeSpec = new(trimVolumeSpec(inline))
	}
	return trimmed
}

func maskedError(failure *storagev1.VolumeError) *storagev1.VolumeError {
	if failure == nil {
		return nil
	}
	return &storagev1.VolumeError{Time: failure.Time, Message: masked(failure.Message)}
}

// TrimVolume keeps the zone labels, which are part of an in-tree disk's id.
func TrimVolume(pv *corev1.PersistentVolume) *corev1.PersistentVolume {
	trimmed := &corev1.PersistentVolume{ObjectMeta: trimMeta(&pv.ObjectMeta), Spec: trimVolumeSpec(&pv.Spec)}
	trimmed.Spec.PersistentVolumeReclaimPolicy, trimmed.Status.Phase = pv.Spec.PersistentVolumeReclaimPolicy, pv.Status.Phase
	if pv.Spec.CSI == nil || pv.Status.Phase != corev1.VolumeBound {
		trimmed.Labels = maps.Clone(pv.Labels)
	}
	// Nearly every volume is bound, and the rest says why one is not.
	if pv.Status.Phase != corev1.VolumeBound || pv.DeletionTimestamp != nil {
		trimmed.Spec.Capacity, trimmed.Spec.VolumeMode, trimmed.Spec.StorageClassName = pv.Spec.Capacity, pv.Spec.VolumeMode, cmp.Or(pv.Annotations[corev1.BetaStorageClassAnnotation], pv.Spec.StorageClassName)
		trimmed.Status = pv.Status
	}
	return trimmed
}

func trimVolumeSpec(spec *corev1.PersistentVolumeSpec) corev1.PersistentVolumeSpec {
	trimmed := corev1.PersistentVolumeSpec{AccessModes: spec.AccessModes, ClaimRef: spec.ClaimRef, NodeAffinity: spec.NodeAffinity}
	trimmed.Local, trimmed.HostPath = spec.Local, spec.HostPath
	if spec.CSI == nil && inTree.IsPVMigratable(&corev1.PersistentVolume{Spec: *spec}) {
		trimmed.PersistentVolumeSource = spec.PersistentVolumeSource
	}
	if spec.CSI != nil {
		trimmed.CSI = &corev1.CSIPersistentVolumeSource{Driver: spec.CSI.Driver, VolumeHandle: spec.CSI.VolumeHandle, ReadOnly: spec.CSI.ReadOnly}
	}
	return trimmed
}

// TrimClaim keeps little of a claim that is bound at the size that it asks for, as nearly all are.
func TrimClaim(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	trimmed := &corev1.PersistentVolumeClaim{ObjectMeta: trimMeta(&claim.ObjectMeta)}
	trimmed.Spec.VolumeName = claim.Spec.VolumeName
	trimmed.Spec.StorageClassName = claim.Spec.StorageClassName
	if class, set := claim.Annotations[corev1.BetaStorageClassAnnotation]; set {
		trimmed.Spec.StorageClassName = &class
	}
	trimmed.Spec.AccessModes = claim.Spec.AccessModes
	trimmed.Status.Phase = claim.Status.Phase
	if claim.Status.Phase != corev1.ClaimBound || Growing(claim) {
		trimmed.Spec.Resources, trimmed.Spec.VolumeMode, trimmed.Spec.Selector = claim.Spec.Resources, claim.Spec.VolumeMode, claim.Spec.Selector
		trimmed.Spec.DataSource, trimmed.Spec.DataSourceRef = claim.Spec.DataSource, claim.Spec.DataSourceRef
		trimmed.Status.Capacity, trimmed.Status.Conditions = claim.Status.Capacity, claim.Status.Conditions
	}
	for key, value := range map[string]string{
		SelectedNodeAnnotation: claim.Annotations[SelectedNodeAnnotation],
		ProvisionerAnnotation:  cmp.Or(claim.Annotations[ProvisionerAnnotation], claim.Annotations[betaProvisionerAnnotation]),
	} {
		if value != "" && claim.Spec.VolumeName == "" {
			metav1.SetMetaDataAnnotation(&trimmed.ObjectMeta, key, value)
		}
	}
	return trimmed
}

// Growing reports whether a bound claim asks for more than it has.
func Growing(claim *corev1.PersistentVolumeClaim) bool {
	has := claim.Status.Capacity.Storage()
	return claim.Status.Phase == corev1.ClaimBound && !has.IsZero() && claim.Spec.Resources.Requests.Storage().Cmp(*has) > 0
}
