package kubelet

import (
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// AttachmentName is the name that Kubernetes gives a volume's VolumeAttachment.
func AttachmentName(driver, handle, node string) string {
	return fmt.Sprintf("csi-%x", sha256.Sum256([]byte(handle+driver+node)))
}

func (k *Kubelet) uniqueName(handle string) corev1.UniqueVolumeName {
	return corev1.UniqueVolumeName("kubernetes.io/csi/" + k.config.Driver.Name + "^" + handle)
}

// handlesOf lists the pod's volumes of this node's driver. Any other volume
// counts as mounted.
func (k *Kubelet) handlesOf(pod *corev1.Pod) ([]string, error) {
	var handles []string
	for _, volume := range pod.Spec.Volumes {
		name := pod.Name + "-" + volume.Name
		if volume.PersistentVolumeClaim != nil {
			name = volume.PersistentVolumeClaim.ClaimName
		} else if volume.Ephemeral == nil {
			continue
		}
		claim, err := k.view.claims.PersistentVolumeClaims(pod.Namespace).Get(name)
		if err != nil {
			return nil, err
		}
		pv, err := k.view.volumes.Get(claim.Spec.VolumeName)
		if err != nil {
			return nil, err
		}
		if source := pv.Spec.CSI; source != nil && source.Driver == k.config.Driver.Name {
			handles = append(handles, source.VolumeHandle)
		}
	}
	return handles, nil
}

// mountAll mounts what Kubernetes calls attached, and reports whether that is all.
func (k *Kubelet) mountAll(node *corev1.Node, handles []string) (all bool, err error) {
	all = true
	driver := k.config.Driver
	for _, handle := range handles {
		name := k.uniqueName(handle)
		switch {
		case k.mounts[name] != 0:
		case !slices.Contains(node.Status.VolumesInUse, name) || !k.saidToBeAttached(node, handle):
			all = false
		case driver.Model.Mount(driver.Disk(handle), k.config.Machine.Num):
			k.mounts[name] = driver.Disk(handle)
		default:
			all, err = false, errWaiting
		}
	}
	return all, err
}

func (k *Kubelet) saidToBeAttached(node *corev1.Node, handle string) bool {
	name := k.uniqueName(handle)
	va, err := k.view.attachments.Get(AttachmentName(k.config.Driver.Name, handle, node.Name))
	return err == nil && va.Status.Attached && va.DeletionTimestamp == nil &&
		slices.ContainsFunc(node.Status.VolumesAttached, func(v corev1.AttachedVolume) bool { return v.Name == name })
}

func (k *Kubelet) unmountAllBut(wanted map[corev1.UniqueVolumeName]bool) {
	for name, disk := range k.mounts {
		if !wanted[name] {
			k.config.Driver.Model.Unmount(disk, k.config.Machine.Num)
			delete(k.mounts, name)
		}
	}
}
