package incidents

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// The driver does not serve a blob disk, so its pod moves as for any other driver's volume.
func TestAnInTreeAzureDiskIsDetachedOnlyIfManaged(t *testing.T) {
	for kind, want := range map[corev1.AzureDataDiskKind]string{
		corev1.AzureManagedDisk:       "DeadMachineHoldsVolume TaintNode DeletePod DetachDisk RemoveFinalizer",
		corev1.AzureDedicatedBlobDisk: "DeadMachineHoldsVolume TaintNode DeletePod; OrphanVolume; UnreadableID",
	} {
		w := worldOf(t, "powered-off", "azure")
		w.pg.pv.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{
			AzureDisk: &corev1.AzureDiskVolumeSource{DiskName: w.pg.disk.Name, DataDiskURI: w.pg.pv.Spec.CSI.VolumeHandle, Kind: &kind},
		}
		if got := w.diagnose(w.snapshot()); outline(got.Report) != want {
			t.Errorf("%s: got %q, want %q:\n%s", kind, outline(got.Report), want, got.text)
		}
	}
}

func TestAnInTreeCinderVolumeIsFreed(t *testing.T) {
	w := worldOf(t, "powered-off", "openstack")
	w.pg.pv.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{Cinder: &corev1.CinderPersistentVolumeSource{VolumeID: w.pg.pv.Spec.CSI.VolumeHandle}}
	if got := w.diagnose(w.snapshot()); outline(got.Report) != "DeadMachineHoldsVolume TaintNode DeletePod DetachDisk RemoveFinalizer" {
		t.Errorf("got %q:\n%s", outline(got.Report), got.text)
	}
}
