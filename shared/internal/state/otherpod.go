package state

import corev1 "k8s.io/api/core/v1"

// TrimOtherPod keeps just the pods that TrimPod drops, and of them only what
// says whether the out-of-service taint evicts them.
func TrimOtherPod(pod *corev1.Pod) *corev1.Pod {
	if TrimPod(pod) != nil {
		return nil
	}
	return &corev1.Pod{
		ObjectMeta: trimMeta(&pod.ObjectMeta),
		Spec:       corev1.PodSpec{NodeName: pod.Spec.NodeName, Tolerations: tolerations(pod)},
		Status:     corev1.PodStatus{Phase: pod.Status.Phase, Reason: pod.Status.Reason},
	}
}
