package gcp_test

import (
	"errors"
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

func TestEachStageOfAGroupsRepair(t *testing.T) {
	p := newProject(t)
	old := p.AddMachine(cloud.Machine{InGroup: true, Created: time.Now().Add(-time.Hour).Truncate(time.Millisecond)})
	disk := p.AddDisk(cloud.Disk{Holders: []int64{old.Num}})
	read := func() providers.Detach { return p.request(old, p.diskID(disk)) }

	p.SetPower(old.Num, cloud.Stopping)
	stopping := read().Machine
	if stopping.State != providers.Unknown || !stopping.Stopping || !stopping.CreatedAt.Equal(old.Created) {
		t.Errorf("on its way down: %+v", stopping)
	}
	p.SetPower(old.Num, cloud.Terminated)
	if got := read().Machine; got.State != providers.NotFound {
		t.Errorf("between the two: %+v", got)
	}
	successor := p.Recreate(old.Num, cloud.Starting)
	if got := read(); got.Machine.Stopping || got.Machine.Incarnation == stopping.Incarnation ||
		!got.Machine.CreatedAt.Equal(successor.Created.Truncate(time.Millisecond)) || len(got.Disk.Holders) > 0 || got.Disk.Busy {
		t.Errorf("the successor: %+v", got)
	}

	p.SetPower(successor.Num, cloud.Running)
	for name, holder := range map[string]cloud.Machine{"the predecessor has not let go": old, "a stateful group has attached it again": successor} {
		p.SetHolders(disk.Num, holder.Num)
		got := read()
		if len(got.Disk.Holders) != 1 || got.Disk.Busy != (holder.Num == old.Num) {
			t.Errorf("%s: %+v", name, got.Disk)
		}
		if err := p.client.Detach(t.Context(), got); !errors.Is(err, providers.ErrNotDone) || len(p.Operations()) > 0 {
			t.Errorf("%s: Detach = %v", name, err)
		}
	}
}
