package hetzner_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/hetzner"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
)

var serverOne = providers.Query{Machines: []providers.MachineID{"1"}}

func canned(t *testing.T, replies map[string]contract.Reply) providers.Client {
	return contract.Connect(t, hetzner.New(hetzner.Config{Token: "token", Endpoint: contract.Canned(t, replies)}))
}

func TestAnHourOfReadsFitsInATenthOfTheRateLimit(t *testing.T) {
	model, front := contract.Serve(t, hetznerfront.Start)
	var sweep providers.Query
	for range 100 {
		machine := model.AddMachine(cloud.Machine{})
		sweep.Machines = append(sweep.Machines, providers.MachineID(front.NodeID(machine)))
		for range 5 {
			disk := model.AddDisk(cloud.Disk{MadeByDriver: true, Holders: []int64{machine.Num}})
			sweep.Disks = append(sweep.Disks, providers.DiskID(front.VolumeHandle(disk)))
		}
	}
	sweep.MachineDisks, sweep.DriverDisks = true, true
	client := contract.Connect(t, front.Provider())
	for minute := range 60 {
		queries := []providers.Query{{Machines: sweep.Machines[95:]}}
		if minute%5 == 0 {
			queries = append(queries, sweep)
		}
		for _, query := range queries {
			if _, err := client.Read(t.Context(), query); err != nil {
				t.Fatal(err)
			}
		}
	}
	// Twelve sweeps of twelve pages, sixty reads of one, and five calls before the first sweep.
	if calls := len(model.Calls()); calls != 209 {
		t.Errorf("%d calls, want 209 of the 360 allowed", calls)
	}
}

func TestFromEnvReadsTheEnvironmentWhenItConnects(t *testing.T) {
	model, front := contract.Serve(t, hetznerfront.Start)
	model.AddMachine(cloud.Machine{})
	provider := hetzner.FromEnv()
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte(hetznerfront.Token+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	contract.Setenv(t, front.Env()...)
	for _, env := range [][]string{{"HCLOUD_TOKEN_FILE="}, {"HCLOUD_TOKEN=", "HCLOUD_TOKEN_FILE=" + file}} {
		contract.Setenv(t, env...)
		if got, err := contract.Connect(t, provider).Read(t.Context(), serverOne); got.Machines["1"].State != providers.Running {
			t.Errorf("with %q, Read = %+v, %v", env, got, err)
		}
	}
	t.Setenv("HCLOUD_TOKEN_FILE", "")
	if _, err := provider.Connect(t.Context(), func() {}); !errors.Is(err, providers.ErrNoCredentials) || !strings.Contains(err.Error(), "HCLOUD_TOKEN") {
		t.Errorf("with no token, Connect = %v", err)
	}
}

func TestLockedServerIsNotStopped(t *testing.T) {
	client := canned(t, map[string]contract.Reply{
		"/servers/1": {Status: 200, Body: `{"server": {
		"id": 1, "name": "db", "status": "off", "locked": true, "labels": {"cluster": "a"}, "location": {"name": "hel1"},
		"public_net": {"ipv4": null}, "private_net": [{"ip": "127.0.0.2"}], "volumes": [7]}}`},
		// The volume action is another server's, and so does not explain the lock.
		"/volumes/actions": actions(`{"id": 1, "command": "detach_volume", "status": "running", "resources": [{"id": 9, "type": "server"}]}`),
	})
	got, err := client.Read(t.Context(), serverOne)
	want := providers.Machine{
		ID: "1", State: providers.Unknown, Status: "off, locked", Stopping: true, Name: "db", Zone: "hel1", Tags: map[string]string{"cluster": "a"},
		Addresses: []string{"127.0.0.2"}, Disks: []providers.DiskID{"7"}, DisksKnown: true, DiskSlots: 16,
	}
	if diff := cmp.Diff(want, got.Machines["1"]); diff != "" || err != nil {
		t.Errorf("error %v, and (-want +got):\n%s", err, diff)
	}
}

func TestJSONThatIsNoAnswerReadsAsNothing(t *testing.T) {
	for _, reply := range []contract.Reply{
		{Status: 200, Body: `{}`},
		{Status: 200, Body: `null`},
		{Status: 200, Body: `{"server": {"id": 9, "status": "off"}, "volume": {"id": 9}, "servers": [], "volumes": []}`},
		{Status: 404, Body: `{"message": "no route"}`},
		{Status: 403, Body: `{"error": {"code": "maintenance", "message": "try later"}}`},
	} {
		client := canned(t, map[string]contract.Reply{"/": reply})
		for _, query := range []providers.Query{
			{Machines: []providers.MachineID{"1"}, Disks: []providers.DiskID{"1"}},
			{Machines: []providers.MachineID{"1", "2", "3"}, Disks: []providers.DiskID{"1", "2", "3"}},
		} {
			if got, err := client.Read(t.Context(), query); err == nil || errors.Is(err, providers.ErrCredentials) || len(got.Machines)+len(got.Disks) > 0 {
				t.Errorf("%v reads as %+v, %v", reply, got, err)
			}
		}
	}
}

func TestDetachIsUncertainUnlessRefusedOrEnded(t *testing.T) {
	for name, test := range map[string]struct {
		reply   contract.Reply
		notDone bool
	}{
		"locked":          {contract.Reply{Status: 423, Body: `{"error": {"code": "locked"}}`}, true},
		"conflict":        {contract.Reply{Status: 409, Body: `{"error": {"code": "conflict"}}`}, true},
		"timeout":         {contract.Reply{Status: 504, Body: `{"error": {"code": "timeout"}}`}, false},
		"no action":       {contract.Reply{Status: 201, Body: `{}`}, false},
		"action vanishes": {contract.Reply{Status: 201, Body: `{"action": {"id": 5, "status": "running"}}`}, false},
	} {
		client := canned(t, map[string]contract.Reply{
			"GET /servers/1":                 {Status: 200, Body: `{"server": {"id": 1, "status": "off"}}`},
			"GET /volumes/2":                 {Status: 200, Body: `{"volume": {"id": 2, "server": 1}}`},
			"POST /volumes/2/actions/detach": test.reply,
			"/":                              {Status: 404, Body: `{"error": {"code": "not_found"}}`},
		})
		err := client.Detach(t.Context(), providers.Detach{Disk: providers.Disk{ID: "2"}, Machine: providers.Machine{ID: "1"}})
		if err == nil || errors.Is(err, providers.ErrNotDone) != test.notDone || errors.Is(err, providers.ErrBusy) != test.notDone {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func actions(items string) contract.Reply {
	return contract.Reply{Status: 200, Body: `{"actions": [` + items + `], "meta": {"pagination": {"page": 1, "last_page": 1}}}`}
}

// The reference's example of a detach names only the server.
func TestAnActionOnTheHolderMakesItsVolumesBusy(t *testing.T) {
	client := canned(t, map[string]contract.Reply{
		"/volumes/2":       {Status: 200, Body: `{"volume": {"id": 2, "server": 1, "status": "available"}}`},
		"/volumes/actions": actions(`{"id": 1, "command": "detach_volume", "status": "running", "resources": [{"id": 1, "type": "server"}]}`),
	})
	if got, err := client.Read(t.Context(), providers.Query{Disks: []providers.DiskID{"2"}, Operations: true}); !got.Disks["2"].Busy {
		t.Errorf("Read = %+v, %v", got, err)
	}
}

func TestOnlyAServerAskedByNameCanBeASuccessor(t *testing.T) {
	model, front := contract.Serve(t, hetznerfront.Start)
	machine := model.AddMachine(cloud.Machine{})
	name := providers.MachineNamed(machine.Name)
	got, err := contract.Connect(t, front.Provider()).Read(t.Context(), providers.Query{Machines: []providers.MachineID{"1", name}})
	if !got.Machines["1"].CreatedAt.IsZero() || !got.Machines[name].CreatedAt.Equal(machine.Created) {
		t.Errorf("Read = %+v, %v", got, err)
	}
}

func TestALowAllowanceHoldsBackAPollButNotAProof(t *testing.T) {
	model, front := contract.Serve(t, hetznerfront.Start)
	model.AddMachine(cloud.Machine{})
	model.SetRateLimit(0, 100)
	client := contract.Connect(t, front.Provider())
	for range 99 {
		proof, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		if _, err := client.Read(proof, serverOne); err != nil {
			t.Fatal(err)
		}
		cancel()
	}
	poll, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(100*time.Millisecond, cancel).Stop()
	if _, err := client.Read(poll, serverOne); !errors.Is(err, context.Canceled) || len(model.Calls()) != 99 {
		t.Errorf("the poll gave %v, and %d calls were made in all", err, len(model.Calls()))
	}
}
