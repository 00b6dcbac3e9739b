package sim

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/marks"
)

// The defaults of kube-controller-manager 1.34.
const (
	nodeGrace        = 50 * time.Second
	unreachableGrace = 300 * time.Second
	podGCEvery       = 20 * time.Second
	orphanQuarantine = 40 * time.Second
)

// controllers are node lifecycle, taint eviction and garbage collection.
type controllers struct {
	nextPodGC time.Time
	// missingSince is when pod garbage collection first missed a pod's Node.
	missingSince map[string]time.Time
}

func newControllers() controllers { return controllers{missingSince: map[string]time.Time{}} }

func (w *world) stepControllers() {
	for _, lease := range w.NodeLeases.All() {
		if node := w.Nodes.Get(lease.Name); w.ownerIsGone(lease) {
			w.NodeLeases.Delete(lease.Name, 0)
		} else if isReady(node) && time.Since(lease.Spec.RenewTime.Time) > nodeGrace {
			w.Nodes.Edit(node.Name, func(node *corev1.Node) { setReady(node, corev1.ConditionUnknown) })
		}
	}
	for _, csiNode := range w.CSINodes.All() {
		if w.ownerIsGone(csiNode) {
			w.CSINodes.Delete(csiNode.Name, 0)
		}
	}
	for _, pod := range w.Pods.All() {
		w.evictByTaint(pod)
	}
	if !time.Now().Before(w.nextPodGC) {
		w.nextPodGC = time.Now().Add(podGCEvery)
		w.collectPods()
	}
}

func (w *world) ownerIsGone(object metav1.Object) bool {
	node := w.Nodes.Get(object.GetName())
	return node == nil || node.UID != object.GetOwnerReferences()[0].UID
}

func (w *world) evictByTaint(pod *corev1.Pod) {
	node := w.Nodes.Get(pod.Spec.NodeName)
	if node == nil || !active(pod) || w.workloadOf(pod).kind == tolerant {
		return
	}
	if marks.OutOfService(node) && len(pod.Spec.Tolerations) == 0 {
		w.auditEviction(node, pod)
		w.Pods.Delete(pod.Name, podGrace)
	} else if conditions := node.Status.Conditions; len(conditions) > 0 && !isReady(node) && time.Since(conditions[0].LastTransitionTime.Time) > unreachableGrace {
		w.Pods.Delete(pod.Name, podGrace)
	}
}

func (w *world) collectPods() {
	missing := map[string]time.Time{}
	for _, pod := range w.Pods.All() {
		name := pod.Spec.NodeName
		switch node := w.Nodes.Get(name); {
		case name == "":
		case node == nil:
			if missing[name] = w.missingSince[name]; missing[name].IsZero() {
				missing[name] = time.Now()
			} else if time.Since(missing[name]) >= orphanQuarantine {
				w.forceDelete(pod)
			}
		case pod.DeletionTimestamp != nil && !isReady(node) && marks.OutOfService(node):
			w.auditEviction(node, pod)
			w.forceDelete(pod)
		}
	}
	w.missingSince = missing
}

func (w *world) forceDelete(pod *corev1.Pod) {
	w.Pods.Edit(pod.Name, func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed })
	w.Pods.Delete(pod.Name, 0)
}
