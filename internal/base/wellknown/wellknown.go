// Package wellknown names all that unmoor writes on a cluster or reads from its
// users there. Every later release must go on reading these.
package wellknown

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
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

	// FenceLease holds the records of fences, as JSON in its FencesAnnotation.
	FenceLease       = LeasePrefix + "fence"
	FencesAnnotation = "unmoor/fences"

	// FenceLabel, as a label or an annotation, lets a control-plane node, or one with
	// local disks, be fenced unasked.
	FenceLabel = "unmoor/fence"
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

// AutoscalerTaint has a prefix by which cluster-autoscaler counts a node as not Ready.
// Otherwise it could take the dead node, taints and all, as its group's template.
const AutoscalerTaint = "startup-taint.cluster-autoscaler.kubernetes.io/unmoor"

// Taint is the out-of-service taint that makes Kubernetes stop waiting for unmounts.
// It is not NoExecute, since the taint manager deletes pods by name, seconds later,
// and so would evict a StatefulSet's replacement.
func Taint() corev1.Taint {
	return corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: TaintValue, Effect: corev1.TaintEffectNoSchedule}
}

// Taints are all that unmoor puts on a dead node.
func Taints() []corev1.Taint {
	// A pod that tolerates every NoSchedule taint would find the emptied node the best fit.
	avoid := Taint()
	avoid.Effect = corev1.TaintEffectPreferNoSchedule
	return []corev1.Taint{Taint(), avoid, {Key: AutoscalerTaint, Value: TaintValue, Effect: corev1.TaintEffectNoSchedule}}
}

// IsOurTaint reports whether unmoor set the taint, whatever its effect.
func IsOurTaint(taint corev1.Taint) bool {
	return (taint.Key == corev1.TaintNodeOutOfService || taint.Key == AutoscalerTaint) && taint.Value == TaintValue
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

// SilentAfter is how long a node's Lease, which may be nil, must stand still before a renewal
// is overdue. A kubelet renews at a quarter of the Lease's duration, plus a little jitter.
func SilentAfter(lease *coordinationv1.Lease) time.Duration {
	if lease == nil || lease.Spec.LeaseDurationSeconds == nil {
		return MissedHeartbeat
	}
	period := time.Duration(*lease.Spec.LeaseDurationSeconds) * time.Second / 4
	return max(MissedHeartbeat, period+period/5)
}
