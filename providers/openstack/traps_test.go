package openstack_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
	front "github.com/unmoor/unmoor/test/lab/fronts/openstackfront"
)

func TestAServerThatWasDeletedWithoutItsHostMayStillWrite(t *testing.T) {
	t.Parallel()
	p := newProject(t, cloud.Running)
	p.front.DeleteWithoutHost(p.server)
	got := p.read()
	if got.Machine.State != providers.Unknown || got.Machine.Remedy == "" || len(got.Disk.Holders) > 0 {
		t.Errorf("it reads as %+v", got)
	}
	got.Machine.State = providers.Gone
	p.wantUnsent(p.client.Detach(t.Context(), got))
}

func TestADeletedServerIsGoneOnlyOnItsHostsWord(t *testing.T) {
	t.Parallel()
	created, stopped := front.Done("create", "compute__do_build_and_run_instance"), front.Done("stop", "compute_stop_instance")
	deleted, dropped := front.Done("delete", "compute_terminate_instance"), front.Action{Name: "delete"}
	for name, test := range map[string]struct {
		history        []front.Action
		gone, stopping bool
	}{
		"deleted by its host":            {history: []front.Action{created, deleted}, gone: true},
		"stopped, and then dropped":      {history: []front.Action{created, stopped, front.Done("detach_volume", "compute_detach_volume"), dropped}, gone: true},
		"shelved, and then dropped":      {history: []front.Action{created, front.Done("shelve", "compute_shelve_instance"), dropped}, gone: true},
		"dropped":                        {history: []front.Action{created, dropped}},
		"dropped after a stop that hung": {history: []front.Action{created, {Name: "stop"}, dropped}},
		"started after its stop":         {history: []front.Action{created, stopped, {Name: "start"}, dropped}},
		"a new action after its stop":    {history: []front.Action{created, stopped, {Name: "teleport"}, dropped}},
		"a deletion that failed":         {history: []front.Action{created, {Name: "delete", Event: deleted.Event, Result: "Error"}}},
		"a deletion that was overtaken":  {history: []front.Action{created, deleted, dropped}},
		"a deletion under way":           {history: []front.Action{created, {Name: "delete", Event: deleted.Event}}, stopping: true},
	} {
		p := newProject(t, cloud.Running)
		p.front.DeleteWithoutHost(p.server)
		p.front.SetHistory(p.server, test.history...)
		want := providers.Unknown
		if test.gone {
			want = providers.Gone
		}
		if got := p.read().Machine; got.State != want || got.Stopping != test.stopping {
			t.Errorf("%s: it reads as %+v", name, got)
		}
	}
}

func TestAServerThatWasGoneIsUnknownToBlindCredentials(t *testing.T) {
	t.Parallel()
	p := newProject(t, cloud.Running)
	p.model.SetPower(p.server.Num, cloud.Terminated)
	before := p.read().Machine
	p.model.SetWrongAccount(true)
	if after := p.read().Machine; before.State != providers.Gone || after.State != providers.Unknown {
		t.Errorf("it reads as %s, and then as %s", before.State, after.State)
	}
}

func TestNoDetachDeletesAShelvedServersVolume(t *testing.T) {
	t.Parallel()
	p := newProject(t, cloud.Stopped)
	proof := p.read()
	p.front.Shelve(p.server)
	p.front.SetDeleteOnTermination(p.volume, true)
	if got := p.read().Machine; got.State != providers.Unknown || !strings.Contains(got.Remedy, "--preserve-on-termination") {
		t.Errorf("it reads as %+v", got)
	}
	p.wantUnsent(p.client.Detach(t.Context(), proof))

	p.front.SetDeleteOnTermination(p.volume, false)
	if proof = p.read(); proof.Machine.State != providers.Stopped || proof.Disk.Busy || len(proof.Disk.Holders) != 1 {
		t.Fatalf("without the mark it reads as %+v", proof)
	}
	err := p.client.Detach(t.Context(), proof)
	if after := p.read().Disk; err != nil || after.NotFound || len(after.Holders) > 0 {
		t.Errorf("after a detach (%v) the volume reads as %+v", err, after)
	}
}

func TestAServerThatIsShelvedAfterTheLastLookKeepsItsVolume(t *testing.T) {
	t.Parallel()
	p := newProject(t, cloud.Stopped)
	p.front.SetDeleteOnTermination(p.volume, true)
	proof := p.read()
	p.front.BeforeWrite(func() { p.front.Shelve(p.server) })
	err := p.client.Detach(t.Context(), proof)
	if _, exists := p.model.Disk(p.volume.Num); !exists || !errors.Is(err, providers.ErrNotDone) {
		t.Errorf("the volume exists: %t, after %v", exists, err)
	}
}

func TestAServerInACellThatIsDownIsNotTakenForDeleted(t *testing.T) {
	t.Parallel()
	p := newProject(t, cloud.Running)
	query := p.query()
	for range 30 {
		query.Machines = append(query.Machines, providers.MachineID(p.front.NodeID(p.model.AddMachine(cloud.Machine{}))))
	}
	p.front.LoseCell(p.server)
	got, err := p.client.Read(t.Context(), query)
	if _, answered := got.Machines[p.serverID()]; answered || err == nil || len(got.Machines) != 30 {
		t.Errorf("%d servers are read, and the lost one as %+v: %v", len(got.Machines), got.Machines[p.serverID()], err)
	}
}

func TestAnUnfinishedAttachmentHoldsItsVolume(t *testing.T) {
	t.Parallel()
	p := newProject(t, cloud.Running)
	p.model.SetHolders(p.volume.Num)
	p.model.SetBehaviour(cloud.Behaviour{AttachTime: time.Hour})
	if _, err := p.model.Attach(p.volume.Num, p.server.Num, cloud.Driver); err != nil {
		t.Fatal(err)
	}
	if got := p.read().Disk; !got.Busy || !slices.Equal(got.Holders, []providers.Holder{{Machine: p.serverID()}}) {
		t.Errorf("it reads as %+v", got)
	}
}

func TestAStopOnALostHostProvesNothingUntilItLands(t *testing.T) {
	t.Parallel()
	p := newProject(t, cloud.Running)
	p.front.LoseHost(p.server)
	if err := p.client.(providers.PowerController).PowerOff(t.Context(), providers.Power{Machine: p.read().Machine}); err != nil {
		t.Fatal(err)
	}
	if got := p.read().Machine; got.State != providers.Unknown || !got.Stopping || !strings.Contains(got.Remedy, "compute host") {
		t.Errorf("it reads as %+v", got)
	}
	p.front.RestoreHost(p.server)
	if got := p.read().Machine; got.State != providers.Stopped {
		t.Errorf("with its host back it reads as %+v", got)
	}
}

func TestTheCheckOfADetachChangesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, cloud.Running)
	checker, request := p.client.(providers.DetachChecker), p.read()
	if err := checker.CheckDetach(t.Context(), request); err != nil || len(p.model.Operations()) > 0 {
		t.Errorf("for a member: %v, and %+v", err, p.model.Operations())
	}
	p.front.SetReadOnly(true)
	if err := checker.CheckDetach(t.Context(), request); !errors.Is(err, providers.ErrCredentials) {
		t.Errorf("for a reader: %v", err)
	}
}
