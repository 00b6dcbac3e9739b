package proof

import (
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/providers"
)

// Death is what the two witnesses said when a plan was made.
type Death struct {
	Cloud       string
	Machine     providers.MachineID
	Incarnation string
	State       providers.State
	// Recorded are the disks that bear out a "not found".
	Recorded []providers.DiskID

	// Node is empty when no Node, present or deleted, is on the machine.
	Node string
	// NodeUID is empty when the Node is deleted.
	NodeUID   types.UID
	Heartbeat time.Time
	// Seen is when the Node and its Lease were asked for.
	Seen time.Time
}

// Query asks the cloud for all that CloudDissents needs.
func (d Death) Query() providers.Query {
	return providers.Query{Machines: []providers.MachineID{d.Machine}, Disks: d.Recorded}
}

// CloudDissents says how a fresh read contradicts the death, or is empty.
func (d Death) CloudDissents(inventory providers.Inventory) string {
	fate := FateOf(inventory, d.Machine, d.Recorded)
	switch {
	case !fate.Dead():
		return fate.Evidence
	case d.State != providers.Stopped && !fate.Gone(), inventory.Machines[d.Machine].Incarnation != d.Incarnation && !fate.Gone():
		return fmt.Sprintf("machine %s has been created again", d.Machine)
	}
	return ""
}

// KubeletDissents says how a fresh read contradicts the death, or is empty.
// Either object is nil if it does not exist.
func (d Death) KubeletDissents(node *corev1.Node, lease *coordinationv1.Lease) string {
	if node != nil && marks.IsPlaceholder(node) {
		node = nil
	}
	switch {
	case Heartbeat(node, lease).After(d.Heartbeat):
		return fmt.Sprintf("the kubelet of %s has sent a heartbeat", d.Node)
	case node == nil && d.NodeUID != "":
		return fmt.Sprintf("node %s has been deleted meanwhile", d.Node)
	case node != nil && node.UID != d.NodeUID:
		return fmt.Sprintf("a new node has registered as %s", d.Node)
	case node != nil && marks.Skipped(node):
		return fmt.Sprintf("node %s is marked %s", d.Node, marks.SkipLabel)
	}
	return ""
}

// Heartbeat is the kubelet's last sign of life, or zero if there is none.
func Heartbeat(node *corev1.Node, lease *coordinationv1.Lease) time.Time {
	if lease != nil && lease.Spec.RenewTime != nil {
		return lease.Spec.RenewTime.Time
	}
	if node != nil {
		return ReadyCondition(node).LastHeartbeatTime.Time
	}
	return time.Time{}
}

// ReadyCondition returns the Node's Ready condition, or the zero value.
func ReadyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{}
}
