package linode_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/providers/linode"
)

var (
	notFound   = contract.Reply{Status: 404, Body: `{"errors": [{"reason": "Not found"}]}`}
	offline    = contract.Reply{Status: 200, Body: `{"id": 1, "label": "db", "status": "offline"}`}
	heldVolume = contract.Reply{Status: 200, Body: `{"id": 2, "status": "active", "linode_id": 1}`}
)

func canned(t *testing.T, replies map[string]contract.Reply) providers.Client {
	return contract.Connect(t, linode.New(linode.Config{Token: "token", Endpoint: contract.Canned(t, replies)}))
}

func onePage(items string) contract.Reply {
	return contract.Reply{Status: 200, Body: `{"page": 1, "pages": 1, "data": [` + items + `]}`}
}

func TestJSONThatIsNoAnswerReadsAsNeitherGoneNorDetached(t *testing.T) {
	for _, reply := range []contract.Reply{
		{Status: 403, Body: `{"message": "blocked"}`},
		{Status: 404, Body: `{"errors": []}`},
		{Status: 404, Body: `{"errors": [{"code": 7}]}`},
		{Status: 200, Body: `{}`},
		{Status: 200, Body: `{"id": 9, "status": "offline", "data": []}`},
		{Status: 204},
	} {
		client := canned(t, map[string]contract.Reply{"/": reply, "/v4/profile/grants": {Status: 204}})
		listed := providers.Query{Machines: []providers.MachineID{"1", "2", "3"}, Disks: []providers.DiskID{"1", "2", "3"}}
		for _, query := range []providers.Query{oneAndTwo, listed} {
			if got, err := client.Read(t.Context(), query); err == nil || len(got.Machines)+len(got.Disks) > 0 {
				t.Errorf("%v reads as %+v, %v", reply, got, err)
			}
		}
	}
}

func TestDetachIsUncertainUnlessRefused(t *testing.T) {
	for reply, notDone := range map[contract.Reply]bool{
		{Status: 400, Body: `{"errors": [{"reason": "Linode busy."}]}`}:    true,
		{Status: 408, Body: `{"errors": [{"reason": "Request timeout"}]}`}: false,
		{Status: 403, Body: `{"message": "blocked"}`}:                      false,
		{Status: 500, Body: `{}`}:                                          false,
	} {
		url := contract.Canned(t, map[string]contract.Reply{
			"/v4/linode/instances/1":         offline,
			"/v4/linode/instances/1/configs": onePage(""), "/v4/volumes/2": heldVolume, "POST /v4/volumes/2/detach": reply,
		})
		var calls atomic.Int32
		client, err := linode.New(linode.Config{Token: "token", Endpoint: url}).Connect(t.Context(), func() { calls.Add(1) })
		if err != nil {
			t.Fatal(err)
		}
		if err := client.Detach(t.Context(), twoFromOne); err == nil || errors.Is(err, providers.ErrNotDone) != notDone || calls.Load() != 4 {
			t.Errorf("%v gives %v after %d calls, want three reads and one write", reply, err, calls.Load())
		}
	}
}

func TestBootVolumeOfAnyProfileIsRefused(t *testing.T) {
	for profile, isBoot := range map[string]bool{
		`"root_device": "/dev/sdc", "devices": {"sdc": {"volume_id": 2}}`:              true,
		`"root_device": "/dev/sdc1", "devices": {"sdc": {"volume_id": 2}}`:             true,
		`"root_device": "/dev/mapper/root", "devices": {"sda": {"volume_id": 2}}`:      true,
		`"root_device": "/dev/sda", "devices": {"sda": null, "sdc": {"volume_id": 2}}`: false,
		`"root_device": "/dev/sda", "devices": {"sda": {"disk_id": 2}}`:                false,
	} {
		client := canned(t, map[string]contract.Reply{
			"/v4/linode/instances/1":         offline,
			"/v4/linode/instances/1/configs": onePage(`{"id": 1, "devices": null}, {"id": 2, ` + profile + `}`),
			"/v4/volumes/2":                  heldVolume,
			"POST /v4/volumes/2/detach":      {Status: 200, Body: `{}`},
		})
		if err := client.Detach(t.Context(), twoFromOne); (err != nil) != isBoot || isBoot && !strings.Contains(err.Error(), "boot disk") {
			t.Errorf("%s: %v", profile, err)
		}
	}
}

func TestEventsThatHaveNotEndedMakeAVolumeBusy(t *testing.T) {
	for status, busy := range map[string]bool{"scheduled": true, "started": true, "new": true, "finished": false, "failed": false, "notification": false} {
		client := canned(t, map[string]contract.Reply{"/v4/volumes/2": heldVolume, "/v4/account/events": onePage(
			`{"id": 1, "action": "volume_detach", "status": "` + status + `", "entity": {"id": 2, "type": "volume"}}`)})
		got, err := client.Read(t.Context(), providers.Query{Disks: oneAndTwo.Disks, Operations: true})
		want := providers.Disk{ID: "2", Busy: busy, Holders: []providers.Holder{{Machine: "1", Detaching: busy}}}
		if diff := cmp.Diff(want, got.Disks["2"]); diff != "" || err != nil {
			t.Errorf("%s: error %v, and (-want +got):\n%s", status, err, diff)
		}
	}
}

func TestTagsAddressesAndTheDriversLabels(t *testing.T) {
	client := canned(t, map[string]contract.Reply{
		"/v4/linode/instances/1": {Status: 200, Body: `{"id": 1, "label": "db", "status": "running", "region": "us-ord",
			"ipv4": ["127.0.0.2"], "tags": ["cluster=a", "prod"]}`},
		"/v4/volumes": onePage(`{"id": 1, "label": "pvc-0b8f5b3e-6a1d-4c7f-9e2a-3b4c"}, {"id": 2, "label": "pvc0b8f5b3e6a1d4c7f9e2a3b4c5d6e7"},
			{"id": 3, "label": "twelve_charspvc-0b8f5b3e-6a1d-4c"}, {"id": 4, "label": "pvc-data"}, {"id": 5, "label": "backups"},
			{"id": 6, "label": "pvc2fde1037cf1b449e"}, {"id": 7, "label": "pvc-2fde1037cf1b449e"}`),
	})
	got, err := client.Read(t.Context(), providers.Query{Machines: oneAndTwo.Machines, DriverDisks: true})
	want := providers.Machine{
		ID: "1", State: providers.Running, Status: "running", Name: "db", Zone: "us-ord",
		Addresses: []string{"127.0.0.2"}, Tags: map[string]string{"cluster": "a", "prod": ""},
	}
	if diff := cmp.Diff(want, got.Machines["1"]); diff != "" || err != nil {
		t.Errorf("error %v, and (-want +got):\n%s", err, diff)
	}
	if len(got.Disks) != 5 || got.Disks["4"].MadeByDriver || got.Disks["5"].MadeByDriver {
		t.Errorf("the driver's volumes are %+v, want all but 4 and 5", got.Disks)
	}
}

func TestAnOfflineLinodeWithABootQueuedIsNotStopped(t *testing.T) {
	client := canned(t, map[string]contract.Reply{"/v4/linode/instances/1": offline, "/v4/account/events": onePage(
		`{"id": 1, "action": "lassie_reboot", "status": "scheduled", "entity": {"id": 1, "type": "linode"}}`)})
	got, err := client.Read(t.Context(), providers.Query{Machines: oneAndTwo.Machines, Power: true})
	if machine := got.Machines["1"]; machine.State != providers.Unknown || !machine.Busy {
		t.Errorf("Read = %+v, %v", got, err)
	}
}
