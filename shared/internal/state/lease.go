package state

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/safety"
)

// TrimLease trims a node's Lease, or one of unmoor's. Of its managedFields it keeps
// the time, which is the only date on a heartbeat that does not come from the kubelet.
func TrimLease(lease *coordinationv1.Lease) *coordinationv1.Lease {
	trimmed := &coordinationv1.Lease{ObjectMeta: trimMeta(&lease.ObjectMeta), Spec: lease.Spec}
	if written := safety.WrittenAt(lease); !written.IsZero() {
		trimmed.ManagedFields = []metav1.ManagedFieldsEntry{{Time: &metav1.Time{Time: written}}}
	}
	return trimmed
}

// SilentAt is safety.SilentAt, or sooner where a watch has dated the last renewal more
// closely than the API server's whole seconds can.
func (s *Snapshot) SilentAt(node *corev1.Node, lease *coordinationv1.Lease, atLeast time.Duration) (at time.Time, known bool) {
	at, known = safety.SilentAt(node, lease, atLeast, s.Time)
	if lease == nil || lease.Spec.RenewTime == nil {
		return at, known
	}
	if arrived, watched := s.RenewedBy[lease.Name]; watched {
		if sooner := arrived.Add(max(atLeast, wellknown.SilentAfter(lease))); sooner.Before(at) {
			return sooner, known
		}
	}
	return at, known
}
