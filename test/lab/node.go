package lab

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/kubelet"
)

// machineAge puts a machine's creation before any heartbeat that a test back-dates.
const machineAge = 30 * 24 * time.Hour

// Node is a machine and its kubelet.
type Node struct {
	Name    string
	Machine cloud.Machine

	cluster *Cluster
	cloud   *Cloud
	// kubelet is nil for a real node.
	kubelet *kubelet.Kubelet
}

// AddNode starts a machine of that name, and returns once its kubelet has
// registered. Edits can give it other ids, labels, taints or a volume limit.
func (cl *Cloud) AddNode(name string, edits ...func(*kubelet.Config)) *Node {
	cl.cluster.t.Helper()
	return cl.AddNodeOn(cl.Model.AddMachine(cloud.Machine{Name: name, Created: time.Now().Add(-machineAge)}), name, edits...)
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
	n := &Node{Name: name, Machine: machine, cluster: c, cloud: cl, kubelet: kubelet.New(c.view, config)}
	began := time.Now()
	c.simulators.Go(func() { n.kubelet.Run(c.ctx) })
	c.WaitFor(name+" to register", func() bool {
		return n.kubelet.Registered() && n.Object() != nil && (config.Delays.FirstLease > 0 || n.LastHeartbeat().After(began))
	})
	return n
}

// AddRealNode tells the audit of a node, named as its machine, whose kubelet the
// caller runs. It starts nothing, so the caller also changes its power and network.
func (cl *Cloud) AddRealNode(machine cloud.Machine) *Node {
	c := cl.cluster
	n := &Node{Name: machine.Name, Machine: machine, cluster: c, cloud: cl}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.realNodes = append(c.realNodes, n)
	return n
}

// Destroy terminates the machine, which frees its disks. The Node stays.
func (n *Node) Destroy() { n.kubelet.SetPower(cloud.Terminated) }

// Stop powers the machine off. It keeps its disks.
func (n *Node) Stop() { n.kubelet.SetPower(cloud.Stopped) }

// BeginToStop shuts the machine down. Its kubelet ends, and the cloud shows it as
// stopping, with its disks mounted, until Stop or Destroy.
func (n *Node) BeginToStop() { n.kubelet.SetPower(cloud.Stopping) }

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
	if n.kubelet != nil {
		n.kubelet.LoseNode()
	}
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

// Object returns the Node of this name as last seen, or nil. Do not change it.
func (n *Node) Object() *corev1.Node {
	node, _ := n.cluster.Informers.Core().V1().Nodes().Lister().Get(n.Name)
	return node
}

// OutOfService reports whether the Node bears that taint, whoever set it.
func (n *Node) OutOfService() bool { return hasTaint(n.Object(), corev1.TaintNodeOutOfService) }

// Unreachable reports whether Kubernetes has given up on the node's kubelet.
func (n *Node) Unreachable() bool { return hasTaint(n.Object(), corev1.TaintNodeUnreachable) }

// LastHeartbeat returns when the Lease was renewed, by a right clock, or zero if there is none.
func (n *Node) LastHeartbeat() time.Time {
	c := n.cluster
	lease, err := c.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(c.ctx, n.Name, metav1.GetOptions{})
	if err != nil || lease.Spec.RenewTime == nil {
		return time.Time{}
	}
	if n.kubelet == nil {
		return lease.Spec.RenewTime.Time
	}
	return lease.Spec.RenewTime.Add(-n.kubelet.ClockSkew())
}

func hasTaint(node *corev1.Node, key string) bool {
	return node != nil && slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}
