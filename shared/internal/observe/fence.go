package observe

import (
	"context"
	"errors"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// fenceRecords reads the one Lease of unmoor's that a pass over a few nodes needs.
func (o Observer) fenceRecords(s *state.Snapshot) read {
	return func(ctx context.Context) error {
		lease, err := o.Kube.OwnLeases().Get(ctx, wellknown.FenceLease)
		if lease != nil {
			s.OwnLeases = []*coordinationv1.Lease{state.TrimLease(lease)}
		}
		return err
	}
}

// ControlPlaneOutage returns the last time at which the controller manager had no
// leader, or zero. It loses its Lease whenever the API server is away for 15 s, which
// a process that has only just started would otherwise never learn.
func (o Observer) ControlPlaneOutage(ctx context.Context, now time.Time) time.Time {
	lease, err := o.Kube.OwnLeases().Get(ctx, "kube-controller-manager")
	switch {
	case err != nil:
		return now
	case lease == nil || lease.Spec.AcquireTime == nil:
		return time.Time{}
	case now.Sub(safety.Heartbeat(nil, lease)) > safety.FenceWatch:
		return now
	case lease.Spec.AcquireTime.After(now):
		return time.Time{} // by a clock that is ahead, which says nothing
	}
	return lease.Spec.AcquireTime.Time
}

// readPower asks what fencing needs of the machines that are due for it, or are being fenced.
// That takes rights of its own, so a refusal must not spoil the rest of the cloud's answers.
func (r *cloudReader) readPower(ctx context.Context) {
	query := providers.Query{Power: true}
	for _, node := range r.Nodes {
		switch ref := node.Machine(); {
		case !r.InFocus(node):
		case node.FenceOpen() && node.Fence.Cloud == r.name:
			query.Machines = append(query.Machines, node.Fence.Machine)
		case ref.Cloud == r.name && r.FenceDue(node) && r.result.Machines[ref.ID].State == providers.Running:
			query.Machines = append(query.Machines, ref.ID)
		}
	}
	if len(query.Machines) == 0 || r.down {
		return
	}
	client, err := r.cloud.Client(ctx)
	if _, can := client.(providers.PowerController); err == nil && !can {
		err = errors.New("this cloud's provider cannot power machines off")
	}
	var inventory providers.Inventory
	if err == nil {
		inventory, err = r.cloud.Read(ctx, query)
	}
	if err != nil {
		r.result.PowerError = err.Error()
	}
	r.result.Power = map[providers.MachineID]providers.Machine{}
	for _, machine := range inventory.Machines {
		r.result.Power[machine.ID] = machine
	}
}

// fencing reports whether a node in focus is due for a fence, which its disks help to aim.
func fencing(c *model.Cluster) bool {
	return slices.ContainsFunc(c.Nodes, func(node *model.Node) bool { return c.InFocus(node) && !node.FenceOpen() && c.FenceDue(node) })
}
