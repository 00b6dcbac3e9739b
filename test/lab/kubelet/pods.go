package kubelet

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// syncPods keeps the real order: a volume is reported in use before it is
// mounted, and unmounted before its pod is let go.
func (k *Kubelet) syncPods(ctx context.Context) error {
	pods := k.view.PodsOn(k.config.Name)
	node, nodeMissing := k.view.nodes.Get(k.config.Name)

	var errs []error
	wanted := map[corev1.UniqueVolumeName]bool{}
	active := map[types.UID][]string{}
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil || finished(pod) {
			continue
		}
		handles, others, err := k.volumesOf(pod)
		if err != nil && !k.Runs(pod.UID) {
			errs = append(errs, err)
			continue
		}
		active[pod.UID] = handles
		for _, name := range others {
			wanted[name] = true
		}
		for _, handle := range handles {
			wanted[k.uniqueName(handle)] = true
		}
	}
	for uid := range k.started.Range {
		if _, ok := active[uid.(types.UID)]; !ok {
			k.started.Delete(uid)
		}
	}
	errs = append(errs, k.unmountAllBut(wanted))
	if nodeMissing == nil {
		inUse := slices.AppendSeq(slices.Collect(maps.Keys(wanted)), maps.Keys(k.mounts))
		slices.Sort(inUse)
		errs = append(errs, k.reportStatus(ctx, node, slices.Compact(inUse)))
	}

	for _, pod := range pods {
		if handles, ok := active[pod.UID]; ok && nodeMissing == nil && !k.Runs(pod.UID) {
			mounted, err := k.mountAll(ctx, node, pod, handles)
			if errs = append(errs, err); mounted {
				k.started.Store(pod.UID, true)
			}
		}
		if err := k.reportPod(ctx, pod, wanted); !apierrors.IsNotFound(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// reportPod writes the pod's status if it differs from the truth, and completes
// a graceful deletion once the volumes that no other pod wants are unmounted.
func (k *Kubelet) reportPod(ctx context.Context, pod *corev1.Pod, wanted map[corev1.UniqueVolumeName]bool) error {
	pods := k.view.client.CoreV1().Pods(pod.Namespace)
	if status := k.statusOf(pod); !equality.Semantic.DeepEqual(status, pod.Status) {
		changed := *pod
		changed.Status = status
		if _, err := pods.UpdateStatus(ctx, &changed, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	if grace := pod.DeletionGracePeriodSeconds; grace == nil || *grace == 0 {
		return nil
	}
	handles, _, _ := k.volumesOf(pod)
	if slices.ContainsFunc(handles, func(handle string) bool { return k.mounts[k.uniqueName(handle)] != 0 && !wanted[k.uniqueName(handle)] }) {
		return errWaiting
	}
	return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
}
