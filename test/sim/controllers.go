package sim

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The defaults of kube-controller-manager 1.34.
const (
	nodeGrace        = 50 * time.Second
	unreachableGrace = 300 * time.Second
	podGCEvery       = 20 * time.Second
	orphanQuarantine = 40 * time.Second
	leaderLease      = 15 * time.Second
	// leaderRenews is 2 s in truth. Fewer renewals make a history cheaper.
	leaderRenews = 5 * time.Second
)

const controllerManager = "kube-controller-manager"

// controllers are node lifecycle, taint eviction and garbage collection.
type controllers struct {
	nextPodGC, led time.Time
	// missingSince is when pod garbage collection first missed a pod's Node.
	missingSince map[string]time.Time
	// statusHeard is when a kubelet last wrote its Node's status, and unreadySince
	// when the Node was marked Unknown. Neither depends on a kubelet's clock.
	statusHeard, unreadySince map[string]time.Time

	evictions []eviction
	// evicted holds the pods whose eviction has been queued.
	evicted map[types.UID]bool
}

func newControllers() controllers {
	return controllers{
		missingSince: map[string]time.Time{}, statusHeard: map[string]time.Time{}, unreadySince: map[string]time.Time{},
		evicted: map[types.UID]bool{},
	}
}

// lead keeps the controller manager's Lease, which it takes anew after an absence of the API server.
func (w *world) lead() {
	if time.Since(w.led) < leaderRenews || w.has(apiAway, "") {
		return
	}
	if w.SystemLeases.Get(controllerManager) == nil {
		long := new(metav1.NewMicroTime(w.serverTime().Add(-time.Hour)))
		w.SystemLeases.Add(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: controllerManager}, Spec: coordinationv1.LeaseSpec{AcquireTime: long}})
		w.led = time.Now()
	}
	w.SystemLeases.Edit(controllerManager, func(lease *coordinationv1.Lease) {
		if lease.Spec.RenewTime = new(metav1.NewMicroTime(w.serverTime())); time.Since(w.led) > leaderLease {
			lease.Spec.AcquireTime = lease.Spec.RenewTime
		}
	})
	w.led = time.Now()
}

func (w *world) stepControllers() {
	if w.FenceAfter > 0 {
		w.lead()
	}
	for _, lease := range w.NodeLeases.All() {
		if w.ownerIsGone(lease) {
			w.NodeLeases.Delete(lease.Name, 0)
		}
	}
	for _, csiNode := range w.CSINodes.All() {
		if w.ownerIsGone(csiNode) {
			w.CSINodes.Delete(csiNode.Name, 0)
		}
	}
	for _, node := range w.Nodes.All() {
		w.monitorNode(node)
	}
	w.stepTaintManager()
	if !time.Now().Before(w.nextPodGC) {
		w.nextPodGC = time.Now().Add(podGCEvery)
		w.collectPods()
	}
}

// monitorNode marks a silent node Unknown and its pods not ready, and evicts them five minutes later.
func (w *world) monitorNode(node *corev1.Node) {
	switch {
	case len(node.Status.Conditions) == 0:
	case isReady(node):
		if min(time.Since(w.lastBeat[node.Name]), time.Since(w.statusHeard[node.Name]), time.Since(w.apiBack)) <= max(nodeGrace, 4*w.renewEvery()) {
			return
		}
		w.unreadySince[node.Name] = time.Now()
		w.Nodes.Edit(node.Name, func(node *corev1.Node) { setReady(node, corev1.ConditionUnknown, w.serverTime()) })
		for _, pod := range w.podsOn(node.Name) {
			w.Pods.Edit(pod.Name, func(pod *corev1.Pod) { setCondition(pod, corev1.PodReady, false, w.Now()) })
		}
	case time.Since(w.unreadySince[node.Name]) > unreachableGrace:
		for _, pod := range w.podsOn(node.Name) {
			if active(pod) && w.workloadOf(pod).kind != tolerant {
				w.deletePod(pod)
			}
		}
	}
}

func (w *world) ownerIsGone(object metav1.Object) bool {
	node := w.Nodes.Get(object.GetName())
	return node == nil || node.UID != object.GetOwnerReferences()[0].UID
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
		case pod.DeletionTimestamp != nil && !isReady(node) && outOfService(node):
			w.auditCollection(node, pod)
			w.forceDelete(pod)
		}
	}
	w.missingSince = missing
}

func (w *world) forceDelete(pod *corev1.Pod) {
	w.Pods.Edit(pod.Name, func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed })
	w.Pods.Delete(pod.Name, 0)
}
