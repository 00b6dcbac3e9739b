package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// failingMounts covers the pods that waitingPods does not: those with no claim or
// disk, and those that have mounted and cannot use the volume. Only a message can show either.
func (d *diagnosis) failingMounts() {
	for _, pod := range d.Pods {
		if pod.Node == nil || d.named[findings.PodObject(pod)] {
			continue
		}
		s := &stuck{object: findings.PodObject(pod), pod: pod, storage: d.Storage().ByPod[pod], podDown: true}
		switch s.blocked = s.storage; {
		case pod.Unmounted() && !pod.Waiting() && !d.pastMounting(pod):
			s.stage, s.since = catalogue.Mount, pod.WaitingSince()
			if s.messages = d.podMessages(s); s.failure() != nil {
				d.apply([]rule{(*diagnosis).specificMessage, (*diagnosis).genericMessage, (*diagnosis).unexplained}, s)
			}
		case pod.Down() && state.Started(pod.Pod):
			s.stage, s.since = catalogue.Use, downSince(pod)
			// Events outlive the failure that they tell of.
			s.messages = those(d.podMessages(s), func(m message) bool { return !m.at.Before(s.since) && d.Age(m.at) <= superseded })
			s.messages = append(s.messages, d.lastWords(s)...)
			d.apply([]rule{(*diagnosis).specificMessage, (*diagnosis).genericMessage}, s)
		}
	}
}

func downSince(pod *model.Pod) time.Time {
	return cmp.Or(state.PodCondition(pod.Pod, corev1.PodReady).LastTransitionTime, pod.CreationTimestamp).Time
}

// lastWords are the storage errors with which the pod's containers ended, or failed to start.
func (d *diagnosis) lastWords(s *stuck) (messages []message) {
	for _, status := range slices.Concat(s.pod.Status.InitContainerStatuses, s.pod.Status.ContainerStatuses) {
		if status.State.Running != nil {
			continue
		}
		ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated, &corev1.ContainerStateTerminated{})
		if said := cmp.Or(cmp.Or(status.State.Waiting, &corev1.ContainerStateWaiting{}).Message, ended.Message); said != "" && ended.Reason != "Completed" {
			quote := fmt.Sprintf("container %s of pod %s fails with: %s", status.Name, s.pod.Name, said)
			messages = append(messages, d.newMessage(s.stage, mentioned(s.storage, said), said, quote, d.Snapshot.Time))
		}
	}
	return messages
}
