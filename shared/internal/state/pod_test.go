package state

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// Re-attaching under a pod that has started would corrupt its disk.
func TestTrimmingAPodChangesNoAnswer(t *testing.T) {
	states := []corev1.ContainerState{
		{},
		{Running: &corev1.ContainerStateRunning{}},
		{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}},
		{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}},
		{Terminated: &corev1.ContainerStateTerminated{Reason: "Unknown"}},
	}
	statuses := [][]corev1.ContainerStatus{nil}
	for _, state := range states {
		statuses = append(statuses, []corev1.ContainerStatus{{State: state}})
	}
	answers := func(pod *corev1.Pod) [3]bool {
		return [3]bool{Started(pod), Finished(pod), PodCondition(pod, corev1.PodReady).Status == corev1.ConditionFalse}
	}
	volumes := []corev1.Volume{{VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}}}
	for _, phase := range []corev1.PodPhase{corev1.PodPending, corev1.PodRunning, corev1.PodFailed, corev1.PodUnknown} {
		for _, ready := range []corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse} {
			for _, first := range statuses {
				for _, main := range statuses {
					pod := &corev1.Pod{Spec: corev1.PodSpec{Volumes: volumes}, Status: corev1.PodStatus{
						Phase: phase, InitContainerStatuses: first, ContainerStatuses: main,
						Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}},
					}}
					trimmed := TrimPod(pod)
					if got, want := answers(trimmed), answers(pod); got != want {
						t.Errorf("started, finished and unready are %v, want %v, for %v", got, want, &pod.Status)
					}
					if again := TrimPod(trimmed); !reflect.DeepEqual(again, trimmed) {
						t.Errorf("a second trim changes %v to %v", &trimmed.Status, &again.Status)
					}
				}
			}
		}
	}
}
