package kubelet

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AttachmentName is the name that Kubernetes gives a volume's VolumeAttachment.
func AttachmentName(driver, handle, node string) string {
	return fmt.Sprintf("csi-%x", sha256.Sum256([]byte(handle+driver+node)))
}

func (k *Kubelet) uniqueName(handle string) corev1.UniqueVolumeName {
	return uniqueName(k.config.Driver.Name, handle)
}

func uniqueName(driver, handle string) corev1.UniqueVolumeName {
	return corev1.UniqueVolumeName("kubernetes.io/csi/" + driver + "^" + handle)
}

// volumesOf lists the handles of the pod's volumes of this node's driver. Any other
// volume counts as mounted, and is among the others if it has an attachment here.
func (k *Kubelet) volumesOf(pod *corev1.Pod) (handles []string, others []corev1.UniqueVolumeName, err error) {
	for _, volume := range pod.Spec.Volumes {
		name := pod.Name + "-" + volume.Name
		if volume.PersistentVolumeClaim != nil {
			name = volume.PersistentVolumeClaim.ClaimName
		} else if volume.Ephemeral == nil {
			continue
		}
		claim, err := k.view.claims.PersistentVolumeClaims(pod.Namespace).Get(name)
		if err != nil {
			return nil, nil, err
		}
		pv, err := k.view.volumes.Get(claim.Spec.VolumeName)
		if err != nil {
			return nil, nil, err
		}
		switch source := pv.Spec.CSI; {
		case source == nil:
		case source.Driver == k.config.Driver.Name:
			handles = append(handles, source.VolumeHandle)
		default:
			if _, missing := k.view.attachments.Get(AttachmentName(source.Driver, source.VolumeHandle, k.config.Name)); missing == nil {
				others = append(others, uniqueName(source.Driver, source.VolumeHandle))
			}
		}
	}
	return handles, others, nil
}

// mountAll mounts what Kubernetes calls attached, and reports whether that is all.
func (k *Kubelet) mountAll(ctx context.Context, node *corev1.Node, pod *corev1.Pod, handles []string) (all bool, err error) {
	all = true
	for _, handle := range handles {
		name := k.uniqueName(handle)
		switch {
		case k.mounts[name] != 0:
		case !k.hasPlugin || !slices.Contains(node.Status.VolumesInUse, name) || !k.saidToBeAttached(node, handle):
			all = false
		case !k.mount(ctx, pod, handle):
			all, err = false, errWaiting
		}
	}
	return all, err
}

// failure is a volume's run of failed mounts.
type failure struct {
	backOff time.Duration
	next    time.Time
}

func (k *Kubelet) mount(ctx context.Context, pod *corev1.Pod, handle string) bool {
	driver, name := k.config.Driver, k.uniqueName(handle)
	failed := k.failures[name]
	if failed != nil && !due(failed.next) {
		return false
	}
	if disk := driver.Disk(handle); driver.Model.Mount(disk, k.config.Machine.Num) {
		k.mounts[name] = disk
		delete(k.failures, name)
		return true
	}
	if failed == nil {
		failed = &failure{backOff: 250 * time.Millisecond}
		k.failures[name] = failed
		k.recordFailedMount(ctx, pod, handle)
	}
	failed.backOff = min(2*failed.backOff, k.config.Delays.MountBackOff)
	failed.next = time.Now().Add(failed.backOff)
	return false
}

// recordFailedMount does not try again: a kubelet's Events can be lost too.
func (k *Kubelet) recordFailedMount(ctx context.Context, pod *corev1.Pod, handle string) {
	driver := k.config.Driver
	disk, _ := driver.Model.Disk(driver.Disk(handle))
	_, _ = k.view.client.CoreV1().Events(pod.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: pod.Name + "."},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Source:         corev1.EventSource{Component: FieldManager, Host: k.config.Name},
		Type:           corev1.EventTypeWarning, Reason: "FailedMount", Count: 1, FirstTimestamp: k.now(), LastTimestamp: k.now(),
		Message: fmt.Sprintf("MountVolume.MountDevice failed for volume %q : rpc error: code = NotFound desc = no device for volume %s", disk.Name, handle),
	}, metav1.CreateOptions{})
}

func (k *Kubelet) saidToBeAttached(node *corev1.Node, handle string) bool {
	name := k.uniqueName(handle)
	va, err := k.view.attachments.Get(AttachmentName(k.config.Driver.Name, handle, node.Name))
	return err == nil && va.Status.Attached && va.DeletionTimestamp == nil &&
		slices.ContainsFunc(node.Status.VolumesAttached, func(v corev1.AttachedVolume) bool { return v.Name == name })
}

func (k *Kubelet) unmountAllBut(wanted map[corev1.UniqueVolumeName]bool) (err error) {
	maps.DeleteFunc(k.failures, func(name corev1.UniqueVolumeName, _ *failure) bool { return !wanted[name] })
	for name, disk := range k.mounts {
		switch {
		case wanted[name]:
		case k.config.Driver.Unmount(disk, k.config.Machine.Num):
			delete(k.mounts, name)
		default:
			err = errWaiting
		}
	}
	return err
}
