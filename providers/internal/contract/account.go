package contract

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// patience bounds what should happen at once, on a loaded machine too.
const patience = time.Minute

// account is one case's cloud, with a connected client.
type account struct {
	*testing.T
	Cloud
	ctx      context.Context
	model    *cloud.Model
	front    cloud.Front
	provider providers.Provider
	client   providers.Client
	// onCall is what the client's onCall does, beside counting in reported.
	onCall   atomic.Pointer[func()]
	reported atomic.Int64
}

func (s suite) run(t *testing.T, name string, test func(*account)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		a := &account{T: t, Cloud: s.Cloud, ctx: ctx, model: cloud.New(1000)}
		var err error
		if a.front, err = s.start(a.model); err != nil {
			t.Fatalf("start the front: %v", err)
		}
		defer a.front.Close()
		a.provider = a.front.Provider()
		if a.client, err = a.connect(); err != nil {
			t.Fatalf("connect: %v", err)
		}
		test(a)
		if violations := a.model.Violations(); len(violations) > 0 {
			t.Errorf("data was put at risk: %q", violations)
		}
	})
}

// connect ends Connect's context at once, since a client must outlive it.
func (a *account) connect() (providers.Client, error) {
	ctx, cancel := context.WithCancel(a.ctx)
	defer cancel()
	client, err := a.provider.Connect(ctx, func() {
		a.reported.Add(1)
		if hook := a.onCall.Load(); hook != nil {
			(*hook)()
		}
	})
	return client, a.screen(err)
}

func (a *account) screen(err error) error {
	a.Helper()
	for _, secret := range a.Secrets {
		if err != nil && strings.Contains(err.Error(), secret) {
			a.Errorf("an error shows a secret: %v", err)
		}
	}
	return err
}

func (a *account) addMachine(power cloud.Power) cloud.Machine {
	return a.model.AddMachine(cloud.Machine{Power: power})
}

func (a *account) addDisk(holders ...cloud.Machine) cloud.Disk {
	disk := cloud.Disk{MadeByDriver: true, Shareable: len(holders) > 1}
	for _, holder := range holders {
		disk.Holders = append(disk.Holders, holder.Num)
	}
	return a.model.AddDisk(disk)
}

// stranded adds a stopped machine that holds a disk.
func (a *account) stranded() (cloud.Machine, cloud.Disk) {
	machine := a.addMachine(cloud.Stopped)
	return machine, a.addDisk(machine)
}

func (a *account) machineID(machine cloud.Machine) providers.MachineID {
	a.Helper()
	id, err := a.provider.ParseProviderID(a.front.ProviderID(machine))
	if err != nil {
		a.Fatalf("parse the front's providerID: %v", err)
	}
	return id
}

func (a *account) diskID(disk cloud.Disk) providers.DiskID {
	a.Helper()
	id, err := a.provider.ParseVolumeHandle(a.front.VolumeHandle(disk))
	if err != nil {
		a.Fatalf("parse the front's volume handle: %v", err)
	}
	return id
}

func (a *account) about(machine cloud.Machine, disk cloud.Disk) providers.Query {
	return providers.Query{Machines: []providers.MachineID{a.machineID(machine)}, Disks: []providers.DiskID{a.diskID(disk)}}
}

// tryRead checks what holds of every Read: whatever is left out has an error.
func (a *account) tryRead(ctx context.Context, query providers.Query) (providers.Inventory, error) {
	a.Helper()
	inventory, err := a.client.Read(ctx, query)
	if err == nil && (!hasAll(inventory.Machines, query.Machines) || !hasAll(inventory.Disks, query.Disks)) {
		a.Errorf("Read gave no error, and only %d of %d machines and %d of %d disks",
			len(inventory.Machines), len(query.Machines), len(inventory.Disks), len(query.Disks))
	}
	return inventory, a.screen(err)
}

func hasAll[ID comparable, T any](answers map[ID]T, ids []ID) bool {
	return !slices.ContainsFunc(ids, func(id ID) bool { _, ok := answers[id]; return !ok })
}

func (a *account) read(query providers.Query) providers.Inventory {
	a.Helper()
	inventory, err := a.tryRead(a.ctx, query)
	if err != nil {
		a.Fatalf("Read: %v", err)
	}
	return inventory
}

func (a *account) readMachine(machine cloud.Machine) providers.Machine {
	a.Helper()
	id := a.machineID(machine)
	return a.read(providers.Query{Machines: []providers.MachineID{id}}).Machines[id]
}

func (a *account) readDisk(disk cloud.Disk) providers.Disk {
	a.Helper()
	id := a.diskID(disk)
	return a.read(providers.Query{Disks: []providers.DiskID{id}, Operations: true}).Disks[id]
}

// request reads a machine and a disk, as the engine does before a detach.
func (a *account) request(machine cloud.Machine, disk cloud.Disk) providers.Detach {
	a.Helper()
	return providers.Detach{Machine: a.readMachine(machine), Disk: a.readDisk(disk)}
}

func (a *account) detach(ctx context.Context, request providers.Detach) error {
	return a.screen(a.client.Detach(ctx, request))
}

// calls counts the requests that reach the front during do.
func (a *account) calls(do func()) int {
	before := len(a.model.Calls())
	do()
	return len(a.model.Calls()) - before
}

func (a *account) writes() int {
	return len(slices.DeleteFunc(a.model.Calls(), func(call cloud.Call) bool { return !call.Write }))
}

func (a *account) wantWrites(want int) {
	a.Helper()
	if got := a.writes(); got != want {
		a.Errorf("%d write requests, want %d", got, want)
	}
}

func (a *account) wantHolders(disk providers.Disk, want ...cloud.Machine) {
	a.Helper()
	var gotIDs, wantIDs []providers.MachineID
	for _, holder := range disk.Holders {
		gotIDs = append(gotIDs, holder.Machine)
	}
	for _, machine := range want {
		wantIDs = append(wantIDs, a.readMachine(machine).ID)
	}
	slices.Sort(gotIDs)
	slices.Sort(wantIDs)
	if disk.NotFound || !slices.Equal(gotIDs, wantIDs) {
		a.Errorf("disk is %+v, want the holders %q", disk, wantIDs)
	}
}

// wantError wants an error of exactly these classes.
func (a *account) wantError(err error, classes ...error) {
	a.Helper()
	if err == nil {
		a.Fatal("no error")
	}
	for _, class := range []error{providers.ErrCredentials, providers.ErrNotDone} {
		if got, want := errors.Is(err, class), slices.Contains(classes, class); got != want {
			a.Errorf("wraps %q is %t, want %t: %v", class, got, want, err)
		}
	}
}

func (a *account) waitFor(what string, condition func() bool) {
	a.Helper()
	for !condition() {
		select {
		case <-a.ctx.Done():
			a.Fatalf("gave up waiting for %s", what)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// begin runs a call in the background. Its result fails the case if the call
// does not return.
func (a *account) begin(call func(context.Context) error) (cancel func(), result func() error) {
	ctx, cancel := context.WithCancel(a.ctx)
	done := make(chan error, 1)
	go func() { done <- call(ctx) }()
	return cancel, func() error {
		a.Helper()
		select {
		case err := <-done:
			return err
		case <-a.ctx.Done():
			a.Fatal("the call did not return")
			return nil
		}
	}
}
