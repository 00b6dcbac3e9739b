package observe

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/clouds"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// canaries is how many live machines are read to tell death from blind credentials.
const canaries = 3

// CloudsToAsk names the clouds on which something in the snapshot depends.
func CloudsToAsk(c *model.Cluster) []string {
	names := map[string]bool{}
	for _, volume := range c.Volumes {
		names[volume.Disk.Cloud] = true
	}
	for _, node := range c.Nodes {
		if !c.InFocus(node) {
			continue
		}
		for _, attachment := range node.Attachments {
			names[attachment.Cloud] = true
		}
		if node.FenceOpen() && c.Provider(node.Fence.Cloud) != nil {
			names[node.Fence.Cloud] = true
		}
		// Any driver's volumes can be freed once the node's own cloud shows its machine dead.
		hasVolumes := len(node.OtherAttachments) > 0 || slices.ContainsFunc(node.Pods, func(pod *model.Pod) bool { return len(c.Storage().ByPod[pod]) > 0 })
		if hasVolumes || c.FenceAsked(node) || c.Snapshot.Focus != nil && node.RunsCSIController() || node.Object != nil && wellknown.HasOurTaint(node.Object) {
			for _, ref := range node.OwnIDs() {
				names[ref.Cloud] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// Cloud asks one cloud about a cluster that was built without any cloud's
// answers. It reads at most three times, each for what the last has left open.
func (o Observer) Cloud(ctx context.Context, c *model.Cluster, name string) *state.Cloud {
	r := cloudReader{Cluster: c, name: name, cloud: o.Clouds[name], result: &state.Cloud{}}
	r.result.Machines, r.result.Disks = map[providers.MachineID]providers.Machine{}, map[providers.DiskID]providers.Disk{}
	if c.Snapshot.Focus == nil {
		r.read(ctx, providers.Query{Machines: r.machines(), Disks: r.disks()})
	} else if r.read(ctx, providers.Query{Machines: r.machines()}); r.troubled() || fencing(c) {
		r.read(ctx, providers.Query{Disks: r.disks(), Near: r.machines()})
	}
	r.recall()
	r.read(ctx, r.followUp())
	r.readPower(ctx)
	return r.result
}

// recall notes which machines are seen alive now, and which of those not found were earlier.
func (r *cloudReader) recall() {
	sightings := &r.cloud.Sightings
	for _, node := range r.Nodes {
		for _, id := range r.idsOf(node) {
			switch machine := r.result.Machines[id]; {
			case machine.State == providers.Running && r.Ready(node):
				sightings.Add(id)
			case machine.State == providers.NotFound && sightings.Has(id):
				if r.result.Sighted == nil {
					r.result.Sighted = map[providers.MachineID]bool{}
				}
				r.result.Sighted[id] = true
			}
		}
	}
	if r.Snapshot.Focus == nil && r.result.Error == "" {
		sightings.KeepOnly(r.result.Machines)
	}
}

type cloudReader struct {
	*model.Cluster
	name   string
	cloud  *clouds.Cloud
	result *state.Cloud
	// down saves waiting for the same failure again.
	down bool
}

func (r *cloudReader) read(ctx context.Context, query providers.Query) {
	if r.down || len(query.Machines)+len(query.Disks) == 0 {
		return
	}
	inventory, err := r.cloud.Read(ctx, query)
	if err != nil {
		r.result.Error, r.result.BadCredentials = err.Error(), errors.Is(err, providers.ErrCredentials)
		r.result.NoCredentials = errors.Is(err, providers.ErrNoCredentials)
		r.down = len(inventory.Machines)+len(inventory.Disks) == 0
	}
	// The model looks up both the id as parsed and the id as resolved.
	for asked, machine := range inventory.Machines {
		r.result.Machines[asked], r.result.Machines[machine.ID] = machine, machine
	}
	for asked, disk := range inventory.Disks {
		r.result.Disks[asked], r.result.Disks[disk.ID] = disk, disk
	}
}

func (r *cloudReader) idsOf(node *model.Node) []providers.MachineID {
	var ids []providers.MachineID
	for _, ref := range node.Spellings() {
		if ref.Cloud == r.name {
			ids = append(ids, ref.ID)
		}
	}
	return ids
}

// machines includes the silent nodes' out of focus, which the brake counts.
func (r *cloudReader) machines() []providers.MachineID {
	var ids []providers.MachineID
	for _, node := range r.Nodes {
		if r.InFocus(node) || node.Object != nil && r.Silent(node) {
			ids = append(ids, r.idsOf(node)...)
		}
		if r.InFocus(node) && node.FenceOpen() && node.Fence.Cloud == r.name {
			ids = append(ids, node.Fence.Machine)
		}
	}
	return ids
}

func (r *cloudReader) disks() []providers.DiskID {
	var ids []providers.DiskID
	for _, volume := range r.Volumes {
		if volume.Disk.Cloud == r.name && r.VolumeInFocus(volume) {
			ids = append(ids, volume.Disk.ID)
		}
	}
	return ids
}

// troubled is false for a silent node whose machine runs, which is looked at
// again and again and must cost little.
func (r *cloudReader) troubled() bool {
	waits := func(pod *model.Pod) bool { return !state.Started(pod.Pod) }
	failing := func(a *model.Attachment) bool {
		mayHaveDrifted := a.Status.Attached && a.Volume != nil && !r.Silent(a.Node) && slices.ContainsFunc(a.Volume.PodsOn(a.Node), waits)
		return a.Status.AttachError != nil || r.Stuck(a) || mayHaveDrifted
	}
	return slices.ContainsFunc(r.Nodes, func(node *model.Node) bool {
		down := func(id providers.MachineID) bool {
			return safety.LooksDead(r.result.Machines[id]) || safety.Succeeded(r.result.Machines[id], node.LastAlive())
		}
		return r.InFocus(node) && (slices.ContainsFunc(r.idsOf(node), down) || slices.ContainsFunc(node.Attachments, failing))
	})
}

// unwitnessed reports a machine that is not found and had no disk. It needs a live
// one beside it instead, and no attach may be on its way to it.
func (r *cloudReader) unwitnessed(node *model.Node) bool {
	attached := func(a *model.Attachment) bool { return a.Status.Attached && a.Machine == node.Machine() }
	sighted := func(id providers.MachineID) bool {
		return r.result.Sighted[id] || node.ProvenDead() && r.result.Machines[id].State == providers.NotFound
	}
	return r.InFocus(node) && slices.ContainsFunc(r.idsOf(node), sighted) && !slices.ContainsFunc(node.Attachments, attached)
}

func (r *cloudReader) followUp() providers.Query {
	var query providers.Query
	missing := false
	for _, disk := range r.result.Disks {
		missing = missing || disk.NotFound
		for _, holder := range disk.Holders {
			if _, read := r.result.Machines[holder.Machine]; !read && holder.Machine != "" {
				query.Machines = append(query.Machines, holder.Machine)
			}
		}
	}
	unwitnessed := slices.ContainsFunc(r.Nodes, r.unwitnessed)
	spare := canaries
	for _, node := range r.Nodes {
		if !r.InFocus(node) {
			if ids := r.idsOf(node); (missing || unwitnessed) && spare > 0 && len(ids) > 0 && r.Ready(node) {
				query.Machines = append(query.Machines, ids...)
				spare--
			}
			continue
		}
		for _, attachment := range node.Attachments {
			if attachment.Cloud != r.name || !r.Stuck(attachment) && !r.unwitnessed(node) {
				continue
			}
			disk := attachment.Disk().ID
			query.Operations, query.Disks, query.Near = true, append(query.Disks, disk), append(query.Near, r.idsOf(node)...)
			if disk == "" || r.result.Disks[disk].NotFound {
				query.MachineDisks, query.Machines = true, append(query.Machines, r.idsOf(node)...)
			}
		}
	}
	return query
}
