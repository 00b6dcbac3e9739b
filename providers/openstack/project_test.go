package openstack_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/openstackfront"
)

// project has one server, which holds one volume.
type project struct {
	*testing.T
	model  *cloud.Model
	front  *openstackfront.Front
	client providers.Client
	server cloud.Machine
	volume cloud.Disk
}

func newProject(t *testing.T, power cloud.Power) *project {
	p := &project{T: t}
	p.model, p.front = contract.Serve(t, openstackfront.Start)
	p.client = contract.Connect(t, p.front.Provider())
	p.server = p.model.AddMachine(cloud.Machine{Power: power})
	p.volume = p.model.AddDisk(cloud.Disk{Holders: []int64{p.server.Num}})
	return p
}

func (p *project) serverID() providers.MachineID {
	return providers.MachineID(p.front.NodeID(p.server))
}

func (p *project) volumeID() providers.DiskID {
	return providers.DiskID(p.front.VolumeHandle(p.volume))
}

func (p *project) query() providers.Query {
	return providers.Query{Machines: []providers.MachineID{p.serverID()}, Disks: []providers.DiskID{p.volumeID()}, Operations: true}
}

// read returns the server and the volume, as a request to detach one from the other.
func (p *project) read() providers.Detach {
	p.Helper()
	got, err := p.client.Read(p.Context(), p.query())
	if err != nil {
		p.Fatal(err)
	}
	return providers.Detach{Machine: got.Machines[p.serverID()], Disk: got.Disks[p.volumeID()]}
}

func (p *project) wantUnsent(err error) {
	p.Helper()
	if !errors.Is(err, providers.ErrNotDone) || slices.ContainsFunc(p.model.Calls(), func(call cloud.Call) bool { return call.Write }) {
		p.Errorf("want a refusal and no write, got %v after %+v", err, p.model.Calls())
	}
}
