package model

import (
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// Waiting reports whether the pod has yet to start, and may be waiting for a claim or a disk.
func (p *Pod) Waiting() bool { return p.Unmounted() && state.HasStorage(p.Pod) }

// Unmounted reports whether the pod may be waiting for a volume of any kind, such as a Secret.
func (p *Pod) Unmounted() bool {
	return len(p.Spec.Volumes) > 0 && p.DeletionTimestamp == nil && !state.Finished(p.Pod) && !state.Started(p.Pod) &&
		state.PodCondition(p.Pod, corev1.PodScheduled).Reason != corev1.PodReasonSchedulingGated
}

// Down reports whether the pod has a claim or a disk, and should be Ready and is not.
func (p *Pod) Down() bool {
	return p.DeletionTimestamp == nil && !state.Finished(p.Pod) && state.HasStorage(p.Pod) &&
		(!state.Started(p.Pod) || p.Status.Phase == corev1.PodPending || state.PodCondition(p.Pod, corev1.PodReady).Status == corev1.ConditionFalse)
}

// WaitingSince is the last time that the pod's wait took a step.
func (p *Pod) WaitingSince() time.Time {
	times := []time.Time{p.CreationTimestamp.Time}
	for _, condition := range p.Status.Conditions {
		times = append(times, condition.LastTransitionTime.Time)
	}
	if p.Node != nil && p.Node.Object != nil {
		if ready := safety.ReadyCondition(p.Node.Object); ready.Status == corev1.ConditionTrue {
			times = append(times, ready.LastTransitionTime.Time)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// WaitingPods returns the pods that are Waiting.
func (c *Cluster) WaitingPods() []*Pod {
	return slices.DeleteFunc(slices.Clone(c.Pods), func(pod *Pod) bool { return !pod.Waiting() })
}

// ClaimNotReady reports whether the claim is anything but bound at its full size.
func ClaimNotReady(claim *corev1.PersistentVolumeClaim) bool {
	unbound := claim.Spec.VolumeName == "" || claim.Status.Phase == corev1.ClaimPending || claim.Status.Phase == corev1.ClaimLost
	return unbound || claim.DeletionTimestamp != nil || state.Growing(claim)
}

// VolumeLeaving reports whether the PV should be on its way out.
func VolumeLeaving(pv *corev1.PersistentVolume) bool {
	reclaimed := pv.Status.Phase == corev1.VolumeReleased && pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
	return reclaimed || pv.DeletionTimestamp != nil || pv.Status.Phase == corev1.VolumeFailed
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

// ConflictingPod returns a pod that keeps one of the waiting pod's volumes from it, if any.
func (c *Cluster) ConflictingPod(pod *Pod) (*Pod, *Storage) {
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

// Changed reports whether the volume changed while the clouds were read.
func (c *Cluster) Changed(volume *Volume) bool {
	changed := c.Snapshot.Changed
	return volume.PV != nil && changed[volume.PV.Name] ||
		slices.ContainsFunc(volume.Attachments, func(a *Attachment) bool { return changed[a.Name] })
}
