package model

import (
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/shared/internal/proof"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// Waiting reports whether the pod has yet to start, and may be waiting for a volume.
func (p *Pod) Waiting() bool {
	return len(p.Spec.Volumes) > 0 && p.DeletionTimestamp == nil && !state.Finished(p.Pod) && !state.Started(p.Pod) &&
		state.PodCondition(p.Pod, corev1.PodReadyToStartContainers).Status != corev1.ConditionTrue &&
		state.PodCondition(p.Pod, corev1.PodScheduled).Reason != corev1.PodReasonSchedulingGated
}

// WaitingSince is the last time that the pod's wait took a step.
func (p *Pod) WaitingSince() time.Time {
	times := []time.Time{p.CreationTimestamp.Time}
	for _, condition := range p.Status.Conditions {
		times = append(times, condition.LastTransitionTime.Time)
	}
	if p.Node != nil && p.Node.Object != nil {
		if ready := proof.ReadyCondition(p.Node.Object); ready.Status == corev1.ConditionTrue {
			times = append(times, ready.LastTransitionTime.Time)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// WaitingPods returns the pods that are Waiting.
func (c *Cluster) WaitingPods() []*Pod {
	return slices.DeleteFunc(slices.Clone(c.Pods), func(pod *Pod) bool { return !pod.Waiting() })
}

var (
	noRoute  = regexp.MustCompile(`(?i)no such host|dial (tcp|udp)|i/o timeout|TLS handshake timeout|network is unreachable`)
	noAnswer = regexp.MustCompile(`(?i)deadline ?exceeded|timed out|timeout|context canceled`)
)

// NoRoute reports whether a driver's message says outright that it could not connect.
func NoRoute(message string) bool { return noRoute.MatchString(message) }

// NoAnswer reports whether a driver's message is a timeout, or NoRoute.
func NoAnswer(message string) bool { return noAnswer.MatchString(message) || NoRoute(message) }

// Failure is the error of what the attacher is trying now, and since when it has been trying.
func Failure(attachment *storagev1.VolumeAttachment) (message string, since time.Time) {
	switch status := attachment.Status; {
	case attachment.DeletionTimestamp != nil && status.DetachError != nil:
		return status.DetachError.Message, attachment.DeletionTimestamp.Time
	case attachment.DeletionTimestamp == nil && !status.Attached && status.AttachError != nil:
		return status.AttachError.Message, attachment.CreationTimestamp.Time
	}
	return "", time.Time{}
}

// Rival returns a pod that keeps one of the waiting pod's volumes from it, if any.
func (c *Cluster) Rival(pod *Pod) (*Pod, *Storage) {
	for _, s := range c.Storage().ByPod[pod] {
		onePodOnly := s.Claim != nil && slices.Contains(s.Claim.Spec.AccessModes, corev1.ReadWriteOncePod)
		for _, other := range s.Users() {
			elsewhere := s.OneNodeOnly() && pod.Node != nil && other.Node != pod.Node
			if other != pod && other.Node != nil && state.Started(other.Pod) && (elsewhere || onePodOnly) {
				return other, s
			}
		}
	}
	return nil, nil
}
