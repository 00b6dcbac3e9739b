package aws

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/unmoor/unmoor/providers"
)

// outageCalls bounds what one Read spends on working round an outage, since
// the CSI driver needs the same token bucket at that very time.
const outageCalls = 64

// readAroundOutage reads the instances of healthy zones. While one zone is
// disrupted, EC2 fails every DescribeInstances but those that name only
// instances of other zones.
func (c *client) readAroundOutage(ctx context.Context, r *reading) {
	groups := groupByZone(r.retry, r.inventory.Disks)
	unread := len(r.retry)
	for round := range slices.Chunk(groups[:min(len(groups), outageCalls)], concurrency) {
		var calls sync.WaitGroup
		for _, group := range round {
			calls.Go(func() {
				if found, err := c.getInstances(ctx, group); err == nil {
					r.mu.Lock()
					defer r.mu.Unlock()
					r.addInstances(group, found)
					unread -= len(group)
				}
			})
		}
		calls.Wait()
		if unread == len(r.retry) {
			break // The whole region is failing.
		}
	}
	if unread > 0 {
		r.fail("instances", explain("DescribeInstances", r.retryErr))
	}
}

// groupByZone guesses each instance's zone from the volumes that it holds. An
// instance that holds none of them makes a group of its own.
func groupByZone(ids []string, disks map[providers.DiskID]providers.Disk) [][]string {
	zoneOf := map[string]string{}
	for _, disk := range disks {
		for _, holder := range disk.Holders {
			zoneOf[string(holder.Machine)] = disk.Zone
		}
	}
	byZone := map[string][]string{}
	for _, id := range slices.Sorted(slices.Values(ids)) {
		byZone[zoneOf[id]] = append(byZone[zoneOf[id]], id)
	}
	alone := slices.Collect(slices.Chunk(byZone[""], 1))
	delete(byZone, "")

	// Take the zones in turn, so that the first round tries each of them.
	var groups [][]string
	for len(byZone) > 0 {
		for _, zone := range slices.Sorted(maps.Keys(byZone)) {
			size := min(len(byZone[zone]), batchSize)
			groups = append(groups, byZone[zone][:size])
			if byZone[zone] = byZone[zone][size:]; len(byZone[zone]) == 0 {
				delete(byZone, zone)
			}
		}
	}
	return append(groups, alone...)
}
