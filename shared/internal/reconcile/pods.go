package reconcile

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// affectedPod is a pod that a repair is for, as it was before the repair.
type affectedPod struct {
	*corev1.Pod
	// stranded means that its node is silent, so that its status says nothing.
	stranded bool
	// stays says why the repair leaves it there, if it does.
	stays string
	// upUntil is a time at which its controller still counted it, if one is known.
	upUntil time.Time
}

// addPods takes the finding's pods that have a volume and are down. A fence
// moves none: the repair that follows it does, and stays with them.
func (i *incident) addPods(c *model.Cluster, finding plan.Finding) {
	for _, object := range finding.Objects {
		pod := c.Pod(object.Namespace, object.Name)
		if object.Kind != "Pod" || pod == nil || len(pod.Spec.Volumes) == 0 || finding.Undoes() || finding.Code == report.MachineFenced {
			continue
		}
		stranded := pod.Node != nil && c.Silent(pod.Node)
		owner := metav1.GetControllerOf(pod)
		// Nothing is meant to replace these on another node.
		ended := state.Finished(pod.Pod) && pod.Status.Reason != state.FailedByUs || stranded && owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node")
		known := slices.ContainsFunc(i.pods, func(other affectedPod) bool { return other.Namespace == pod.Namespace && other.Name == pod.Name })
		if (stranded || pod.Waiting()) && !ended && !known {
			i.pods = append(i.pods, affectedPod{pod.Pod, stranded, finding.Stays[object], upUntil(c, pod)})
		}
	}
}

func upUntil(c *model.Cluster, pod *model.Pod) time.Time {
	switch {
	case !ended(pod.Pod):
		return c.Snapshot.Time.Truncate(time.Second)
	case pod.Status.Reason == state.FailedByUs && pod.Node != nil:
		return pod.Node.LastAlive()
	}
	return time.Time{}
}

// hasSibling reports whether another pod was Ready beside this one, and so does not replace it.
func (p affectedPod) hasSibling(other *corev1.Pod) bool {
	return isReady(other) && other.CreationTimestamp.Time.Before(p.upUntil) &&
		state.PodCondition(other, corev1.PodReady).LastTransitionTime.Time.Before(p.upUntil)
}

// podStatus is a PodOutcome, and what the follower makes of it.
type podStatus struct {
	report.PodOutcome
	// blocked means that waiting is unlikely to help.
	blocked bool
	// awaitsVolume means that the pod has a node, and has not started there.
	awaitsVolume bool
	// untouched means that the repair was called off before it came to the pod.
	untouched bool
}

// podLists holds pods by namespace.
type podLists map[string][]*corev1.Pod

// podReader finds what became of pods. It lists a namespace at most once.
type podReader struct {
	kube  kube.Client
	lists podLists
}

func (r podReader) status(ctx context.Context, old affectedPod, calledOff bool) (podStatus, error) {
	status := podStatus{PodOutcome: report.PodOutcome{Pod: findings.Object("Pod", old.Pod)}}
	pod, err := r.kube.Pods(old.Namespace).Get(ctx, old.Name)
	if err != nil {
		return status, err
	}
	same, owner := pod != nil && pod.UID == old.UID, metav1.GetControllerOf(old)
	if same && pod.Status.Phase != corev1.PodSucceeded && ended(pod) || pod == nil {
		lingering := pod
		if pod, err = r.replacement(ctx, old); pod == nil {
			status.blocked, status.Reason = true, whyNotReplaced(lingering, owner)
			return status, err
		}
	} else if same && old.stranded {
		status.untouched, status.blocked, status.Node = calledOff, true, pod.Spec.NodeName
		status.Reason = "it is still on the dead node"
		if old.stays != "" {
			status.Reason = findings.Clean("it stays on the dead node, since " + old.stays)
		}
		return status, nil
	}
	if pod.UID != old.UID {
		status.Replacement = pod.Name
	}
	status.Node = pod.Spec.NodeName
	status.judge(pod)
	return status, nil
}

func ended(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed
}

// replacement is the newest pod since the old one that has its claim or its controller.
// A rollout may have changed the controller, and an ephemeral volume's claim is new.
func (r podReader) replacement(ctx context.Context, old affectedPod) (newest *corev1.Pod, err error) {
	owner := metav1.GetControllerOf(old)
	if owner == nil || owner.Kind == "StatefulSet" {
		return nil, nil // It would have the same name.
	}
	pods, listed := r.lists[old.Namespace]
	if !listed {
		keep := func(pod *corev1.Pod) *corev1.Pod {
			if state.TrimPod(pod) == nil || ended(pod) {
				return nil
			}
			return pod.DeepCopy()
		}
		if pods, err = r.kube.Pods(old.Namespace).List(ctx, metav1.ListOptions{}, keep); err != nil {
			return nil, err
		}
		r.lists[old.Namespace] = pods
	}
	claims := state.ClaimNames(old.Pod)
	for _, pod := range pods {
		other := metav1.GetControllerOf(pod)
		related := other != nil && other.Kind == owner.Kind && (other.UID == owner.UID ||
			slices.ContainsFunc(state.ClaimNames(pod), func(claim string) bool { return slices.Contains(claims, claim) }))
		if related && !pod.CreationTimestamp.Before(&old.CreationTimestamp) && !old.hasSibling(pod) && (newest == nil || old.prefers(pod, newest)) {
			newest = pod
		}
	}
	return newest, nil
}

// prefers takes the newer pod. Where either could be the replacement, as when two
// replicas were on the dead node, it decides against an all-clear.
func (p affectedPod) prefers(pod, other *corev1.Pod) bool {
	bothSince := !p.upUntil.IsZero() && !pod.CreationTimestamp.Time.Before(p.upUntil) && !other.CreationTimestamp.Time.Before(p.upUntil)
	if bothSince && isReady(pod) != isReady(other) || pod.CreationTimestamp.Equal(&other.CreationTimestamp) {
		return !isReady(pod)
	}
	return other.CreationTimestamp.Before(&pod.CreationTimestamp)
}

func isReady(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || !ended(pod) && state.PodCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func whyNotReplaced(lingering *corev1.Pod, owner *metav1.OwnerReference) string {
	switch {
	case lingering != nil && len(lingering.Finalizers) > 0:
		return findings.Clean(fmt.Sprintf("the finalizer %s keeps the old pod", lingering.Finalizers[0]))
	case owner == nil:
		return "it was deleted, and has no controller to replace it"
	}
	return findings.Clean(fmt.Sprintf("%s %s has not replaced it", owner.Kind, owner.Name))
}

func (s *podStatus) judge(pod *corev1.Pod) {
	scheduled := state.PodCondition(pod, corev1.PodScheduled)
	switch {
	case isReady(pod):
		s.Ready = true
	case pod.Spec.NodeName == "" && scheduled.Status == corev1.ConditionFalse:
		s.blocked, s.Reason = true, findings.Clean("it cannot be scheduled: "+scheduled.Message)
	case pod.Spec.NodeName == "":
		s.Reason = "it waits for the scheduler"
	case !state.Started(pod):
		s.awaitsVolume, s.Reason = true, "it waits for its volumes or images on node "+pod.Spec.NodeName
	default:
		s.Reason = "it has started, and is not Ready yet"
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := container.State.Waiting
		if !s.Ready && waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason) {
			s.blocked, s.Reason = true, findings.Clean(fmt.Sprintf("its container %s is in %s", container.Name, waiting.Reason))
		}
	}
}
