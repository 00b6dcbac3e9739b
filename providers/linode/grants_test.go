package linode_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/linodefront"
)

type grants = map[int64]linodego.GrantPermissionLevel

var (
	oneAndTwo  = providers.Query{Machines: []providers.MachineID{"1"}, Disks: []providers.DiskID{"2"}}
	twoFromOne = providers.Detach{Machine: providers.Machine{ID: "1"}, Disk: providers.Disk{ID: "2"}}
)

// stranded serves the stopped Linode 1, which holds volume 2.
func stranded(t *testing.T) (*cloud.Model, *linodefront.Front) {
	model, front := contract.Serve(t, linodefront.Start)
	machine := model.AddMachine(cloud.Machine{Power: cloud.Stopped})
	model.AddDisk(cloud.Disk{MadeByDriver: true, Holders: []int64{machine.Num}})
	return model, front
}

func TestRestrictedUsersNotFoundIsNoProof(t *testing.T) {
	_, front := stranded(t)
	client := contract.Connect(t, front.Provider())
	if got, err := client.Read(t.Context(), providers.Query{Machines: []providers.MachineID{"9"}}); got.Machines["9"].State != providers.NotFound {
		t.Fatalf("before the user is restricted, Read = %+v, %v", got, err)
	}
	listed := providers.Query{Machines: []providers.MachineID{"1", "8", "9"}, Disks: []providers.DiskID{"2"}}
	front.SetUser(linodefront.User{Grants: grants{2: "read_write"}})
	for _, query := range []providers.Query{oneAndTwo, listed} {
		got, err := client.Read(t.Context(), query)
		if err != nil || got.Machines["1"].State != providers.Unknown || len(got.Disks["2"].Holders) != 1 {
			t.Errorf("with the Linode hidden, Read = %+v, %v", got, err)
		}
	}

	front.SetUser(linodefront.User{Grants: grants{1: "read_write"}})
	query := oneAndTwo
	query.MachineDisks = true
	got, err := client.Read(t.Context(), query)
	if machine := got.Machines["1"]; !errors.Is(err, providers.ErrCredentials) || len(got.Disks) > 0 || machine.State != providers.Stopped || machine.DisksKnown {
		t.Errorf("with the volume hidden, Read = %+v, %v", got, err)
	}
}

func TestNotFoundIsNoProofWhileGrantsCannotBeRead(t *testing.T) {
	for _, reply := range []contract.Reply{notFound, {Status: 200}, {Status: 403, Body: `{}`}} {
		client := canned(t, map[string]contract.Reply{"/": notFound, "/v4/profile/grants": reply})
		if got, err := client.Read(t.Context(), oneAndTwo); err == nil || len(got.Machines)+len(got.Disks) > 0 {
			t.Errorf("with the grants %v, Read = %+v, %v", reply, got, err)
		}
	}
}

func TestTheDriversTokenDetachesButDoesNotFence(t *testing.T) {
	_, front := stranded(t)
	front.SetUser(linodefront.User{Scopes: []string{"linodes:read_write", "volumes:read_write"}})
	client := contract.Connect(t, front.Provider())
	query := oneAndTwo
	query.Operations, query.Power = true, true
	got, err := client.Read(t.Context(), query)
	machine, disk := got.Machines["1"], got.Disks["2"]
	if err != nil || !disk.BusyUnknown || len(disk.Holders) != 1 || machine.State != providers.Stopped || !strings.Contains(machine.CannotStop, "events:read_only") {
		t.Errorf("Read = %+v, %v", got, err)
	}
	if err := errors.Join(client.(providers.DetachChecker).CheckDetach(t.Context(), twoFromOne), client.Detach(t.Context(), twoFromOne)); err != nil {
		t.Error(err)
	}
	err = client.(providers.PowerChecker).CheckPower(t.Context(), providers.Power{Machine: machine})
	if !errors.Is(err, providers.ErrCredentials) || !strings.Contains(err.Error(), "events:read_only") {
		t.Errorf("CheckPower = %v", err)
	}
}

func TestCheckPowerForetellsARefusal(t *testing.T) {
	for lacks, user := range map[string]linodefront.User{
		"linodes:read_write": {Scopes: []string{"linodes:read_only", "events:read_only"}},
		"grant on Linode 1":  {Grants: grants{1: "read_only"}},
	} {
		_, front := stranded(t)
		front.SetUser(user)
		client, request := contract.Connect(t, front.Provider()), providers.Power{Machine: twoFromOne.Machine}
		checked, booted := client.(providers.PowerChecker).CheckPower(t.Context(), request), client.(providers.PowerController).PowerOn(t.Context(), request)
		if !errors.Is(checked, providers.ErrCredentials) || !strings.Contains(checked.Error(), lacks) ||
			!errors.Is(booted, providers.ErrCredentials) || !errors.Is(booted, providers.ErrNotDone) {
			t.Errorf("without %q, CheckPower = %v and PowerOn = %v", lacks, checked, booted)
		}
	}
}

func TestCheckDetachForetellsDetach(t *testing.T) {
	for lacks, user := range map[string]linodefront.User{
		"":                   {Scopes: []string{"linodes:read_write", "volumes:read_write", "events:read_write"}, Grants: grants{1: "read_write", 2: "read_write"}},
		"volumes:read_write": {Scopes: []string{"linodes:read_write", "volumes:read_only", "events:read_only"}},
		"linodes:read_write": {Scopes: []string{"linodes:read_only", "volumes:read_write", "events:read_only"}},
		"grant on Linode 1":  {Grants: grants{1: "read_only", 2: "read_write"}},
		"grant on volume 2":  {Grants: grants{1: "read_write", 2: "read_only"}},
	} {
		_, front := stranded(t)
		front.SetUser(user)
		client := contract.Connect(t, front.Provider())
		checked := client.(providers.DetachChecker).CheckDetach(t.Context(), twoFromOne)
		detached := client.Detach(t.Context(), twoFromOne)
		allowed := checked == nil && detached == nil
		refused := errors.Is(checked, providers.ErrCredentials) && strings.Contains(checked.Error(), lacks) &&
			errors.Is(detached, providers.ErrCredentials) && errors.Is(detached, providers.ErrNotDone)
		if lacks == "" && !allowed || lacks != "" && !refused {
			t.Errorf("without %q, CheckDetach = %v and Detach = %v", lacks, checked, detached)
		}
	}
}
