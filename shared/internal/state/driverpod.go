package state

import (
	"path"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Role is what a container does for a storage driver.
type Role string

// The roles, as the containers' names or images spell them.
const (
	Attacher    Role = "attacher"
	Provisioner Role = "provisioner"
	Resizer     Role = "resizer"
	// Registrar is the sidecar of a node plugin.
	Registrar Role = "registrar"
)

// HasRole reports whether one of the pod's containers has the role.
func HasRole(pod *corev1.Pod, role Role) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(container corev1.Container) bool {
		if role == Attacher {
			return isAttacher(container)
		}
		return strings.Contains(container.Name, string(role)) || strings.Contains(path.Base(container.Image), string(role))
	})
}

func isAttacher(container corev1.Container) bool {
	words := container.Name + " " + container.Image
	return strings.Contains(words, "csi-attacher") || strings.Contains(words, "external-attacher")
}

// IsCSIController reports whether the pod runs an attacher and would be
// replaced on another node.
func IsCSIController(pod *corev1.Pod) bool { return HasRole(pod, Attacher) && !onEveryNode(pod) }

func onEveryNode(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node")
}

// controlsVolumes reports whether the pod is one of the few that do a driver's work for the whole cluster.
func controlsVolumes(pod *corev1.Pod) bool {
	return HasRole(pod, Attacher) || !onEveryNode(pod) && (HasRole(pod, Provisioner) || HasRole(pod, Resizer))
}

// TrimPlugin returns nil for any pod but a driver's node plugin. There is one
// on every node, so they are read only where something is stuck.
func TrimPlugin(pod *corev1.Pod) *corev1.Pod {
	if !HasRole(pod, Registrar) {
		return nil
	}
	trimmed := &corev1.Pod{ObjectMeta: trimMeta(&pod.ObjectMeta), Status: trimPodStatus(pod)}
	trimmed.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName, Containers: namesAndImages(pod)}
	// These paths name the driver, and show where the plugin expects the kubelet.
	for _, volume := range pod.Spec.Volumes {
		if host := volume.HostPath; host != nil && strings.Contains(host.Path, "/plugins") {
			trimmed.Spec.Volumes = append(trimmed.Spec.Volumes, corev1.Volume{VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: host.Path}}})
		}
	}
	return trimmed
}

// namesAndImages are all that ties a pod to its driver.
func namesAndImages(pod *corev1.Pod) []corev1.Container {
	var kept []corev1.Container
	for _, container := range pod.Spec.Containers {
		kept = append(kept, corev1.Container{Name: container.Name, Image: unique.Make(container.Image).Value()})
	}
	return kept
}
