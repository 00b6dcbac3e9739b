package diagnose

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// ownershipChange covers a long mount with no error, in a pod whose fsGroup makes the kubelet visit every file.
func (d *diagnosis) ownershipChange(s *stuck) bool {
	if s.stage != catalogue.Mount || s.failure() != nil || d.Age(s.since) < longWait || !d.sees("Event", len(d.Snapshot.Events)) {
		return false
	}
	security := s.pod.Spec.SecurityContext
	if security == nil || security.FSGroup == nil || security.FSGroupChangePolicy != nil && *security.FSGroupChangePolicy == corev1.FSGroupChangeOnRootMismatch {
		return false
	}
	walked := those(s.storage, func(st *model.Storage) bool {
		driver := d.drivers().objects[d.driverOf(st)]
		if driver == nil || driver.Spec.FSGroupPolicy == nil || *driver.Spec.FSGroupPolicy == storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy {
			return st.OneNodeOnly()
		}
		return *driver.Spec.FSGroupPolicy == storagev1.FileFSGroupPolicy
	})
	return len(walked) > 0 && d.blame(s, cause{
		code: report.OwnershipChangeSlow, storage: walked,
		what:     "most likely the kubelet is still changing the owner of every file for the pod's fsGroup",
		remedy:   "Let it finish, since a new pod starts over. Then set fsGroupChangePolicy: OnRootMismatch in the pod's securityContext, so that later mounts skip it.",
		evidence: append([]string{fmt.Sprintf("the pod sets fsGroup %d without OnRootMismatch, and has waited %s with no error from the driver", *security.FSGroup, d.Age(s.since))}, s.quotes()...),
	})
}
