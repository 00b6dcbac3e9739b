package sim

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Containers take stopTime to end, and their volumes unmountTime after that.
const (
	stopTime    = time.Second
	unmountTime = 2 * time.Second
)

// syncPods is the kubelet's work on its pods. It keeps the real order: a volume
// is reported in use before it is mounted, and until it is unmounted.
func (w *world) syncPods(m *machine) {
	pods := w.podsOn(m.node)
	release(m.pods, stopTime, func(uid types.UID) bool {
		return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == uid && active(pod) })
	}, func(types.UID) {})
	wanted := func(load *workload) bool {
		return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return load.owns(pod) && (active(pod) || m.runs(pod.UID)) })
	}
	release(m.mounts, unmountTime, func(load *workload) bool { return wanted(load) || w.has(unmountFails, m.id) },
		func(load *workload) { w.model.Unmount(load.disk, m.num) })

	w.reportNode(m, w.volumesInUse(m, wanted))
	node := w.Nodes.Get(m.node)
	for _, pod := range pods {
		if node != nil && m.plugged && active(pod) && !m.runs(pod.UID) && w.mount(m, node, w.workloadOf(pod)) {
			m.pods[pod.UID] = time.Time{}
		}
		w.reportPod(m, pod)
	}
}

func (w *world) volumesInUse(m *machine, wanted func(*workload) bool) (inUse []corev1.UniqueVolumeName) {
	for _, load := range w.workloads[:len(w.Workloads)] {
		if _, mounted := m.mounts[load]; mounted || load.attaches() && wanted(load) {
			inUse = append(inUse, load.uniqueName)
		}
	}
	return inUse
}

func (w *world) podsOn(node string) (pods []*corev1.Pod) {
	for _, pod := range w.Pods.All() {
		if pod.Spec.NodeName == node {
			pods = append(pods, pod)
		}
	}
	return pods
}

// release drops what has not been wanted for the time that it takes to let go.
func release[K comparable](held map[K]time.Time, takes time.Duration, wanted func(K) bool, letGo func(K)) {
	if len(held) == 0 {
		return
	}
	maps.DeleteFunc(held, func(key K, at time.Time) bool {
		switch {
		case wanted(key):
			held[key] = time.Time{}
		case at.IsZero():
			held[key] = time.Now().Add(takes)
		case due(at):
			letGo(key)
			return true
		}
		return false
	})
}

func (w *world) mount(m *machine, node *corev1.Node, load *workload) bool {
	if _, mounted := m.mounts[load]; mounted || !load.attaches() {
		return true
	}
	va, retry := w.Attachments.Get(attachmentName(load, m.node)), m.mountRetries[load]
	if va == nil || !va.Status.Attached || va.DeletionTimestamp != nil || !w.reportedAttached(load, m.node) ||
		!slices.Contains(node.Status.VolumesInUse, load.uniqueName) || !retry.over() {
		return false
	}
	if load.kind == otherDriver {
		w.auditSoleWriter(m, load)
	} else if !w.model.Mount(load.disk, m.num) {
		if w.RealKubelet {
			retry.fail(firstRetry, lastRetry)
			m.mountRetries[load] = retry
		}
		return false
	}
	delete(m.mountRetries, load)
	m.mounts[load] = time.Time{}
	return true
}

func (w *world) reportPod(m *machine, pod *corev1.Pod) {
	phase, state := pod.Status.Phase, corev1.ContainerState{}
	switch {
	case m.runs(pod.UID):
		if w.workloadOf(pod).ranAt = time.Now(); containersRun(pod) && podIsReady(pod) || finished(pod) {
			return
		}
		phase, state.Running = corev1.PodRunning, &corev1.ContainerStateRunning{StartedAt: w.stampOf(m)}
	case active(pod) && containersRun(pod):
		state = w.stateAfterReboot(m)
	case active(pod):
		if len(pod.Status.ContainerStatuses) > 0 {
			return
		}
		state.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	case finished(pod) && !containersRun(pod):
		if _, mounted := m.mounts[w.workloadOf(pod)]; !mounted && pod.DeletionTimestamp != nil {
			w.Pods.Delete(pod.Name, 0)
		}
		return
	default:
		phase, state.Terminated = corev1.PodFailed, &corev1.ContainerStateTerminated{Reason: "Error"}
	}
	w.Pods.Edit(pod.Name, func(pod *corev1.Pod) {
		runs := state.Running != nil
		pod.Status.Phase, pod.Status.ContainerStatuses = phase, []corev1.ContainerStatus{{Name: "main", State: state, Ready: runs}}
		setCondition(pod, corev1.PodReadyToStartContainers, runs, w.stampOf(m))
		setCondition(pod, corev1.PodReady, runs, w.stampOf(m))
		// An init container's status outlasts a reboot.
		if runs && w.InitContainers {
			pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{
				Name: "init", Ready: true, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}},
			}}
		}
	})
}

// stateAfterReboot is that of a container that ran before, and cannot start until
// its volume is mounted. Only the machine that ran it knows how it ended.
func (w *world) stateAfterReboot(m *machine) corev1.ContainerState {
	switch {
	case m.boots == 0:
		return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}
	case w.CleanExits:
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: w.stampOf(m)}}
	}
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Unknown", ExitCode: 255, FinishedAt: w.stampOf(m)}}
}

func (w *world) stampOf(m *machine) metav1.Time {
	return metav1.NewTime(w.clockOf(m).Truncate(time.Second))
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool, now metav1.Time) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: now}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	switch i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); {
	case i < 0:
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
	case pod.Status.Conditions[i].Status != condition.Status:
		pod.Status.Conditions[i] = condition
	}
}

func podIsReady(pod *corev1.Pod) bool {
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}

func finished(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodFailed }

func active(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !finished(pod) }

func containersRun(pod *corev1.Pod) bool {
	return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Running != nil
}
