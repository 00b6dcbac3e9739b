package scenarios

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// runOnOtherDriver starts a pod on A whose volume is no disk of the cloud.
func (s *stage) runOnOtherDriver(name string, edits ...func(*corev1.PersistentVolume)) (*lab.Workload, *lab.Volume) {
	volume := s.AddVolume("default", s.Named(name), cloud.Disk{}, append(edits, func(pv *corev1.PersistentVolume) {
		pv.Spec.CSI.Driver, pv.Annotations["pv.kubernetes.io/provisioned-by"] = "block.storage.example", "block.storage.example"
	})...)
	workload := s.AddStatefulSet(s.Named(name), s.A, Using(volume))
	workload.WaitRunningOn(s.A)
	// The lab runs no attacher for that driver.
	s.c.WaitFor("the attachment", func() bool { return volume.AttachmentOn(s.A) != nil })
	s.patchAttachment(volume, `{"status":{"attached":true}}`, "status")
	s.c.WaitFor("the volume to be in use", func() bool { return strings.Contains(fmt.Sprint(s.A.Object().Status.VolumesInUse), volume.Handle) })
	return workload, volume
}

func (s *stage) patchAttachment(volume *lab.Volume, patch string, subresource ...string) {
	_, err := s.c.Client.StorageV1().VolumeAttachments().
		Patch(s.c.Context(), volume.AttachmentName(s.A), types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	s.c.Must(err)
}

// The taint would release that volume along with the cloud's.
func skipOnOtherDriversVolume(s *stage) {
	s.RunDB()
	s.runOnOtherDriver("ceph", func(pv *corev1.PersistentVolume) { pv.Labels = map[string]string{wellknown.SkipLabel: "true"} })
	NodeStays.Break(s.World)
	s.sweep().found(report.DeadMachineHoldsVolume, wellknown.SkipLabel).wroteNothing()
}

func otherDriver(s *stage) {
	s.DB, s.Volume = s.runOnOtherDriver("ceph")
	stuck, stuckVolume := s.runOnOtherDriver("stuck")
	s.patchAttachment(stuckVolume, `{"metadata":{"finalizers":["external-attacher/block-storage-example"]}}`)
	Stopped.Break(s.World)
	o := s.sweep().found(report.DeadMachineHoldsVolume, s.A.Name).did(Stopped.Actions...).didNot(report.DetachDisk, report.RemoveFinalizer)
	s.WaitRecovered()
	s.c.WaitFor("the attachment on the next node", func() bool { return s.Volume.AttachmentOn(s.B) != nil })

	// The other detach never ends, and only that driver can know what is safe.
	s.c.WaitFor("the detach to begin", func() bool { return stuckVolume.AttachmentOn(s.A).DeletionTimestamp != nil })
	if va := stuckVolume.AttachmentOn(s.A); len(va.Finalizers) != 1 || stuck.PodsOn(s.A) > 0 {
		o.failf("the pod must go, and the finalizer stay")
	}
	s.patchAttachment(stuckVolume, `{"metadata":{"finalizers":null}}`)
}

// With no disk of the cloud to bear it out, "not found" may be the wrong account.
func otherDriverNotFound(s *stage) {
	s.DB, s.Volume = s.runOnOtherDriver("ceph")
	s.A.Destroy()
	s.A.Backdate(longSilence)
	if o := s.sweep().wroteNothing(); !slices.ContainsFunc(o.findings, report.Finding.NeedsPerson) {
		o.failf("the pod is down, and nobody is told")
	}
}

// Its data is on the dead machine, so a replacement could not start anywhere.
func localVolumeStays(s *stage) {
	s.RunDB()
	local := s.AddStatefulSet(s.Named("local"), s.A, Using(s.AddVolume("default", s.Named("local"), cloud.Disk{}, func(pv *corev1.PersistentVolume) {
		pv.Annotations, pv.Spec.CSI, pv.Spec.Local = nil, nil, &corev1.LocalVolumeSource{Path: "/mnt/ssd"}
		pv.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0] = corev1.NodeSelectorRequirement{
			Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{s.A.Name},
		}
	})))
	local.WaitRunningOn(s.A)
	Stopped.Break(s.World)
	o := s.sweep().did(Stopped.Actions...)
	s.WaitRecovered()
	if slices.ContainsFunc(o.writes, func(write lab.Write) bool { return write.Resource == "pods" && write.Name == local.Name+"-0" }) {
		o.failf("the pod on the local volume was ended")
	}
	if text := fmt.Sprint(o.findings); !strings.Contains(text, local.Name+"-0") || !strings.Contains(text, "/mnt/ssd") {
		o.failf("the pod on the local volume, and where its data is, must be named")
	}
}
