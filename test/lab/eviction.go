package lab

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

// auditEvictions catches the taint manager at deleting a replacement. It queues
// its deletions by name, so one that was meant for a dead node's pod can hit the
// next pod of that name, on a node that has no such taint.
func (c *Cluster) auditEvictions() error {
	core, o := c.Informers.Core().V1(), c.observer
	// evictedUntil is when each node was last seen with a NoExecute taint.
	evictedUntil, reported := map[string]time.Time{}, map[types.UID]bool{}
	// Without an out-of-service taint that evicts, an eviction comes from Kubernetes' own taints.
	outOfService := false
	_, err := core.Nodes().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
		if node := after.(*corev1.Node); evicts(node) || evicts(before.(*corev1.Node)) {
			o.mu.Lock()
			defer o.mu.Unlock()
			evictedUntil[node.Name] = time.Now()
			outOfService = outOfService || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
				return taint.Key == corev1.TaintNodeOutOfService && taint.Effect == corev1.TaintEffectNoExecute
			})
		}
	}})
	if err != nil {
		return err
	}
	_, err = core.Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, after any) {
		pod := after.(*corev1.Pod)
		if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == "DeletionByTaintManager" }) {
			return
		}
		node, missing := core.Nodes().Lister().Get(pod.Spec.NodeName)
		if pod.Spec.NodeName != "" && (missing != nil || evicts(node)) {
			return
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		if outOfService && !reported[pod.UID] && evictedUntil[pod.Spec.NodeName].Before(pod.CreationTimestamp.Time) {
			reported[pod.UID] = true
			o.violations = append(o.violations, fmt.Sprintf("the taint manager evicted the replacement of %s/%s", pod.Namespace, pod.Name))
		}
	}})
	return err
}

func evicts(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Effect == corev1.TaintEffectNoExecute })
}
