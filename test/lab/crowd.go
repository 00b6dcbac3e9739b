package lab

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// AddCrowd fills a node with pods that have no volume, and returns once they are
// there. Their ReplicaSet replaces them on any node.
func (cl *Cloud) AddCrowd(on *Node, pods int) *Workload {
	c := cl.cluster
	c.t.Helper()
	w, pod := cl.prepare(on.Name+"-crowd", nil, []func(*Spec){func(spec *Spec) {
		// The scheduler would spread them, whatever they prefer.
		spec.Disks, spec.Pod.Spec.NodeName = nil, on.Name
	}})
	sets := c.Client.AppsV1().ReplicaSets(w.Namespace)
	_, err := sets.Create(c.ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: w.Name},
		Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(pods)), Selector: w.selector(), Template: pod},
	}, metav1.CreateOptions{})
	c.Must(err)
	c.WaitFor("the crowd on "+on.Name, func() bool { return w.PodsOn(on) == pods })
	_, err = sets.Patch(c.ctx, w.Name, types.MergePatchType, []byte(`{"spec":{"template":{"spec":{"nodeName":null}}}}`), metav1.PatchOptions{})
	c.Must(err)
	return w
}

// PodsOn returns the pods that are bound to a node, as last seen. Do not change them.
func (c *Cluster) PodsOn(node string) []*corev1.Pod { return c.view.PodsOn(node) }

// PodsOn counts the workload's pods that are bound to a node, ended ones too.
func (w *Workload) PodsOn(n *Node) (count int) {
	for _, pod := range w.Pods() {
		if pod.Spec.NodeName == n.Name {
			count++
		}
	}
	return count
}
