package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/unmoor/unmoor/providers"
)

const (
	// batchSize is EC2's limit on the values of a call's filters.
	batchSize   = 200
	concurrency = 8
)

// reading collects the answers to one query from concurrent calls.
type reading struct {
	mu        sync.Mutex
	inventory providers.Inventory
	// instances join the inventory once all else about them has been read.
	instances []*instance
	// retry are instances whose batch may have failed for another's sake.
	retry    []string
	retryErr error
	// errs holds one error for each subject: the batches tend to fail alike.
	errs map[string]error
}

func (c *client) Read(ctx context.Context, query providers.Query) (providers.Inventory, error) {
	r := &reading{
		inventory: providers.Inventory{
			Machines: map[providers.MachineID]providers.Machine{},
			Disks:    map[providers.DiskID]providers.Disk{},
		},
		errs: map[string]error{},
	}
	machines, disks := wellFormed(r, query.Machines, instanceID.MatchString), wellFormed(r, query.Disks, volumeID.MatchString)

	var calls errgroup.Group
	calls.SetLimit(concurrency)
	start := func(call func()) { calls.Go(func() error { call(); return nil }) }
	for batch := range slices.Chunk(machines, batchSize) {
		start(func() {
			found, err := c.findInstances(ctx, batch)
			r.addBatchOfInstances(batch, found, err)
		})
	}
	for batch := range slices.Chunk(disks, batchSize) {
		start(func() {
			found, err := c.findVolumes(ctx, "volume-id", batch)
			r.addVolumes(batch, found, err)
		})
	}
	_ = calls.Wait()
	if query.DriverDisks {
		found, err := c.findVolumes(ctx, "tag-key", driverTags)
		r.addVolumes(nil, found, err)
	}
	if len(r.retry) > 0 {
		c.readAroundOutage(ctx, r)
	}
	r.markRoots()
	c.settleInterrupted(ctx, r.instances)
	var powerErr error
	if query.Power {
		r.instances, powerErr = c.addPower(ctx, r.instances)
	}
	for _, one := range r.instances {
		r.inventory.Machines[one.ID] = one.Machine
	}
	return r.inventory, errors.Join(r.errs["instances"], r.errs["volumes"], r.errs["ids"], powerErr)
}

// wellFormed returns the ids that are safe in a filter, each once.
func wellFormed[ID ~string](r *reading, ids []ID, valid func(string) bool) []string {
	var good []string
	for _, id := range ids {
		if valid(string(id)) {
			good = append(good, string(id))
		} else {
			r.fail("ids", fmt.Errorf("%q is not an EC2 id", id))
		}
	}
	slices.Sort(good)
	return slices.Compact(good)
}

// fail keeps the first error, unless a later one is one that a person must fix.
func (r *reading) fail(subject string, err error) {
	if r.errs[subject] == nil || errors.Is(err, providers.ErrCredentials) {
		r.errs[subject] = err
	}
}

func (r *reading) addBatchOfInstances(asked []string, found []instance, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err == nil:
		r.addInstances(asked, found)
	case mayBeOneZone(err):
		r.retry, r.retryErr = append(r.retry, asked...), err
	default:
		r.fail("instances", explain("DescribeInstances", err))
	}
}

func (r *reading) addInstances(asked []string, found []instance) {
	for _, id := range asked {
		r.inventory.Machines[providers.MachineID(id)] = providers.Machine{
			ID: providers.MachineID(id), State: providers.NotFound, Status: "not found",
		}
	}
	for _, one := range found {
		delete(r.inventory.Machines, one.ID)
		r.instances = append(r.instances, &one)
	}
}

func (r *reading) addVolumes(asked []string, found []providers.Disk, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.fail("volumes", explain("DescribeVolumes", err))
		return
	}
	for _, id := range asked {
		r.inventory.Disks[providers.DiskID(id)] = providers.Disk{ID: providers.DiskID(id), NotFound: true}
	}
	for _, disk := range found {
		r.inventory.Disks[disk.ID] = disk
	}
}

// markRoots covers images whose root device has an unusual name.
func (r *reading) markRoots() {
	for _, one := range r.instances {
		holders := r.inventory.Disks[one.root].Holders
		for i := range holders {
			holders[i].Boot = holders[i].Boot || holders[i].Machine == one.ID
		}
	}
}
