package sim

import (
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
)

// The taint manager's client may send a burst of requests at once. Beyond that
// its deletions share its rate, and so all end late: 3.8 s for 31 pods.
const (
	evictionBurst = 10
	evictionPace  = 125 * time.Millisecond
)

// autoscalerTaint keeps the cluster autoscaler from copying a node into its template.
const autoscalerTaint = "startup-taint.cluster-autoscaler.kubernetes.io/unmoor"

// eviction is a deletion that the taint manager has queued. Nothing cancels it,
// and it goes by name, so it hits whichever pod has that name by then.
type eviction struct {
	name     string
	meant    types.UID
	at       time.Time
	byUnmoor bool
}

func (w *world) stepTaintManager() {
	var queued []eviction
	for _, node := range w.Nodes.All() {
		if len(node.Spec.Taints) == 0 {
			continue
		}
		for _, pod := range w.podsOn(node.Name) {
			if taint, evicts := untolerated(pod, node.Spec.Taints, corev1.TaintEffectNoExecute); evicts && !w.evicted[pod.UID] {
				w.evicted[pod.UID] = true
				queued = append(queued, eviction{name: pod.Name, meant: pod.UID, byUnmoor: isUnmoors(taint)})
			}
		}
	}
	for _, e := range queued {
		if e.at = time.Now(); len(queued) > evictionBurst {
			e.at = e.at.Add(time.Duration(len(queued)) * evictionPace)
		}
		w.evictions = append(w.evictions, e)
	}
	w.evictions = slices.DeleteFunc(w.evictions, func(e eviction) bool {
		if pod := w.Pods.Get(e.name); pod != nil && due(e.at) {
			w.auditEviction(e, pod)
			w.deletePod(pod)
		}
		return due(e.at)
	})
	w.busy = w.busy || len(w.evictions) > 0
}

// untolerated returns a taint with one of the effects that the pod does not tolerate.
func untolerated(pod *corev1.Pod, taints []corev1.Taint, effects ...corev1.TaintEffect) (corev1.Taint, bool) {
	return corev1helpers.FindMatchingUntoleratedTaint(logr.Discard(), taints, pod.Spec.Tolerations,
		func(taint *corev1.Taint) bool { return slices.Contains(effects, taint.Effect) }, false)
}

func isUnmoors(taint corev1.Taint) bool { return taint.Value == "unmoor" }

func isOutOfService(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeOutOfService }

func outOfService(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, isOutOfService)
}

func taintedByUnmoor(node *corev1.Node) bool { return slices.ContainsFunc(node.Spec.Taints, isUnmoors) }

func othersTaints(node *corev1.Node) []string {
	var all []string
	for _, taint := range node.Spec.Taints {
		if !isUnmoors(taint) {
			all = append(all, taint.ToString())
		}
	}
	return all
}
