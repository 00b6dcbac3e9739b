package observe

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/clouds"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/proof"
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
		if c.Snapshot.Focus != nil && (node.RunsCSIController() || node.Object != nil && marks.HasOurTaint(node.Object)) {
			for _, ref := range node.CSIIDs {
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
	} else if r.read(ctx, providers.Query{Machines: r.machines()}); r.troubled() {
		r.read(ctx, providers.Query{Disks: r.disks(), Near: r.machines()})
	}
	r.read(ctx, r.followUp())
	return r.result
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
	down := func(id providers.MachineID) bool { return proof.LooksDead(r.result.Machines[id]) }
	waits := func(pod *model.Pod) bool { return !state.Started(pod.Pod) }
	failing := func(a *model.Attachment) bool {
		mayHaveDrifted := a.Status.Attached && a.Volume != nil && !r.Silent(a.Node) && slices.ContainsFunc(a.Volume.PodsOn(a.Node), waits)
		return a.Status.AttachError != nil || r.Stuck(a) || mayHaveDrifted
	}
	return slices.ContainsFunc(r.Nodes, func(node *model.Node) bool {
		return r.InFocus(node) && (slices.ContainsFunc(r.idsOf(node), down) || slices.ContainsFunc(node.Attachments, failing))
	})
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
	spare := canaries
	for _, node := range r.Nodes {
		if !r.InFocus(node) {
			if ids := r.idsOf(node); missing && spare > 0 && len(ids) > 0 && r.Ready(node) {
				query.Machines = append(query.Machines, ids...)
				spare--
			}
			continue
		}
		for _, attachment := range node.Attachments {
			if attachment.Cloud != r.name || !r.Stuck(attachment) {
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
