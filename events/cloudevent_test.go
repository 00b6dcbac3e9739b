package events_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/unmoor/unmoor/events"
)

const nodeDeletedEvent = `{"specversion":"1.0","id":"e1","source":"/unmoor/prod","type":"unmoor.node.deleted.v1",` +
	`"time":"2026-03-01T02:03:04Z","subject":"node-a","datacontenttype":"application/json",` +
	`"data":{"node":"node-a","providerID":"hcloud://42","csiNodeIDs":{"csi.hetzner.cloud":"42"}}}`

func TestOwnEventsKeepTheirWireFormat(t *testing.T) {
	signal := events.Signal{
		Kind: events.NodeDeleted, ID: "e1", Time: time.Date(2026, 3, 1, 2, 3, 4, 0, time.UTC),
		Node: "node-a", ProviderID: "hcloud://42", CSINodeIDs: map[string]string{"csi.hetzner.cloud": "42"},
	}
	payload, err := events.EncodeSignal("/unmoor/prod", signal)
	if err != nil || string(payload) != nodeDeletedEvent {
		t.Errorf("encoded as %s, %v", payload, err)
	}
	decoded, err := events.DecodeSignal([]byte(nodeDeletedEvent))
	if diff := cmp.Diff(signal, decoded); err != nil || diff != "" {
		t.Errorf("decoding: %v\n%s", err, diff)
	}
}

func ownEvent(kind, rest string) string {
	return `{"specversion":"1.0","id":"1","source":"test","type":"unmoor.` + kind + `"` + rest + `}`
}

func TestOwnEventsFromOtherSystemsNeedOnlyTheRequiredFields(t *testing.T) {
	for payload, want := range map[string]events.Signal{
		ownEvent("sweep.v1", ""): {Kind: events.Sweep},
		ownEvent("machine.down.v1", `,"data":{"providerID":"linode://7"}`):                    {Kind: events.MachineDown, ProviderID: "linode://7"},
		ownEvent("machine.warning.v1", `,"data":{"node":"a"}`):                                {Kind: events.MachineWarning, Node: "a"},
		ownEvent("node.silent.v1", `,"traceparent":"x","data":{"node":"a.b","addedLater":1}`): {Kind: events.NodeSilent, Node: "a.b"},
		ownEvent("node.resumed.v1", `,"time":null,"data":{"node":"a"}`):                       {Kind: events.NodeResumed, Node: "a"},
		ownEvent("pod.waiting.v1", `,"data":{"node":"a"}`):                                    {Kind: events.PodWaiting, Node: "a"},
		ownEvent("attachment.failed.v1", `,"data":{"node":"a","attachment":"csi-1"}`):         {Kind: events.AttachmentFailed, Node: "a", Attachment: "csi-1"},
	} {
		want.ID = "1"
		if got, err := events.DecodeSignal([]byte(payload)); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s gave %+v, %v", payload, got, err)
		}
	}
}

func TestMalformedOwnEventsNameTheirFault(t *testing.T) {
	for _, test := range []struct{ payload, fault string }{
		{"", "not a CloudEvent in JSON"},
		{"[]", "not a CloudEvent in JSON"},
		{nodeDeletedEvent[:50], "not a CloudEvent in JSON"},
		{"{}", "specversion"},
		{`{"specversion":"1.0","type":"unmoor.sweep.v1"}`, `"id"`},
		{ownEvent("sweep.v2", ""), "none of unmoor.sweep.v1"},
		{ownEvent("outcome.v1", ""), "none of"},
		{ownEvent("sweep.v1", `,"time":"yesterday"`), "yesterday"},
		{ownEvent("node.silent.v1", ""), "needs data.node"},
		{ownEvent("machine.down.v1", `,"data":{}`), "needs data.providerID"},
		{ownEvent("node.silent.v1", `,"data":{"node":7}`), "data.node"},
		{ownEvent("node.silent.v1", `,"data":{"node":"../a\u001b[2J"}`), `"../a\x1b[2J" is not the name`},
		{nodeDeletedEvent + strings.Repeat(" ", events.MaxSize), "limit of 1048576 bytes"},
	} {
		_, err := events.DecodeSignal([]byte(test.payload))
		if !errors.Is(err, events.ErrMalformed) || !strings.Contains(err.Error(), test.fault) {
			t.Errorf("%.100s gave %v, want a word of %s", test.payload, err, test.fault)
		}
	}
}

func FuzzDecodeSignal(f *testing.F) {
	f.Add([]byte(nodeDeletedEvent))
	f.Add([]byte(ownEvent("sweep.v1", "")))
	f.Fuzz(func(t *testing.T, payload []byte) {
		signal, err := events.DecodeSignal(payload)
		if err != nil {
			if !errors.Is(err, events.ErrMalformed) {
				t.Fatalf("%v is not ErrMalformed", err)
			}
			return
		}
		encoded, err := events.EncodeSignal("fuzz", signal)
		if err != nil {
			return // A time zone can move a year out of what RFC 3339 can spell.
		}
		if again, err := events.DecodeSignal(encoded); err != nil || !cmp.Equal(signal, again, cmpopts.EquateEmpty()) {
			t.Fatalf("%+v came back as %+v, %v", signal, again, err)
		}
	})
}
