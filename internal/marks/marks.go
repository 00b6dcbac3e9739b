// Package marks names all that unmoor writes on a cluster or reads from its
// users there. Every later release must go on reading these.
package marks

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// Namespace holds unmoor's own objects. It is fixed, so that no function
	// can miss a pause by looking elsewhere.
	Namespace = metav1.NamespaceSystem
	// SettingsName is the ConfigMap that pauses repairs or lifts the brake.
	SettingsName = "unmoor"
	// LeasePrefix starts the name of each of unmoor's Leases.
	LeasePrefix = "unmoor-"
	// LeaderLease is held by the replica that works.
	LeaderLease = LeasePrefix + "leader"
	// DetachClaimPrefix starts the name of the Lease that claims a disk's detach.
	DetachClaimPrefix = LeasePrefix + "detach-"

	// SkipLabel, as a label or an annotation, keeps repairs away.
	SkipLabel = "unmoor/skip"
	// PlaceholderLabel marks a Node that stands in for a deleted one.
	PlaceholderLabel = "unmoor/placeholder"
	// HolderAnnotation notes on a PV which of this cluster's machines has its disk.
	HolderAnnotation = "unmoor/holder"
	// RetryAnnotation is set on a VolumeAttachment, and removed again, to end
	// the attacher's back-off.
	RetryAnnotation = "unmoor/retry-at"

	// TaintValue tells unmoor's out-of-service taint from anyone else's.
	TaintValue = "unmoor"

	// MissedHeartbeat is the age at which a node's Lease, renewed every 10 s, is silent.
	MissedHeartbeat = 12 * time.Second
)

// Annotations that the kubelet keeps on its Node.
const (
	// NodeIDsAnnotation holds the same ids as the CSINode, as a JSON object.
	NodeIDsAnnotation = "csi.volume.kubernetes.io/nodeid"
	// KubeletAnnotation comes with a kubelet's first write.
	KubeletAnnotation = "volumes.kubernetes.io/controller-managed-attach-detach"
)

// Taint is unmoor's out-of-service taint.
func Taint() corev1.Taint {
	return corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: TaintValue, Effect: corev1.TaintEffectNoExecute}
}

// IsOurTaint reports whether unmoor set the taint.
func IsOurTaint(taint corev1.Taint) bool {
	return taint.Key == corev1.TaintNodeOutOfService && taint.Value == TaintValue
}

// HasOurTaint reports whether unmoor has tainted the node.
func HasOurTaint(node *corev1.Node) bool { return slices.ContainsFunc(node.Spec.Taints, IsOurTaint) }

// OutOfService reports whether anyone has tainted the node out of service.
func OutOfService(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
}

// Skipped reports whether a user has told unmoor to keep away from the object.
func Skipped(object metav1.Object) bool {
	return object.GetLabels()[SkipLabel] == "true" || object.GetAnnotations()[SkipLabel] == "true"
}

// IsPlaceholder reports whether the Node is unmoor's stand-in, with no kubelet behind it.
func IsPlaceholder(node *corev1.Node) bool {
	return node.Labels[PlaceholderLabel] == "true" && !IsAdopted(node)
}

// IsAdopted reports whether a kubelet has taken over a placeholder. Its first
// write sets its annotation and host name label, and its next one the status.
func IsAdopted(node *corev1.Node) bool {
	touched := node.Annotations[KubeletAnnotation] != "" || node.Labels[corev1.LabelHostname] != "" ||
		node.Status.NodeInfo.KubeletVersion != "" ||
		slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status != corev1.ConditionUnknown
		})
	return node.Labels[PlaceholderLabel] == "true" && touched
}
