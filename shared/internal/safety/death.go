package safety

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
)

// Death is the proof that a plan rests on: the cloud showed every machine that the
// node may be on to be dead, and its kubelet was silent. The gate checks both again.
type Death struct {
	Cloud string
	// Machines has several when a new machine has taken the Node over.
	Machines []DeadMachine

	// Silence is empty when no Node, present or deleted, is on the machine.
	Silence
}

// Silence is a node whose kubelet showed no life when a plan was made.
type Silence struct {
	Node string
	// NodeUID is empty when the Node is deleted.
	NodeUID types.UID
	Stamps  Stamps
	// OutOfService means that the Node had that taint, so that the plan sets none.
	OutOfService bool
	// ReadAt, by our own clock, is when the Node and its Lease were asked for.
	ReadAt time.Time
}

// DeadMachine is a machine as the cloud showed it when the plan was made.
type DeadMachine struct {
	ID          providers.MachineID
	Incarnation string
	Fate        Fate
	// History is empty unless the fate rests on it.
	History History
}

// Query asks the cloud for all that CheckCloud needs.
func (d Death) Query() providers.Query {
	var query providers.Query
	for _, machine := range d.Machines {
		query.Machines = append(query.Machines, machine.ID)
		query.Disks = append(query.Disks, machine.History.Disks...)
		query.Operations = query.Operations || len(machine.History.Awaited) > 0
		if machine.History.Peer != "" {
			query.Machines = append(query.Machines, machine.History.Peer)
			query.Operations = query.Operations || len(machine.History.Disks) > 0
		}
	}
	return query
}

// CheckCloud refuses if a fresh read contradicts the death.
func (d Death) CheckCloud(inventory providers.Inventory) error {
	for _, then := range d.Machines {
		switch fate := FateOf(inventory, then.ID, then.History); {
		case !fate.Dead():
			return Replan.Because("%s", fate.Evidence)
		case fate.Replaced && !then.Fate.Replaced:
			return Replan.Because("machine %s has been created again", then.ID)
		case !fate.Gone() && (then.Fate.Gone() || inventory.Machines[then.ID].Incarnation != then.Incarnation):
			return Replan.Because("machine %s has been created again", then.ID)
		}
	}
	return nil
}

// CheckKubelet refuses if a fresh read of the Node and its Lease contradicts the
// silence. Either is nil if it does not exist.
func (s Silence) CheckKubelet(node *corev1.Node, lease *coordinationv1.Lease) error {
	if node != nil && wellknown.IsPlaceholder(node) {
		node = nil
	}
	switch {
	case node == nil && s.NodeUID != "":
		return Replan.Because("node %s has been deleted meanwhile", s.Node)
	case node != nil && node.UID != s.NodeUID:
		return Replan.Because("a new node has registered as %s", s.Node)
	case StampsOf(node, lease).ChangedSince(s.Stamps):
		return Replan.Because("the kubelet of %s has sent a heartbeat", s.Node)
	case node != nil && wellknown.Skipped(node):
		return Replan.Because("node %s is marked %s", s.Node, wellknown.SkipLabel)
	case node != nil && s.OutOfService && !wellknown.OutOfService(node):
		return Replan.Because("the out-of-service taint of node %s has been removed, so its pods could be placed there again", s.Node)
	case node != nil && renewed(lease) && WrittenAt(lease).IsZero() && !Unreachable(node):
		return RetryLater.Because("the API server has not dated the Lease of node %s, so only the node controller can tell that it is silent", s.Node)
	}
	return nil
}

// Stated reports whether the cloud has shown every machine to be destroyed. Neither
// a planned shutdown nor blind credentials can look like that, so the brake lets it pass.
func (d Death) Stated() bool {
	return !slices.ContainsFunc(d.Machines, func(machine DeadMachine) bool { return !machine.Fate.Stated() })
}
