package lab

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/lab/cloud"
	"github.com/unmoor/unmoor/internal/lab/kubelet"
)

// nodeGracePeriod is how long the controller manager waits for a silent node.
const nodeGracePeriod = 50 * time.Second

// Node is a machine and its kubelet.
type Node struct {
	Name    string
	Machine cloud.Machine

	cluster *Cluster
	kubelet *kubelet.Kubelet
}

// AddNode starts a machine of that name, and returns once its kubelet has
// registered. Edits can give it other ids, labels, taints or a volume limit.
func (cl *Cloud) AddNode(name string, edits ...func(*kubelet.Config)) *Node {
	cl.cluster.t.Helper()
	return cl.AddNodeOn(cl.Model.AddMachine(cloud.Machine{Name: name}), name, edits...)
}

// AddNodeOn is AddNode on a machine of the caller's. If a Node of that name
// exists, the kubelet adopts it.
func (cl *Cloud) AddNodeOn(machine cloud.Machine, name string, edits ...func(*kubelet.Config)) *Node {
	c := cl.cluster
	c.t.Helper()
	config := kubelet.Config{
		Name: name, Machine: machine, Driver: cl.Driver, Labels: map[string]string{CloudLabel: cl.Name},
		ProviderID: cl.Front.ProviderID(machine), NodeID: cl.Front.NodeID(machine),
	}
	if c.part != "" {
		config.Labels[partLabel] = c.part
	}
	if machine.Zone != "" {
		config.Labels[corev1.LabelTopologyZone] = machine.Zone
	}
	for _, edit := range edits {
		edit(&config)
	}
	n := &Node{Name: name, Machine: machine, cluster: c, kubelet: kubelet.New(c.view, config)}
	began := time.Now()
	c.simulators.Go(func() { n.kubelet.Run(c.ctx) })
	c.WaitFor("the first heartbeat of "+name, func() bool { return n.LastHeartbeat().After(began) && n.Object() != nil })
	return n
}

// Destroy terminates the machine, which frees its disks. The Node stays.
func (n *Node) Destroy() { n.kubelet.SetPower(cloud.Terminated) }

// Stop powers the machine off. It keeps its disks.
func (n *Node) Stop() { n.kubelet.SetPower(cloud.Stopped) }

// Start powers the machine on. Its kubelet registers again.
func (n *Node) Start() { n.kubelet.SetPower(cloud.Running) }

// CutOff silences the kubelet, while the machine runs on and keeps its mounts.
func (n *Node) CutOff() { n.kubelet.SetCutOff(true) }

// Reconnect undoes CutOff.
func (n *Node) Reconnect() { n.kubelet.SetCutOff(false) }

// RestartKubelet makes a running machine register again, as after Delete.
func (n *Node) RestartKubelet() { n.kubelet.Restart() }

// Delete removes the Node object, as a cloud controller does. The machine is not touched.
func (n *Node) Delete() {
	c := n.cluster
	c.t.Helper()
	c.Must(c.Client.CoreV1().Nodes().Delete(c.ctx, n.Name, metav1.DeleteOptions{}))
}

// Patch changes the Node as its administrator would, with a strategic merge patch.
func (n *Node) Patch(patch string) {
	c := n.cluster
	c.t.Helper()
	_, err := c.Client.CoreV1().Nodes().Patch(c.ctx, n.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{})
	c.Must(err)
}

// TaintOutOfService sets that taint by hand, as Kubernetes' manual describes.
func (n *Node) TaintOutOfService() {
	n.cluster.t.Helper()
	n.Patch(`{"spec":{"taints":[{"key":"node.kubernetes.io/out-of-service","value":"nodeshutdown","effect":"NoExecute"}]}}`)
}

// Backdate makes a silent kubelet's last heartbeat that old, to save a test the
// wait. From 50 s on it also marks the Node unreachable, as Kubernetes would have.
func (n *Node) Backdate(age time.Duration) {
	c := n.cluster
	c.t.Helper()
	if n.kubelet.Working() {
		c.t.Fatalf("%s is not silent: stop it or cut it off before Backdate", n.Name)
	}
	last := time.Now().Add(-age)
	_, err := c.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Patch(c.ctx, n.Name, types.MergePatchType,
		fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, last.UTC().Format(metav1.RFC3339Micro)), metav1.PatchOptions{})
	c.Must(err)

	ready := map[string]any{"type": corev1.NodeReady, "lastHeartbeatTime": metav1.NewTime(last)}
	if age >= nodeGracePeriod {
		ready["status"], ready["lastTransitionTime"] = corev1.ConditionUnknown, metav1.NewTime(last.Add(nodeGracePeriod))
		ready["reason"], ready["message"] = "NodeStatusUnknown", "Kubelet stopped posting node status."
	}
	patch, err := json.Marshal(map[string]any{"status": map[string]any{"conditions": []any{ready}}})
	c.Must(err)
	_, err = c.Client.CoreV1().Nodes().PatchStatus(c.ctx, n.Name, patch)
	c.Must(err)
	if age >= nodeGracePeriod {
		c.WaitFor(n.Name+" to be marked unreachable", n.Unreachable)
	}
}

// Object returns the Node of this name as last seen, or nil. Do not change it.
func (n *Node) Object() *corev1.Node {
	node, _ := n.cluster.Informers.Core().V1().Nodes().Lister().Get(n.Name)
	return node
}

// OutOfService reports whether the Node bears that taint, whoever set it.
func (n *Node) OutOfService() bool { return hasTaint(n.Object(), corev1.TaintNodeOutOfService) }

// Unreachable reports whether Kubernetes has given up on the node's kubelet.
func (n *Node) Unreachable() bool { return hasTaint(n.Object(), corev1.TaintNodeUnreachable) }

// LastHeartbeat returns when the Lease was renewed, or zero if there is none.
func (n *Node) LastHeartbeat() time.Time {
	c := n.cluster
	lease, err := c.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(c.ctx, n.Name, metav1.GetOptions{})
	if err != nil || lease.Spec.RenewTime == nil {
		return time.Time{}
	}
	return lease.Spec.RenewTime.Time
}

func hasTaint(node *corev1.Node, key string) bool {
	return node != nil && slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}
