package lab

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
	"github.com/unmoor/unmoor/test/lab/kubelet"
)

// Volume is a disk with its PersistentVolume and claim.
type Volume struct {
	Disk   cloud.Disk
	Handle string
	// Name is the PersistentVolume's.
	Name  string
	Claim string

	cloud  *Cloud
	driver string
}

// AddVolume makes a disk from a template and binds a claim to it, as the
// provisioner would have. Edits change the PersistentVolume before it is created.
func (cl *Cloud) AddVolume(namespace, claim string, template cloud.Disk, edits ...func(*corev1.PersistentVolume)) *Volume {
	c := cl.cluster
	c.t.Helper()
	template.MadeByDriver = true
	if template.Name == "" && c.part != "" {
		template.Name = "pvc-" + claim
	}
	disk := cl.Model.AddDisk(template)
	v := &Volume{Disk: disk, Handle: cl.Front.VolumeHandle(disk), Name: disk.Name, Claim: claim, cloud: cl, driver: cl.Driver.Name}

	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	if disk.Shareable {
		modes[0] = corev1.ReadWriteMany
	}
	pv := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: v.Name, Annotations: map[string]string{"pv.kubernetes.io/provisioned-by": cl.Driver.Name}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: modes, StorageClassName: cl.Name,
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: cl.Driver.Name, VolumeHandle: v.Handle, FSType: "ext4"},
			},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{labelIs(CloudLabel, cl.Name)},
			}},
		},
	}
	for _, edit := range edits {
		edit(pv)
	}
	if source := pv.Spec.CSI; source != nil {
		v.driver, v.Handle = source.Driver, source.VolumeHandle
	}
	c.bind(pv, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: claim},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: modes, StorageClassName: &cl.Name, VolumeName: pv.Name,
			Resources: corev1.VolumeResourceRequirements{Requests: size},
		},
	})
	return v
}

// bind does the volume controller's work, which now and then loses a race with
// itself and waits 15 s.
func (c *Cluster) bind(pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) {
	c.t.Helper()
	volumes, claims := c.Client.CoreV1().PersistentVolumes(), c.Client.CoreV1().PersistentVolumeClaims(claim.Namespace)
	claim, err := claims.Create(c.ctx, claim, metav1.CreateOptions{})
	c.Must(err)
	pv.Spec.ClaimRef = &corev1.ObjectReference{
		Kind: "PersistentVolumeClaim", APIVersion: "v1", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
	}
	_, err = volumes.Create(c.ctx, pv, metav1.CreateOptions{})
	c.Must(err)
	bound := []byte(`{"metadata":{"annotations":{"pv.kubernetes.io/bind-completed":"yes"}},"status":{"phase":"Bound"}}`)
	_, err = volumes.Patch(c.ctx, pv.Name, types.MergePatchType, []byte(`{"status":{"phase":"Bound"}}`), metav1.PatchOptions{}, "status")
	c.Must(err)
	_, err = claims.Patch(c.ctx, claim.Name, types.MergePatchType, bound, metav1.PatchOptions{}, "status")
	c.Must(err)
}

// AttachmentOn returns the volume's VolumeAttachment for a node as last seen,
// or nil. Do not change it.
func (v *Volume) AttachmentOn(n *Node) *storagev1.VolumeAttachment {
	va, _ := v.cloud.cluster.Informers.Storage().V1().VolumeAttachments().Lister().Get(v.AttachmentName(n))
	return va
}

// AttachmentName is the name that the volume's VolumeAttachment has on a node.
func (v *Volume) AttachmentName(n *Node) string {
	return kubelet.AttachmentName(v.driver, v.Handle, n.Name)
}

// SetFaults breaks the driver for this volume alone.
func (v *Volume) SetFaults(faults csi.Faults) { v.cloud.Driver.SetDiskFaults(v.Disk.Num, faults) }

// Holders returns the machines that the disk is really attached to.
func (v *Volume) Holders() []int64 {
	disk, _ := v.cloud.Model.Disk(v.Disk.Num)
	return disk.Holders
}

func labelIs(key, value string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}},
	}}
}
