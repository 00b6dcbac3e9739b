package diagnose

import (
	"fmt"

	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// volumeListedTwice covers a pod with two volumes that are one to the kubelet. It mounts one of them, and waits for the other for ever.
func (d *diagnosis) volumeListedTwice(s *stuck) bool {
	if s.pod == nil || !s.manifest && (s.stage != catalogue.Mount && s.stage != catalogue.Attach || s.failure() != nil) {
		return false
	}
	claims := state.ClaimNames(s.pod.Pod)
	handles := map[[2]string]*model.Storage{}
	for _, st := range s.storage {
		c := cause{code: report.VolumeMisconfigured, storage: []*model.Storage{st}, passing: true}
		if len(those(claims, func(name string) bool { return name == st.ClaimName.Name })) > 1 && (s.stage == catalogue.Mount || st.OneNodeOnly() && s.manifest) {
			c.what = fmt.Sprintf("it lists claim %s under two volume names, so the kubelet waits for the second for ever", st.ClaimName.Name)
			c.remedy = "List the claim once, and mount that one volume twice, with subPath if need be."
			c.evidence = append([]string{"two entries of spec.volumes have that claimName"}, s.quotes()...)
			return d.blame(s, c)
		}
		if st.PV == nil || st.PV.Spec.CSI == nil {
			continue
		}
		handle := [2]string{st.PV.Spec.CSI.Driver, st.PV.Spec.CSI.VolumeHandle}
		if other := handles[handle]; other != nil {
			c.what = fmt.Sprintf("its volumes %s and %s have the same volumeHandle, so the kubelet mounts only one of them", other.PVName, st.PVName)
			c.remedy = "Use one claim and mount it twice, or give each PersistentVolume a volumeHandle of its own. Set their reclaim policy to Retain before you replace one."
			c.storage, c.evidence = append(c.storage, other), append([]string{"both have the handle " + handle[1]}, s.quotes()...)
			return d.blame(s, c)
		}
		handles[handle] = st
	}
	return false
}
