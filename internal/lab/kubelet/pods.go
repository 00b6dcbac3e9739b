package kubelet

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// syncPods keeps the real order: a volume is reported in use before it is
// mounted, and unmounted before its pod is let go.
func (k *Kubelet) syncPods(ctx context.Context) error {
	pods := k.view.podsOn(k.config.Name)
	node, nodeMissing := k.view.nodes.Get(k.config.Name)

	var errs []error
	wanted := map[corev1.UniqueVolumeName]bool{}
	active := map[types.UID][]string{}
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil || finished(pod) {
			continue
		}
		handles, err := k.handlesOf(pod)
		if err != nil && !k.Runs(pod.UID) {
			errs = append(errs, err)
			continue
		}
		active[pod.UID] = handles
		for _, handle := range handles {
			wanted[k.uniqueName(handle)] = true
		}
	}
	for uid := range k.started.Range {
		if _, ok := active[uid.(types.UID)]; !ok {
			k.started.Delete(uid)
		}
	}
	k.unmountAllBut(wanted)
	if nodeMissing == nil {
		errs = append(errs, k.reportStatus(ctx, node, slices.Sorted(maps.Keys(wanted))))
	}

	for _, pod := range pods {
		if handles, ok := active[pod.UID]; ok && nodeMissing == nil && !k.Runs(pod.UID) {
			mounted, err := k.mountAll(node, handles)
			if errs = append(errs, err); mounted {
				k.started.Store(pod.UID, true)
			}
		}
		if err := k.reportPod(ctx, pod); !apierrors.IsNotFound(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// reportPod writes the pod's status if it differs from the truth, and completes
// a graceful deletion.
func (k *Kubelet) reportPod(ctx context.Context, pod *corev1.Pod) error {
	pods := k.view.client.CoreV1().Pods(pod.Namespace)
	now := metav1.Now()
	phase, state := pod.Status.Phase, corev1.ContainerState{}
	switch {
	case finished(pod) || pod.DeletionTimestamp != nil:
		state.Terminated = &corev1.ContainerStateTerminated{FinishedAt: now, Reason: "Completed"}
		if phase != corev1.PodSucceeded {
			phase, state.Terminated.ExitCode, state.Terminated.Reason = corev1.PodFailed, 143, "Error"
		}
	case k.Runs(pod.UID):
		phase, state.Running = corev1.PodRunning, &corev1.ContainerStateRunning{StartedAt: now}
	default:
		// The phase does not go back to Pending after a reboot.
		state.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	}
	if !shows(pod, phase, state) {
		if _, err := pods.UpdateStatus(ctx, k.withStatus(pod, phase, state), metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	if grace := pod.DeletionGracePeriodSeconds; grace == nil || *grace == 0 {
		return nil
	}
	return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
}

func shows(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) bool {
	if pod.Status.Phase != phase || len(pod.Status.ContainerStatuses) == 0 {
		return false
	}
	shown := pod.Status.ContainerStatuses[0].State
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	running := state.Running != nil
	return ready == running && (shown.Running != nil) == running && (shown.Terminated != nil) == (state.Terminated != nil)
}

func (k *Kubelet) withStatus(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) *corev1.Pod {
	pod = pod.DeepCopy()
	now, running, status := metav1.Now(), state.Running != nil, &pod.Status
	status.Phase, status.HostIP, status.HostIPs = phase, k.config.Machine.Address, nil
	if status.StartTime == nil {
		status.StartTime = &now
	}
	ready := corev1.ConditionFalse
	if running {
		ready = corev1.ConditionTrue
	}
	for _, kind := range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		status.Conditions = slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: kind, Status: ready, LastTransitionTime: now})
	}
	status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, State: state, Ready: running, Started: &running,
		})
	}
	return pod
}
