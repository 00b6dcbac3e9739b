package contract

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// proofQueries are the shapes in which the engine asks before it writes, by what
// they prove. The first disk is the one at stake, and the rest share its machine.
func (a *account) proofQueries(machine cloud.Machine, disks ...cloud.Disk) map[string]providers.Query {
	machines := []providers.MachineID{a.machineID(machine)}
	var ids []providers.DiskID
	for _, disk := range disks {
		ids = append(ids, a.diskID(disk))
	}
	return map[string]providers.Query{
		"the machine is dead":         {Machines: machines, Disks: ids},
		"the disk is off":             {Disks: ids[:1], Near: machines, Operations: true},
		"the disk may be detached":    {Machines: machines, Disks: ids, Near: machines, Operations: true},
		"the disk is missing":         {Machines: machines, Disks: ids[:1], Operations: true},
		"the machine has no such one": {Machines: machines, Disks: ids, Near: machines, Operations: true, MachineDisks: true},
		"the machine may be stopped":  {Machines: machines, Power: true},
	}
}

// readDiskNear asks as the engine does before it removes a finalizer.
func (a *account) readDiskNear(disk cloud.Disk, machine cloud.Machine) providers.Disk {
	a.Helper()
	return a.read(a.proofQueries(machine, disk)["the disk is off"]).Disks[a.diskID(disk)]
}

// sendsAtOnce returns once a call has sent so many requests without any reply.
func (a *account) sendsAtOnce(what string, requests int, call func(context.Context) error) {
	a.Helper()
	before := len(a.model.Calls())
	a.model.SetFault(cloud.Fault{Failure: cloud.Hang})
	cancel, result := a.begin(call)
	a.waitFor("all requests for "+what, func() bool { return len(a.model.Calls())-before >= requests })
	cancel()
	_ = result()
	a.model.SetFault(cloud.Fault{})
}

func (s suite) proofs(t *testing.T) {
	s.run(t, "a pending attach shows to each of the engine's queries", func(a *account) {
		machine, disk := a.addMachine(cloud.Stopped), a.addDisk()
		a.model.SetBehaviour(cloud.Behaviour{AttachTime: time.Hour})
		a.must(a.model.Attach(disk.Num, machine.Num, cloud.Driver))
		for proof, query := range a.proofQueries(machine, disk) {
			if got := a.read(query).Disks[a.diskID(disk)]; query.Operations && !got.Busy {
				a.Errorf("asked whether %s, it reads as %+v", proof, got)
			}
		}
	})

	s.run(t, "an attach that ends in mid-read never shows as free and idle", func(a *account) {
		const takes = 150 * time.Millisecond
		machine, free := a.addMachine(cloud.Running), a.addDisk()
		a.model.SetBehaviour(cloud.Behaviour{AttachTime: takes})
		a.readDiskNear(free, machine)
		sent := a.calls(func() { a.readDiskNear(free, machine) })
		// Each call in turn is the one that sees the attach ended.
		for _, late := range slices.Backward(a.model.Calls()[len(a.model.Calls())-sent:]) {
			disk := a.addDisk()
			a.model.SetDelays(map[string]time.Duration{late.Name: takes})
			a.must(a.model.Attach(disk.Num, machine.Num, cloud.Driver))
			if got := a.readDiskNear(disk, machine); !got.Busy && len(got.Holders) == 0 {
				a.Errorf("free and idle, with %s late: %+v", late.Name, got)
			}
			a.waitFor("the attach to end", func() bool { return len(a.model.Pending()) == 0 })
		}
	})

	if !s.OneRoundTrip {
		return
	}
	for _, power := range []cloud.Power{cloud.Stopped, cloud.Terminated} {
		s.run(t, "each proof about a "+string(power)+" machine takes one round trip", func(a *account) {
			a.fleet(a.PageSize + 1)
			machine := a.addMachine(cloud.Stopped)
			queries := a.proofQueries(machine, a.addDisk(machine), a.addDisk(machine), a.addDisk(machine), a.addDisk(machine))
			a.model.SetPower(machine.Num, power)
			// The engine has looked at the machine before it proves anything.
			for range 3 {
				a.read(queries["the machine is dead"])
			}
			for proof, query := range queries {
				requests := a.calls(func() { a.read(query) })
				a.sendsAtOnce(proof, requests, func(ctx context.Context) error {
					_, err := a.client.Read(ctx, query)
					return err
				})
			}
		})
	}

	s.run(t, "a detach reads for one round trip", func(a *account) {
		machine, first := a.stranded()
		request := a.request(machine, first)
		before := len(a.model.Calls())
		if err := a.detach(a.ctx, request); err != nil {
			a.Fatal(err)
		}
		reads := slices.IndexFunc(a.model.Calls()[before:], func(call cloud.Call) bool { return call.Write })
		request = a.request(machine, a.addDisk(machine))
		a.sendsAtOnce("the last look", reads, func(ctx context.Context) error { return a.detach(ctx, request) })
	})
}
