package kubelet

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// statusOf returns the status that a real kubelet would report for the pod now.
func (k *Kubelet) statusOf(pod *corev1.Pod) corev1.PodStatus {
	status, now := *pod.Status.DeepCopy(), k.now()
	ending := finished(pod) || pod.DeletionTimestamp != nil
	running := !ending && k.Runs(pod.UID)
	// The phase does not go back to Pending after a reboot.
	hasRun := running || pod.Status.Phase != corev1.PodPending

	var main, init corev1.ContainerState
	switch {
	case pod.Status.Phase == corev1.PodSucceeded:
		main.Terminated = &corev1.ContainerStateTerminated{FinishedAt: now, Reason: "Completed"}
	case ending:
		status.Phase = corev1.PodFailed
		main.Terminated = &corev1.ContainerStateTerminated{FinishedAt: now, Reason: "Error", ExitCode: 143}
	case running:
		status.Phase = corev1.PodRunning
		main.Running = &corev1.ContainerStateRunning{StartedAt: now}
	case hasRun: // The runtime finds the containers that a reboot has ended.
		main.Terminated = &corev1.ContainerStateTerminated{FinishedAt: now, Reason: "Unknown", ExitCode: 255}
	case len(pod.Spec.InitContainers) > 0:
		main.Waiting = &corev1.ContainerStateWaiting{Reason: "PodInitializing"}
	default:
		main.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	}
	if hasRun {
		init.Terminated = &corev1.ContainerStateTerminated{FinishedAt: now, Reason: "Completed"}
	} else {
		init.Waiting = &corev1.ContainerStateWaiting{Reason: "PodInitializing"}
	}
	status.InitContainerStatuses = containerStatuses(pod.Spec.InitContainers, status.InitContainerStatuses, init, hasRun)
	status.ContainerStatuses = containerStatuses(pod.Spec.Containers, status.ContainerStatuses, main, running)

	k.setCondition(&status, corev1.PodReadyToStartContainers, running)
	k.setCondition(&status, corev1.PodInitialized, hasRun || len(pod.Spec.InitContainers) == 0)
	k.setCondition(&status, corev1.ContainersReady, running)
	k.setCondition(&status, corev1.PodReady, running)
	if status.HostIP != k.config.Machine.Address {
		status.HostIP, status.HostIPs = k.config.Machine.Address, nil
	}
	if status.StartTime == nil {
		status.StartTime = &now
	}
	return status
}

// containerStatuses keeps the shown ones, with their times, while they are true.
func containerStatuses(containers []corev1.Container, shown []corev1.ContainerStatus, state corev1.ContainerState, ready bool) []corev1.ContainerStatus {
	if len(shown) > 0 && shown[0].Ready == ready && sameState(shown[0].State, state) {
		return shown
	}
	var all []corev1.ContainerStatus
	for _, container := range containers {
		all = append(all, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, State: state, Ready: ready, Started: new(state.Running != nil),
		})
	}
	return all
}

func sameState(a, b corev1.ContainerState) bool {
	return (a.Running != nil) == (b.Running != nil) && (a.Terminated != nil) == (b.Terminated != nil) && equality.Semantic.DeepEqual(a.Waiting, b.Waiting)
}

func (k *Kubelet) setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: k.now()}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	switch i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); {
	case i < 0:
		status.Conditions = append(status.Conditions, condition)
	case status.Conditions[i].Status != condition.Status:
		status.Conditions[i] = condition
	}
}
