package lab

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

const (
	// nodeGracePeriod is how long the controller manager waits for a silent node.
	nodeGracePeriod = 50 * time.Second
	// bootTime is how long before a back-dated heartbeat its machine has started, at least.
	bootTime = 10 * time.Minute
)

// Backdate makes a silent kubelet's last heartbeat that old, to save a test the
// wait. The API server's own record of the renewal moves with it, and so does all
// that came before, such as the machine's start. From 50 s on it also marks the
// Node unreachable, as Kubernetes would have.
func (n *Node) Backdate(age time.Duration) {
	c := n.cluster
	c.t.Helper()
	if n.kubelet.Working() {
		c.t.Fatalf("%s is not silent: stop it or cut it off before Backdate", n.Name)
	}
	really, last := n.LastHeartbeat(), time.Now().Add(-age)
	byItsClock := metav1.NewTime(last.Add(n.kubelet.ClockSkew()))

	n.cloud.Model.EditMachine(n.Machine.Num, func(machine *cloud.Machine) {
		for _, moment := range []*time.Time{&machine.Created, &machine.Started} {
			if moment.Before(really) {
				notAfter(moment, last.Add(-bootTime))
			}
		}
	})
	c.Must(c.Plane.Rewrite(c.ctx, "/registry/minions/"+n.Name, func(object runtime.Object) {
		node := object.(*corev1.Node)
		notAfter(&node.CreationTimestamp.Time, last.Add(-bootTime))
		for _, entry := range node.ManagedFields {
			notAfter(&entry.Time.Time, last)
		}
		for i := range node.Status.Conditions {
			ready := &node.Status.Conditions[i]
			if ready.Type != corev1.NodeReady {
				continue
			}
			ready.LastHeartbeatTime = byItsClock
			notAfter(&ready.LastTransitionTime.Time, byItsClock.Time)
			if age >= nodeGracePeriod {
				ready.Status, ready.LastTransitionTime = corev1.ConditionUnknown, metav1.NewTime(last.Add(nodeGracePeriod))
				ready.Reason, ready.Message = "NodeStatusUnknown", "Kubelet stopped posting node status."
			}
		}
	}))
	c.Must(c.Plane.Rewrite(c.ctx, "/registry/leases/"+corev1.NamespaceNodeLease+"/"+n.Name, func(object runtime.Object) {
		lease := object.(*coordinationv1.Lease)
		lease.Spec.RenewTime = new(metav1.MicroTime(byItsClock))
		notAfter(&lease.CreationTimestamp.Time, last)
		for _, entry := range lease.ManagedFields {
			entry.Time.Time = last
		}
	}))
	if age >= nodeGracePeriod {
		c.WaitFor(n.Name+" to be marked unreachable", n.Unreachable)
	}
}

func notAfter(moment *time.Time, limit time.Time) {
	if moment.After(limit) {
		*moment = limit
	}
}
