package safety

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
)

// In this file a Node or a Lease is nil if it does not exist.

// Heartbeat is the kubelet's last sign of life, or zero if there is none. It goes
// by the API server's clock wherever that has dated the Lease, since the kubelet's
// own may be wrong by any amount.
func Heartbeat(node *corev1.Node, lease *coordinationv1.Lease) time.Time {
	switch {
	case renewed(lease) && !WrittenAt(lease).IsZero():
		return WrittenAt(lease)
	case renewed(lease):
		return lease.Spec.RenewTime.Time
	case node != nil:
		return ReadyCondition(node).LastHeartbeatTime.Time
	}
	return time.Time{}
}

func renewed(lease *coordinationv1.Lease) bool { return lease != nil && lease.Spec.RenewTime != nil }

// WrittenAt is the API server's date for the Lease's last write, cut to a whole
// second. It is zero in files that were saved without managedFields.
func WrittenAt(lease *coordinationv1.Lease) time.Time {
	var latest time.Time
	for _, entry := range lease.ManagedFields {
		if entry.Time != nil && entry.Time.After(latest) {
			latest = entry.Time.Time
		}
	}
	return latest
}

// SilentAt is when the kubelet will have been silent for atLeast, and have missed a
// heartbeat, unless it sends one. Like now, it goes by the API server's clock.
// It is not known for an established node that has no Lease and still counts as Ready.
func SilentAt(node *corev1.Node, lease *coordinationv1.Lease, atLeast time.Duration, now time.Time) (at time.Time, known bool) {
	switch {
	case renewed(lease):
		heartbeat := Heartbeat(node, lease)
		if !WrittenAt(lease).IsZero() {
			heartbeat = heartbeat.Add(TimestampStep)
		}
		return heartbeat.Add(max(atLeast, wellknown.SilentAfter(lease))), true
	case node == nil:
		return time.Time{}, false
	case Unreachable(node):
		return time.Time{}, true
	case now.Sub(node.CreationTimestamp.Time) < NewNodeAge:
		return node.CreationTimestamp.Add(TimestampStep + max(atLeast, FirstLeaseDelay+MissedHeartbeat)), true
	}
	return time.Time{}, false
}

// Unreachable reports whether the node controller, on its own clock, has seen the
// kubelet stay silent for its grace period of 40 s or more.
func Unreachable(node *corev1.Node) bool {
	return ReadyCondition(node).Status == corev1.ConditionUnknown
}

// ReadyCondition returns the Node's Ready condition, or the zero value.
func ReadyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{}
}

// Stamps are the times that a kubelet has written by its own clock. They are only
// compared for equality: any change is a sign of life, even one into the past.
type Stamps struct{ Lease, Status time.Time }

// StampsOf reads them.
func StampsOf(node *corev1.Node, lease *coordinationv1.Lease) Stamps {
	var stamps Stamps
	if renewed(lease) {
		stamps.Lease = lease.Spec.RenewTime.Time
	}
	if node != nil {
		stamps.Status = ReadyCondition(node).LastHeartbeatTime.Time
	}
	return stamps
}

// ChangedSince ignores a stamp that has gone, as a deleted Node's Lease does.
func (s Stamps) ChangedSince(earlier Stamps) bool {
	changed := func(now, then time.Time) bool { return !now.IsZero() && !now.Equal(then) }
	return changed(s.Lease, earlier.Lease) || changed(s.Status, earlier.Status)
}
