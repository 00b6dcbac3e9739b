package state

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	var allConditions [][]corev1.PodCondition
	for _, status := range []corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse} {
		ready := corev1.PodCondition{Type: corev1.PodReady, Status: status}
		allConditions = append(allConditions, []corev1.PodCondition{ready},
			[]corev1.PodCondition{ready, {Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionTrue}},
			[]corev1.PodCondition{ready, {Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionFalse}})
	}
	volumes := []corev1.Volume{{VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}}}
	for _, phase := range []corev1.PodPhase{corev1.PodPending, corev1.PodRunning, corev1.PodFailed, corev1.PodUnknown} {
		for _, conditions := range allConditions {
			for _, first := range statuses {
				for _, main := range statuses {
					pod := &corev1.Pod{Spec: corev1.PodSpec{Volumes: volumes}, Status: corev1.PodStatus{
						Phase: phase, InitContainerStatuses: first, ContainerStatuses: main,
						Conditions: conditions,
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

func TestStarted(t *testing.T) {
	type states = []corev1.ContainerState
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	ended := func(reason string) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: reason}}
	}
	waiting := func(reason string) corev1.ContainerState {
		return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
	}
	for name, c := range map[string]struct {
		sandbox        corev1.ConditionStatus
		init, main     states
		deleting, want bool
	}{
		"power cut, with an init container":  {sandbox: "False", init: states{ended("Completed")}, main: states{ended("Unknown")}},
		"the same on an old kubelet":         {init: states{ended("Completed")}, main: states{ended("Unknown")}},
		"clean shutdown":                     {sandbox: "False", main: states{ended("Completed")}},
		"new":                                {sandbox: "False", main: states{waiting("ContainerCreating")}},
		"pulling its image":                  {sandbox: "True", main: states{waiting("ContainerCreating")}, want: true},
		"mounted again after a power cut":    {sandbox: "True", main: states{ended("Unknown")}, want: true},
		"between two restarts":               {sandbox: "True", main: states{ended("Error")}, want: true},
		"between restarts on an old kubelet": {main: states{ended("Error")}, want: true},
		"backing off with no sandbox":        {sandbox: "False", main: states{waiting("CrashLoopBackOff")}, want: true},
		"outliving its sandbox":              {sandbox: "False", init: states{running}, main: states{ended("Unknown")}, want: true},
		"deleted and not yet unmounted":      {sandbox: "False", main: states{ended("Completed")}, deleting: true, want: true},
	} {
		pod := &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodRunning}}
		if c.sandbox != "" {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReadyToStartContainers, Status: c.sandbox}}
		}
		if c.deleting {
			pod.DeletionTimestamp = &metav1.Time{}
		}
		for _, state := range c.init {
			pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, corev1.ContainerStatus{State: state})
		}
		for _, state := range c.main {
			pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{State: state})
		}
		if got := Started(pod); got != c.want {
			t.Errorf("%s: started is %v", name, got)
		}
	}
}
