package diagnose

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// manyWritersOnADisk covers a claim for ReadWriteMany from a driver of block devices.
func (d *diagnosis) manyWritersOnADisk(s *stuck) bool {
	for _, st := range s.storage {
		driver := d.driverOf(st)
		if !st.Unbound() || !slices.Contains(st.Claim.Spec.AccessModes, corev1.ReadWriteMany) || isBlock(st.Claim.Spec.VolumeMode) ||
			!catalogue.OneWriter(driver) {
			continue
		}
		return d.blame(s, cause{
			code: report.VolumeMisconfigured, storage: []*model.Storage{st},
			what:     fmt.Sprintf("the claim asks for ReadWriteMany, and the file systems of driver %s can be mounted on one node only", driver),
			remedy:   "Create the pending claim again with ReadWriteOnce, or with a class of shared file storage such as NFS.",
			evidence: append([]string{fmt.Sprintf("claim %s has the access mode ReadWriteMany and is not a raw block volume", st.ClaimName)}, s.quotes()...),
		})
	}
	return false
}

// readOnlyManyWritten covers a disk meant for many readers that one node has taken for writing.
func (d *diagnosis) readOnlyManyWritten(s *stuck) bool {
	if s.stage != catalogue.Attach || s.failure() == nil {
		return false
	}
	if m := s.decisive(catalogue.Specific); m != nil && m.entry.Code != report.VolumeInUseElsewhere {
		return false
	}
	for _, st := range s.blocked {
		if st.PV == nil || !slices.Contains(st.PV.Spec.AccessModes, corev1.ReadOnlyMany) || slices.Contains(st.PV.Spec.AccessModes, corev1.ReadWriteMany) ||
			st.PV.Spec.CSI != nil && st.PV.Spec.CSI.ReadOnly {
			continue
		}
		writers := those(st.Users(), func(pod *model.Pod) bool {
			return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
				return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == st.ClaimName.Name && !v.PersistentVolumeClaim.ReadOnly
			})
		})
		elsewhere := slices.IndexFunc(st.Users(), func(pod *model.Pod) bool { return pod.Node != nil && pod.Node != s.node() && state.Started(pod.Pod) })
		if len(writers) == 0 || elsewhere < 0 {
			continue
		}
		return d.blame(s, cause{
			code: report.VolumeMisconfigured, atFault: findings.ClaimObject(st), storage: []*model.Storage{st},
			what:     fmt.Sprintf("claim %s is ReadOnlyMany, but its pods do not set readOnly, so node %s has the disk for writing and excludes all others", st.ClaimName, st.Users()[elsewhere].Node.Name),
			remedy:   "Set readOnly: true under persistentVolumeClaim in every pod's volume, and on a CSI volume under spec.csi too. Then stop all of the pods once, so that the disk is attached afresh.",
			evidence: append([]string{fmt.Sprintf("pod %s names the claim without readOnly", findings.PodName(writers[0]))}, s.quotes()...),
		})
	}
	return false
}
