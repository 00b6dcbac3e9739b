package decide

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/text"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// mostListed bounds the evidence of a finding about many volumes. Its objects name them all.
const mostListed = 10

// unusedVolumes explains the disks that a cloud's console shows unattached though their PVs are Bound.
func (d *decider) unusedVolumes() {
	if d.Snapshot.Partial["Pod"] || d.Snapshot.Partial["VolumeAttachment"] {
		return
	}
	accounted := d.accounted()
	unused := slices.DeleteFunc(slices.Clone(d.Storage().All), func(s *model.Storage) bool {
		return s.Volume == nil || s.PV == nil || s.PV.Status.Phase != corev1.VolumeBound ||
			len(s.Users())+len(s.Attachments) > 0 || accounted[volumeObject(s.Volume)]
	})
	if len(unused) == 0 {
		return
	}
	f := d.found(report.BoundButUnused, report.Info, volumeObject(unused[0].Volume))
	f.aboutStorage(unused...)
	f.says("The cluster has %s that no pod uses. Bound does not mean attached: a disk is attached only while a pod needs it.", text.Count(len(unused), "bound volume"))
	for _, s := range unused[:min(len(unused), mostListed)] {
		f.shows(fmt.Sprintf("claim %s, with disk %s, has no pod and no attachment", s.ClaimName, s.Volume.Disk.ID))
	}
	f.Remedy = "Nothing is broken. The disks are still paid for, so delete the claims whose data you no longer need."
}

func (d *decider) orphans() {
	for _, name := range slices.Sorted(maps.Keys(d.Snapshot.Clouds)) {
		// A disk on somebody else's machine is in use there.
		disks := slices.DeleteFunc(slices.Clone(d.Snapshot.Clouds[name].Unnamed), func(disk providers.Disk) bool {
			return slices.ContainsFunc(disk.Holders, func(h providers.Holder) bool { return !d.Owns(model.MachineRef{Cloud: name, ID: h.Machine}) })
		})
		if len(disks) == 0 || d.outages[name] != nil {
			continue
		}
		f := d.found(report.OrphanVolume, report.Info, diskObject(model.DiskRef{Cloud: name, ID: disks[0].ID}))
		f.says("A CSI driver made %s in %s that no PersistentVolume of this cluster names.", text.Count(len(disks), "disk"), name)
		for i, disk := range disks {
			ref := model.DiskRef{Cloud: name, ID: disk.ID}
			f.about(diskObject(ref))
			line := fmt.Sprintf("disk %s is attached to nothing", disk.ID)
			if len(disk.Holders) > 0 {
				line = heldEvidence(ref, disk.Holders[0])
			}
			if disk.Name != "" {
				line += ", and is called " + disk.Name
			}
			if i < mostListed {
				f.shows(line)
			}
		}
		f.Remedy = "Such a disk may be another cluster's in the same account, or kept on purpose by a Retain policy. Make sure of both before you delete it."
	}
}
