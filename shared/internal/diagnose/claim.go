package diagnose

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// claimMissing covers a pod whose claim is gone or going, and a claim whose volume is gone.
func (d *diagnosis) claimMissing(s *stuck) bool {
	for _, st := range s.storage {
		c := cause{code: report.ClaimMissing, atFault: findings.ClaimObject(st), storage: []*model.Storage{st}}
		switch name := st.ClaimName.Name; {
		case st.Claim == nil && s.pod != nil && namesClaim(s.pod, name) && (d.lacksVolume(st) || s.said(`"`+name+`" not found`)):
			c.what = fmt.Sprintf("its claim %s does not exist", st.ClaimName)
			c.remedy = "Create the claim in the pod's namespace, or correct the claimName. To get an earlier claim's data back, bind the new one to its PersistentVolume."
			c.evidence = []string{"the pod names the claim in its volumes"}
			if ownedBy(s.pod.Pod, "StatefulSet") && strings.HasSuffix(name, "-"+s.pod.Name) {
				c.remedy = "Delete the pending pod, and its StatefulSet creates the claim again, with an empty volume. To get the old data back, first create the claim yourself, bound to its PersistentVolume."
				c.commands = [][]string{kubectl("delete", s.object)}
			}
		case st.Claim == nil:
			continue
		case st.Claim.DeletionTimestamp != nil:
			c.what = fmt.Sprintf("its claim %s is being deleted, and no new pod may use it", st.ClaimName)
			c.remedy = "A deletion cannot be undone. To keep the data, set the volume's reclaim policy to Retain now. Then stop the pods that use the claim, let it go, and create it again with that volumeName."
			c.evidence = []string{fmt.Sprintf("the claim was deleted %s ago", d.Age(st.Claim.DeletionTimestamp.Time))}
			c.commands = retain(st)
		case st.Claim.Status.Phase == corev1.ClaimLost:
			c.what = fmt.Sprintf("claim %s is Lost: its PersistentVolume %s was deleted, or now belongs to another claim", st.ClaimName, st.PVName)
			c.remedy = "If the disk still exists, create the PersistentVolume again under the same name, with that disk and a claimRef to this claim. Otherwise restore a backup to a new claim."
			c.evidence = []string{"the claim's phase is Lost"}
		default:
			continue
		}
		c.evidence = append(c.evidence, s.quotes()...)
		return d.blame(s, c)
	}
	return false
}

// namesClaim is false for an ephemeral volume, whose claim Kubernetes makes.
func namesClaim(pod *model.Pod, name string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == name
	})
}

func ownedBy(pod *corev1.Pod, kind string) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == kind
}

// retain is the command that keeps a volume's disk when its claim goes, if one is needed.
func retain(st *model.Storage) [][]string {
	if st.PVName == "" || st.PV != nil && st.PV.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain {
		return nil
	}
	return [][]string{kubectl("patch", volumeObject(st.PVName), "--patch", `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)}
}
