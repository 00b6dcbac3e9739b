// Package clouds connects to each cloud when it is first needed, and bounds
// and batches the calls to it.
package clouds

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/batch"
)

const (
	readTimeout = 20 * time.Second
	// A read gets one more second for so many ids, which is less than any page.
	idsPerSecond = 25
	longestRead  = 90 * time.Second

	// A single repair never waits for its reads, and a fleet's are merged.
	batchBurst   = 20
	batchesEvery = 250 * time.Millisecond
)

// Set holds the clouds by name.
type Set map[string]*Cloud

// Cloud is safe for concurrent use.
type Cloud struct {
	provider providers.Provider
	onCall   func()
	client   atomic.Pointer[providers.Client]
	batches  map[extras]*batch.Group[providers.Query, providers.Inventory]
	// Sightings last as long as the process, and so as long as its credentials.
	Sightings Sightings
}

// extras keep batches apart, so that cheap queries do not pay for dear ones.
type extras struct{ operations, machineDisks bool }

// NewSet connects to nothing yet.
func NewSet(all []providers.Provider, onCall func(cloud string)) Set {
	set := Set{}
	for _, provider := range all {
		name := provider.Traits().Name
		cloud := &Cloud{provider: provider, onCall: func() { onCall(name) }}
		cloud.batches = map[extras]*batch.Group[providers.Query, providers.Inventory]{}
		for _, key := range []extras{{}, {operations: true}, {machineDisks: true}, {operations: true, machineDisks: true}} {
			cloud.batches[key] = &batch.Group[providers.Query, providers.Inventory]{
				Merge: Merge, Read: cloud.Read, Pace: rate.NewLimiter(rate.Every(batchesEvery), batchBurst),
			}
		}
		set[name] = cloud
	}
	return set
}

// Traits are the provider's.
func (c *Cloud) Traits() providers.Traits { return c.provider.Traits() }

// Client connects if that has not succeeded yet.
func (c *Cloud) Client(ctx context.Context) (providers.Client, error) {
	if c.client.Load() == nil {
		client, err := c.provider.Connect(ctx, c.onCall)
		if err != nil {
			return nil, err
		}
		c.client.CompareAndSwap(nil, &client)
	}
	return *c.client.Load(), nil
}

// Read is providers.Client.Read within a time limit.
func (c *Cloud) Read(ctx context.Context, query providers.Query) (providers.Inventory, error) {
	query.Machines, query.Disks, query.Near = distinct(query.Machines), distinct(query.Disks), distinct(query.Near)
	limit := min(readTimeout+time.Duration((len(query.Machines)+len(query.Disks))/idsPerSecond)*time.Second, longestRead)
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	client, err := c.Client(limited)
	var inventory providers.Inventory
	if err == nil {
		inventory, err = client.Read(limited, query)
	}
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("no answer within %s: %w", limit, err)
	}
	return inventory, err
}

// ReadBatched is Read, shared with other callers. The error may be about their ids.
func (c *Cloud) ReadBatched(ctx context.Context, query providers.Query) (providers.Inventory, error) {
	if query.Power {
		return c.Read(ctx, query) // it needs rights of its own, and is rare
	}
	return c.batches[extras{query.Operations, query.MachineDisks}].Do(ctx, query)
}

// Merge adds a query to one that the caller owns.
func Merge(into, query providers.Query) providers.Query {
	into.Machines = append(into.Machines, query.Machines...)
	into.Disks = append(into.Disks, query.Disks...)
	into.Near = append(into.Near, query.Near...)
	into.Operations = into.Operations || query.Operations
	into.MachineDisks = into.MachineDisks || query.MachineDisks
	into.DriverDisks = into.DriverDisks || query.DriverDisks
	into.Power = into.Power || query.Power
	return into
}

func distinct[ID ~string](ids []ID) []ID {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(id ID) bool { return id == "" })
}
