package state

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// FailedByUs is the status reason of a pod that unmoor has marked Failed.
const FailedByUs = "MachineDead"

// TrimPod returns nil for a pod that has no bearing on any volume.
func TrimPod(pod *corev1.Pod) *corev1.Pod {
	meta, volumes, controller := trimMeta(&pod.ObjectMeta), diskVolumes(pod.Spec.Volumes), controlsVolumes(pod)
	unmounted := !Finished(pod) && !Started(pod)
	if unmounted && pod.Spec.NodeName != "" && !HasRole(pod, Registrar) {
		volumes = append(volumes, otherMounts(pod.Spec.Volumes)...)
	}
	if len(volumes) == 0 && !controller && meta.Labels == nil && meta.Annotations == nil {
		return nil
	}
	trimmed := &corev1.Pod{ObjectMeta: meta}
	trimmed.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName, Tolerations: tolerations(pod), Volumes: volumes}
	if controller {
		trimmed.Spec.Containers = namesAndImages(pod)
	}
	if pod.Spec.NodeName == "" {
		trimmed.Spec.NodeSelector, trimmed.Spec.Affinity = pod.Spec.NodeSelector, pod.Spec.Affinity
	}
	if security := pod.Spec.SecurityContext; unmounted && security != nil && security.FSGroup != nil {
		trimmed.Spec.SecurityContext = &corev1.PodSecurityContext{FSGroup: security.FSGroup, FSGroupChangePolicy: security.FSGroupChangePolicy}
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
		if condition.Type == corev1.PodReady || condition.Type == corev1.PodScheduled || condition.Type == corev1.PodReadyToStartContainers {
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
		source := corev1.VolumeSource{PersistentVolumeClaim: volume.PersistentVolumeClaim}
		if inTree.IsInlineMigratable(&volume) {
			source = volume.VolumeSource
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

// otherMounts returns the volumes that are no disks and can still keep a pod from starting.
// Only their names are kept and, for a CSI volume, the driver's.
func otherMounts(all []corev1.Volume) []corev1.Volume {
	var kept []corev1.Volume
	for _, volume := range all {
		switch {
		case isDisk(volume), volume.EmptyDir != nil, volume.DownwardAPI != nil, strings.HasPrefix(volume.Name, "kube-api-access-"):
		case volume.CSI != nil:
			kept = append(kept, corev1.Volume{Name: volume.Name, VolumeSource: corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: volume.CSI.Driver}}})
		default:
			kept = append(kept, corev1.Volume{Name: volume.Name})
		}
	}
	return kept
}

func isDisk(volume corev1.Volume) bool {
	return volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil || inTree.IsInlineMigratable(&volume)
}

// HasStorage reports whether the pod uses a claim, or names a disk itself.
func HasStorage(pod *corev1.Pod) bool { return slices.ContainsFunc(pod.Spec.Volumes, isDisk) }

// storageError finds the system's own words for a volume's fault.
var storageError = regexp.MustCompile(`(?i)no space left on device|disk quota exceeded|read-only file system|input/output error|structure needs cleaning|` +
	`stale (NFS )?file handle|transport endpoint is not connected|lost\+found|failed to (prepare|create) subPath|` +
	`(mkdir|chown|chmod|cannot create|can't create|could not create)\b.{0,200}?(permission denied|operation not permitted)`)

// storageErrorIn drops all else: a container's last words can hold anything.
func storageErrorIn(message string) string {
	match := storageError.FindStringSubmatch(message)
	switch {
	case match == nil:
		return ""
	case match[3] != "":
		return match[3] + ": " + match[4]
	}
	return match[0]
}

func trimStatuses(all []corev1.ContainerStatus) []corev1.ContainerStatus {
	var kept []corev1.ContainerStatus
	for _, status := range all {
		trimmed := corev1.ContainerStatus{Name: status.Name, State: trimState(status.State)}
		if last := trimState(status.LastTerminationState); last.Terminated != nil && last.Terminated.Message != "" {
			trimmed.LastTerminationState = last
		}
		kept = append(kept, trimmed)
	}
	return kept
}

func trimState(state corev1.ContainerState) corev1.ContainerState {
	trimmed := corev1.ContainerState{Running: state.Running}
	if waiting := state.Waiting; waiting != nil {
		trimmed.Waiting = &corev1.ContainerStateWaiting{Reason: waiting.Reason, Message: storageErrorIn(waiting.Message)}
	}
	if terminated := state.Terminated; terminated != nil {
		trimmed.Terminated = &corev1.ContainerStateTerminated{Reason: terminated.Reason, Message: storageErrorIn(terminated.Message)}
	}
	return trimmed
}

// Finished reports whether the pod's phase has made Kubernetes let go of its volumes.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Started reports whether the pod may have its volumes mounted. The kubelet
// mounts them before it makes the sandbox, so a pod that a reboot has left with
// no sandbox and only ended containers has not started, however those ended.
func Started(pod *corev1.Pod) bool {
	// A pod that is ending loses its sandbox too, and only then unmounts.
	return started(pod, pod.DeletionTimestamp != nil || Finished(pod))
}

// SurelyStarted gives a pod that is ending no benefit of the doubt.
func SurelyStarted(pod *corev1.Pod) bool { return started(pod, false) }

func started(pod *corev1.Pod, ending bool) bool {
	sandbox := PodCondition(pod, corev1.PodReadyToStartContainers).Status
	if sandbox == corev1.ConditionTrue {
		return true
	}
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	if len(statuses) == 0 {
		return pod.Status.Phase == corev1.PodRunning
	}
	// Kubelets before 1.29 do not report the sandbox.
	rebooted := !ending && (sandbox == corev1.ConditionFalse || len(pod.Status.ContainerStatuses) > 0 && !slices.ContainsFunc(pod.Status.ContainerStatuses, notLost))
	return slices.ContainsFunc(statuses, func(status corev1.ContainerStatus) bool {
		switch state := status.State; {
		case state.Waiting != nil:
			return !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, state.Waiting.Reason)
		case state.Terminated != nil:
			return !rebooted && notLost(status)
		default:
			return state.Running != nil
		}
	})
}

// notLost is false for a container that the runtime found gone, as after a power cut.
func notLost(status corev1.ContainerStatus) bool {
	ended := status.State.Terminated
	return ended == nil || ended.Reason != "Unknown" && ended.Reason != "ContainerStatusUnknown"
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
