package events_test

import (
	"encoding/base64"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/events"
)

func payloadsOfEveryFormat(t testing.TB) map[string]events.Kind {
	sample := func(name string) string {
		content, err := os.ReadFile("testdata/eventbridge/" + name + ".json")
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	logEntry := `{"logName":"projects/p/logs/cloudaudit.googleapis.com%2Fsystem_event","operation":{"first":true,"last":true},
		"resource":{"type":"gce_instance","labels":{"project_id":"my-project","zone":"europe-west1-b","instance_id":"7"}},
		"protoPayload":{"serviceName":"compute.googleapis.com","methodName":"compute.instances.hostError",
		"resourceName":"projects/my-project/zones/europe-west1-b/instances/vm-a"}}`
	push := `{"subscription":"s","message":{"data":"` + base64.StdEncoding.EncodeToString([]byte(`{"unmoor":"sweep"}`)) + `"}}`
	fromGoogle := func(eventType, data string) string {
		return `{"specversion":"1.0","id":"1","source":"s","type":"google.cloud.` + eventType + `","data":` + data + `}`
	}
	return map[string]events.Kind{
		nodeDeletedEvent:              events.NodeDeleted,
		"\ufeff" + nodeDeletedEvent:   events.NodeDeleted,
		sample("instance-terminated"): events.MachineDown,
		sample("schedule-scheduler"):  events.Sweep,
		sample("sqs-batch"):           events.MachineWarning,
		logEntry:                      events.MachineDown,
		push:                          events.Sweep,
		fromGoogle("audit.log.v1.written", logEntry):         events.MachineDown,
		fromGoogle("pubsub.topic.v1.messagePublished", push): events.Sweep,
	}
}

func TestDecodeTellsTheFormatsApart(t *testing.T) {
	for payload, want := range payloadsOfEveryFormat(t) {
		if signals, err := events.Decode([]byte(payload)); err != nil || len(signals) == 0 || signals[0].Kind != want {
			t.Errorf("%s\ngave %+v, %v; want %s", payload, signals, err, want)
		}
	}
}

func TestDecodeRefusesWhatIsNoEvent(t *testing.T) {
	for _, test := range []struct{ payload, fault string }{
		{"", "not an event in JSON"},
		{"null", "not a CloudEvent"},
		{`{"kind":"Pod"}`, "not a CloudEvent"},
		{`{"specversion":"1.0","id":"1","source":"s","type":"com.example.x"}`, `"com.example.x" is none of`},
		{strings.Repeat("[", 100_000), "not an event in JSON"},
		{strings.Repeat(" ", events.MaxSize+1), "limit"},
	} {
		if _, err := events.Decode([]byte(test.payload)); !errors.Is(err, events.ErrMalformed) || !strings.Contains(err.Error(), test.fault) {
			t.Errorf("%.40s gave %v, want a word of %s", test.payload, err, test.fault)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for payload := range payloadsOfEveryFormat(f) {
		f.Add([]byte(payload))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		signals, err := events.Decode(payload)
		if err != nil && !errors.Is(err, events.ErrMalformed) {
			t.Fatalf("%v is not ErrMalformed", err)
		}
		for _, signal := range signals {
			if signal.Kind != events.Sweep && signal.Node == "" && signal.ProviderID == "" {
				t.Fatalf("%+v does not say where to look", signal)
			}
		}
	})
}
