package state

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FailedByUs is the status reason of a pod that unmoor has marked Failed.
const FailedByUs = "MachineDead"

// TrimPod returns nil for a pod that has no bearing on any volume.
func TrimPod(pod *corev1.Pod) *corev1.Pod {
	meta := trimMeta(&pod.ObjectMeta)
	volumes := diskVolumes(pod.Spec.Volumes)
	attacher := slices.IndexFunc(pod.Spec.Containers, isAttacher)
	if len(volumes) == 0 && attacher < 0 && meta.Labels == nil && meta.Annotations == nil {
		return nil
	}
	trimmed := &corev1.Pod{ObjectMeta: meta}
	trimmed.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName, Tolerations: tolerations(pod), Volumes: volumes}
	if attacher >= 0 {
		container := pod.Spec.Containers[attacher]
		trimmed.Spec.Containers = []corev1.Container{{Name: container.Name, Image: container.Image}}
	}
	if pod.Spec.NodeName == "" {
		trimmed.Spec.NodeSelector, trimmed.Spec.Affinity = pod.Spec.NodeSelector, pod.Spec.Affinity
	}
	trimmed.Status = trimPodStatus(pod)
	return trimmed
}

func trimPodStatus(pod *corev1.Pod) corev1.PodStatus {
	status := corev1.PodStatus{Phase: pod.Status.Phase, Reason: pod.Status.Reason}
	// Nearly every pod is like this, and the rules ask no more of it than Started.
	if status.Phase == corev1.PodRunning && Started(pod) && PodCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue {
		return status
	}
	status.InitContainerStatuses = trimStatuses(pod.Status.InitContainerStatuses)
	status.ContainerStatuses = trimStatuses(pod.Status.ContainerStatuses)
	for _, condition := range pod.Status.Conditions {
		mounted := condition.Type == corev1.PodReadyToStartContainers && !Started(pod)
		if condition.Type == corev1.PodReady || condition.Type == corev1.PodScheduled || mounted {
			status.Conditions = append(status.Conditions, condition)
		}
	}
	return status
}

// tolerations of a pod that has its node matter only for the out-of-service taint.
func tolerations(pod *corev1.Pod) []corev1.Toleration {
	var kept []corev1.Toleration
	for _, toleration := range pod.Spec.Tolerations {
		if pod.Spec.NodeName == "" || toleration.Key == "" || toleration.Key == corev1.TaintNodeOutOfService {
			kept = append(kept, toleration)
		}
	}
	return kept
}

func diskVolumes(all []corev1.Volume) []corev1.Volume {
	var kept []corev1.Volume
	for _, volume := range all {
		source := corev1.VolumeSource{
			PersistentVolumeClaim: volume.PersistentVolumeClaim,
			AWSElasticBlockStore:  volume.AWSElasticBlockStore,
			GCEPersistentDisk:     volume.GCEPersistentDisk,
			VsphereVolume:         volume.VsphereVolume,
		}
		if volume.Ephemeral != nil {
			source.Ephemeral = &corev1.EphemeralVolumeSource{}
		}
		if source != (corev1.VolumeSource{}) {
			kept = append(kept, corev1.Volume{Name: volume.Name, VolumeSource: source})
		}
	}
	return kept
}

// trimStatuses drops the messages: a container's last words can hold anything.
func trimStatuses(all []corev1.ContainerStatus) []corev1.ContainerStatus {
	var kept []corev1.ContainerStatus
	for _, status := range all {
		state := corev1.ContainerState{Running: status.State.Running}
		if waiting := status.State.Waiting; waiting != nil {
			state.Waiting = &corev1.ContainerStateWaiting{Reason: waiting.Reason}
		}
		if terminated := status.State.Terminated; terminated != nil {
			state.Terminated = &corev1.ContainerStateTerminated{Reason: terminated.Reason}
		}
		kept = append(kept, corev1.ContainerStatus{Name: status.Name, State: state})
	}
	return kept
}

func isAttacher(container corev1.Container) bool {
	words := container.Name + " " + container.Image
	return strings.Contains(words, "csi-attacher") || strings.Contains(words, "external-attacher")
}

// IsCSIController reports whether the pod runs an attacher and would be
// replaced on another node.
func IsCSIController(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return slices.ContainsFunc(pod.Spec.Containers, isAttacher) && (owner == nil || owner.Kind != "DaemonSet" && owner.Kind != "Node")
}

// Finished reports whether the pod's phase has made Kubernetes let go of its volumes.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Started reports whether the pod may have its volumes mounted. Containers
// that a reboot ended, and that have not come back, do not count.
func Started(pod *corev1.Pod) bool {
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	if len(statuses) == 0 {
		return pod.Status.Phase == corev1.PodRunning
	}
	return slices.ContainsFunc(statuses, func(status corev1.ContainerStatus) bool {
		switch state := status.State; {
		case state.Waiting != nil:
			return !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, state.Waiting.Reason)
		case state.Terminated != nil:
			return !slices.Contains([]string{"Unknown", "ContainerStatusUnknown"}, state.Terminated.Reason)
		default:
			return state.Running != nil
		}
	})
}

// ClaimNames lists the claims that the pod uses, those of ephemeral volumes too.
func ClaimNames(pod *corev1.Pod) []string {
	var names []string
	for _, volume := range pod.Spec.Volumes {
		switch {
		case volume.PersistentVolumeClaim != nil:
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			names = append(names, pod.Name+"-"+volume.Name)
		}
	}
	return names
}
