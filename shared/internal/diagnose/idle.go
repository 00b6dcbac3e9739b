package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// unusedVolumes explains the disks that a cloud's console shows unattached though their PVs are Bound.
func (d *diagnosis) unusedVolumes() {
	if d.Snapshot.Partial["Pod"] || d.Snapshot.Partial["VolumeAttachment"] {
		return
	}
	awaited := d.awaitedClaims()
	unused := slices.DeleteFunc(slices.Clone(d.Storage().All), func(s *model.Storage) bool {
		return s.Volume == nil || s.PV == nil || s.PV.Status.Phase != corev1.VolumeBound ||
			len(s.Attachments) > 0 || d.named[findings.VolumeObject(s.Volume)] || awaited[s.ClaimName] ||
			slices.ContainsFunc(s.Pods, func(pod *model.Pod) bool {
				return pod.Status.Phase != corev1.PodSucceeded || pod.DeletionTimestamp != nil
			})
	})
	if len(unused) == 0 {
		return
	}
	f := d.found(report.BoundButUnused, report.Info, findings.VolumeObject(unused[0].Volume))
	f.AboutStorage(unused...)
	f.Says("The cluster has %s that no pod uses. Bound does not mean attached: a disk is attached only while a pod needs it.", text.Count(len(unused), "bound volume"))
	for _, s := range unused[:min(len(unused), mostListed)] {
		f.Shows(fmt.Sprintf("claim %s, with disk %s, has no pod and no attachment", s.ClaimName, s.Volume.Disk.ID))
	}
	f.Remedy = "The disks are still paid for. Deleting a claim can destroy its data, so first make sure that no workload is only stopped for now."
}

// awaitedClaims are those of the pods that StatefulSets should have, whether or not they exist now.
func (d *diagnosis) awaitedClaims() map[types.NamespacedName]bool {
	awaited := map[types.NamespacedName]bool{}
	for _, set := range d.Snapshot.StatefulSets {
		first := cmp.Or(set.Spec.Ordinals, &appsv1.StatefulSetOrdinals{}).Start
		for i := range min(int(replicas(set.Spec.Replicas)), len(d.Snapshot.Claims)) {
			for _, claim := range set.Spec.VolumeClaimTemplates {
				awaited[types.NamespacedName{Namespace: set.Namespace, Name: fmt.Sprintf("%s-%s-%d", claim.Name, set.Name, int(first)+i)}] = true
			}
			for _, name := range state.ClaimNames(&corev1.Pod{Spec: set.Spec.Template.Spec}) {
				awaited[types.NamespacedName{Namespace: set.Namespace, Name: name}] = true
			}
		}
	}
	return awaited
}

func (d *diagnosis) orphans() {
	for _, name := range slices.Sorted(maps.Keys(d.Snapshot.Clouds)) {
		// A disk on somebody else's machine is in use there.
		disks := slices.DeleteFunc(slices.Clone(d.Snapshot.Clouds[name].Unnamed), func(disk providers.Disk) bool {
			return slices.ContainsFunc(disk.Holders, func(h providers.Holder) bool { return !d.Owns(model.MachineRef{Cloud: name, ID: h.Machine}) })
		})
		if len(disks) == 0 || d.outage(name) != nil {
			continue
		}
		f := d.found(report.OrphanVolume, report.Info, findings.DiskObject(model.DiskRef{Cloud: name, ID: disks[0].ID}))
		f.Says("A CSI driver made %s in %s that no PersistentVolume of this cluster names.", text.Count(len(disks), "disk"), name)
		for i, disk := range disks {
			ref := model.DiskRef{Cloud: name, ID: disk.ID}
			f.About(findings.DiskObject(ref))
			line := fmt.Sprintf("disk %s is attached to nothing", disk.ID)
			if len(disk.Holders) > 0 {
				line = findings.HeldEvidence(ref, disk.Holders[0])
			}
			if disk.Name != "" {
				line += ", and is called " + disk.Name
			}
			if i < mostListed {
				f.Shows(line)
			}
		}
		f.Remedy = "Such a disk may be another cluster's in the same account, or kept on purpose by a Retain policy. Make sure of both before you delete it."
	}
}
