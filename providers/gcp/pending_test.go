package gcp_test

import (
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/gcpfront"
)

// busyNear asks as the engine does before it removes a finalizer.
func (p *project) busyNear(machine cloud.Machine, disk cloud.Disk) bool {
	p.t.Helper()
	id := p.diskID(disk)
	return p.read(providers.Query{Disks: []providers.DiskID{id}, Near: p.machineIDs(machine), Operations: true}).Disks[id].Busy
}

func (p *project) attach(disk cloud.Disk, machine cloud.Machine, takes time.Duration) {
	p.t.Helper()
	p.SetBehaviour(cloud.Behaviour{AttachTime: takes})
	if _, err := p.Attach(disk.Num, machine.Num, cloud.Driver); err != nil {
		p.t.Fatal(err)
	}
}

func TestAPendingAttachShowsForANearMachine(t *testing.T) {
	for _, quirks := range []gcpfront.Quirks{{}, {LinksByID: true}, {OldOperations: 20_000}} {
		p := newProject(t)
		p.front.SetQuirks(quirks)
		machine, disk := p.AddMachine(cloud.Machine{}), p.AddDisk(cloud.Disk{})
		if p.busyNear(machine, disk) {
			t.Errorf("%+v: busy before the attach", quirks)
		}
		p.attach(disk, machine, time.Hour)
		if !p.busyNear(machine, disk) {
			t.Errorf("%+v: idle during the attach", quirks)
		}
		time.Sleep(2 * time.Millisecond) // Operations are dated to the millisecond.
		other := p.AddMachine(cloud.Machine{})
		for range 250 {
			p.attach(p.AddDisk(cloud.Disk{}), other, 0)
		}
		if !p.busyNear(machine, disk) {
			t.Errorf("%+v: idle once the attach has left the newest page", quirks)
		}
	}
}

func TestPollingALongHistoryStaysWithinTheQuotaOfFilters(t *testing.T) {
	p := newProject(t)
	p.front.SetQuirks(gcpfront.Quirks{OldOperations: 200_000})
	machine, disk := p.AddMachine(cloud.Machine{}), p.AddDisk(cloud.Disk{})
	p.attach(disk, machine, time.Hour)
	for poll := range 10 {
		if !p.busyNear(machine, disk) {
			t.Fatalf("idle at poll %d", poll)
		}
	}
}
