package gcp_test

import (
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/gcpfront"
)

const (
	zoneA     = "us-central1-a"
	zoneB     = "us-central1-b"
	zoneFar   = "europe-west4-a"
	inProject = "projects/" + gcpfront.Project
)

// project is a simulated project with a connected client.
type project struct {
	*cloud.Model
	t      *testing.T
	front  *gcpfront.Front
	client providers.Client
	// beforeCall runs before each request is sent.
	beforeCall func()
}

func newProject(t *testing.T) *project {
	t.Helper()
	p := &project{Model: cloud.New(100), t: t, beforeCall: func() {}}
	var err error
	if p.front, err = gcpfront.Start(p.Model); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.front.Close)
	p.connect(p.front.Provider())
	return p
}

func (p *project) connect(provider providers.Provider) {
	p.t.Helper()
	var err error
	if p.client, err = provider.Connect(p.t.Context(), func() { p.beforeCall() }); err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) machineIDs(machines ...cloud.Machine) (ids []providers.MachineID) {
	for _, machine := range machines {
		ids = append(ids, providers.MachineID(p.front.NodeID(machine)))
	}
	return ids
}

func (p *project) diskID(disk cloud.Disk) providers.DiskID {
	return providers.DiskID(p.front.VolumeHandle(disk))
}

func (p *project) read(query providers.Query) providers.Inventory {
	p.t.Helper()
	inventory, err := p.client.Read(p.t.Context(), query)
	if err != nil {
		p.t.Fatal(err)
	}
	return inventory
}

// request reads a machine and a disk, as the engine does before a detach.
func (p *project) request(machine cloud.Machine, disk providers.DiskID) providers.Detach {
	p.t.Helper()
	query := providers.Query{Machines: p.machineIDs(machine), Disks: []providers.DiskID{disk}}
	got := p.read(query)
	return providers.Detach{Machine: got.Machines[query.Machines[0]], Disk: got.Disks[disk]}
}

// stranded adds a stopped machine in zone A that holds the disk.
func (p *project) stranded(disk cloud.Disk) (cloud.Machine, cloud.Disk) {
	machine := p.AddMachine(cloud.Machine{Power: cloud.Stopped})
	disk.Holders = []int64{machine.Num}
	return machine, p.AddDisk(disk)
}

func (p *project) holders(disk cloud.Disk) []int64 {
	disk, _ = p.Disk(disk.Num)
	return disk.Holders
}
