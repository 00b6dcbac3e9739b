package hetzner_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/unmoor/unmoor/internal/lab/cloud"
	"github.com/unmoor/unmoor/internal/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/hetzner"
	"github.com/unmoor/unmoor/providers/internal/contract"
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
	// Twelve sweeps of twelve pages, and sixty reads of two.
	if calls := len(model.Calls()); calls != 264 {
		t.Errorf("%d calls, want 264 of the 360 allowed", calls)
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
	if _, err := provider.Connect(t.Context(), func() {}); !errors.Is(err, providers.ErrCredentials) || !strings.Contains(err.Error(), "HCLOUD_TOKEN") {
		t.Errorf("with no token, Connect = %v", err)
	}
}

func TestLockedServerIsNotStopped(t *testing.T) {
	client := canned(t, map[string]contract.Reply{"/servers/1": {Status: 200, Body: `{"server": {
		"id": 1, "name": "db", "status": "off", "locked": true, "labels": {"cluster": "a"}, "location": {"name": "hel1"},
		"public_net": {"ipv4": null}, "private_net": [{"ip": "127.0.0.2"}], "volumes": [7]}}`}})
	got, err := client.Read(t.Context(), serverOne)
	want := providers.Machine{
		ID: "1", State: providers.Unknown, Status: "off, locked", Name: "db", Zone: "hel1", Tags: map[string]string{"cluster": "a"},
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
		"timeout":         {contract.Reply{Status: 504, Body: `{"error": {"code": "timeout"}}`}, false},
		"no action":       {contract.Reply{Status: 201, Body: `{}`}, false},
		"action vanishes": {contract.Reply{Status: 201, Body: `{"action": {"id": 5, "status": "running"}}`}, false},
	} {
		client := canned(t, map[string]contract.Reply{
			"GET /volumes/2":                 {Status: 200, Body: `{"volume": {"id": 2, "server": 1}}`},
			"POST /volumes/2/actions/detach": test.reply,
			"/":                              {Status: 404, Body: `{"error": {"code": "not_found"}}`},
		})
		err := client.Detach(t.Context(), providers.Detach{Disk: providers.Disk{ID: "2"}, Machine: providers.Machine{ID: "1"}})
		if err == nil || errors.Is(err, providers.ErrNotDone) != test.notDone {
			t.Errorf("%s: %v", name, err)
		}
	}
}
