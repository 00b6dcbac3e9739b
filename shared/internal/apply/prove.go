package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/clouds"
	"github.com/unmoor/unmoor/shared/internal/plan"
)

// proofLife is how long after the witnesses were asked a write may rest on their
// answers. No machine boots and mounts a disk in less.
const proofLife = 10 * time.Second

var errStaleProof = errors.New("the API server or the cloud answered too slowly for the answer to be acted on")

// unpaused reads the pause afresh.
func (r *repair) unpaused(ctx context.Context) error {
	settings, err := r.settings.Do(ctx, struct{}{})
	if hold := settings.Hold(); err == nil && hold != "" {
		return halted(hold)
	}
	return err
}

// proven reads the pause, the kubelet's signs of life and, last, the cloud. If
// the step's death still stands, it calls write with the cloud's answer to query
// and a context that ends when that answer is too old.
func (r *repair) proven(ctx context.Context, step plan.Step, query providers.Query, write func(context.Context, providers.Inventory) error) error {
	if err := r.unpaused(ctx); err != nil {
		return err
	}
	fresh, cancel := context.WithTimeoutCause(ctx, proofLife, errStaleProof)
	defer cancel()
	death := step.Death
	if death != nil {
		if err := r.stillSilent(fresh, death); err != nil {
			return cmp.Or(context.Cause(fresh), err)
		}
		query = clouds.Merge(death.Query(), query)
	}
	inventory, err := r.readCloud(fresh, step, query)
	if fresh.Err() != nil {
		return context.Cause(fresh)
	}
	if err != nil {
		return err
	}
	if death != nil {
		if dissent := death.CloudDissents(inventory); dissent != "" {
			return halted(dissent)
		}
	}
	return write(fresh, inventory)
}

// onDeath is proven for a write that lets go of a node's pods or volumes.
func (r *repair) onDeath(ctx context.Context, step plan.Step, write func(context.Context) error) error {
	return r.proven(ctx, step, providers.Query{}, func(ctx context.Context, _ providers.Inventory) error {
		if r.lostSightOf(step.Death) {
			return halted(fmt.Sprintf("another machine may have been node %s since the last look", step.Death.Node))
		}
		return write(ctx)
	})
}

// readCloud fails only if one of the query's own ids has no answer.
func (r *repair) readCloud(ctx context.Context, step plan.Step, query providers.Query) (providers.Inventory, error) {
	var cloud string
	if step.Volume != nil {
		cloud = step.Volume.Cloud
	} else {
		cloud = step.Death.Cloud
	}
	inventory, err := r.clouds[cloud].ReadBatched(ctx, query)
	if err == nil || answers(inventory.Machines, query.Machines) && answers(inventory.Disks, query.Disks) {
		return inventory, nil
	}
	return inventory, fmt.Errorf("cannot read %s: %w", cloud, err)
}

func answers[ID comparable, T any](read map[ID]T, asked []ID) bool {
	for _, id := range asked {
		if _, found := read[id]; !found {
			return false
		}
	}
	return true
}
