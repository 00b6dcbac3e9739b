package events_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/unmoor/unmoor/events"
)

const pubSubType = "google.cloud.pubsub.topic.v1.messagePublished"

func gceSignal(kind events.Kind) []events.Signal {
	return []events.Signal{{
		Kind: kind, ID: "k3f9q2e1xw7c", Time: time.Date(2026, 3, 2, 3, 14, 7, 5e8, time.UTC),
		ProviderID: "gce://shop-prod/us-central1-a/gke-prod-db-7c1e-x4tq",
	}}
}

var googleSamples = map[string][]events.Signal{
	"eventarc-delete-begun": gceSignal(events.MachineWarning),
	"eventarc-delete":       gceSignal(events.MachineDown),
	"eventarc-stop-failed":  nil,
	"sink-preempted":        gceSignal(events.MachineDown),
	"scheduler-sweep":       {{Kind: events.Sweep, ID: "13804417725920113", Time: time.Date(2026, 3, 2, 3, 14, 9, 0, time.UTC)}},
}

func googleSample(t testing.TB, name string) string {
	t.Helper()
	payload, err := os.ReadFile("testdata/google/" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	return string(payload)
}

func wantGoogleSignals(t *testing.T, payload string, want []events.Signal) {
	t.Helper()
	got, err := events.DecodeGoogle([]byte(payload))
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v, signals (-want +got):\n%s\nfor %s", err, diff, payload)
	}
}

func TestGoogleSamples(t *testing.T) {
	for name, want := range googleSamples {
		payload := googleSample(t, name)
		wantGoogleSignals(t, payload, want)
		wantGoogleSignals(t, "\ufeff"+strings.ReplaceAll(payload, "\n", "\r\n"), want)
	}
}

func TestOnlyMethodsThatEndAMachineGiveASignal(t *testing.T) {
	deletion := googleSample(t, "eventarc-delete")
	with := func(method string) string { return strings.ReplaceAll(deletion, "v1.compute.instances.delete", method) }
	for _, method := range []string{
		"v1.compute.instances.stop", "beta.compute.instances.stop", "beta.compute.instances.delete", "compute.instances.hostError",
		"compute.instances.guestTerminate", "compute.instances.terminateOnHostMaintenance", "compute.instances.repair.recreateInstance",
	} {
		wantGoogleSignals(t, with(method), gceSignal(events.MachineDown))
	}
	for _, method := range []string{"v1.compute.instances.suspend", "v1.compute.instances.deleteAccessConfig", "compute.instances.automaticRestart", ""} {
		wantGoogleSignals(t, with(method), nil)
	}
	wantGoogleSignals(t, strings.Replace(deletion, "gce_instance", "gce_disk", 1), nil)
	wantGoogleSignals(t, `{"specversion":"1.0","type":"google.cloud.storage.object.v1.finalized","data":7}`, nil)
}

func TestGoogleDataMayBeBase64(t *testing.T) {
	data := fmt.Sprintf(`{"message":{"data":%q}}`, base64.StdEncoding.EncodeToString([]byte(`{"unmoor":"sweep"}`)))
	payload := fmt.Sprintf(`{"specversion":"1.0","type":%q,"data_base64":%q}`, pubSubType, base64.StdEncoding.EncodeToString([]byte(data)))
	wantGoogleSignals(t, payload, []events.Signal{{Kind: events.Sweep}})
}

func TestMalformedGooglePayloadsNameTheCause(t *testing.T) {
	pubSub := func(data string) string {
		return `{"specversion":"1.0","type":"` + pubSubType + `","data":` + data + `}`
	}
	deletion := googleSample(t, "eventarc-delete")
	for _, test := range []struct{ payload, want string }{
		{"", "not a CloudEvent"},
		{"[]", "not a CloudEvent"},
		{"{}", "specversion and type"},
		{strings.Repeat("[", events.MaxSize), "not a CloudEvent"},
		{deletion + strings.Repeat(" ", events.MaxSize), "larger than the limit"},
		{pubSub(`{}`), "no message"},
		{pubSub(`{"message":{"data":"%%"}}`), "not a Pub/Sub message"},
		{pubSub(`{"message":{"data":"e30="}}`), `{"unmoor":"sweep"}`},
		{pubSub(`{"message":{}}`), `{"unmoor":"sweep"}`},
		{strings.Replace(deletion, `"zone"`, `"place"`, 1), "project, zone and instance"},
		{strings.Replace(deletion, "x4tq", `x4tq\u001b[2J`, 1), `x4tq\x1b[2J`},
	} {
		got, err := events.DecodeGoogle([]byte(test.payload))
		if got != nil || !errors.Is(err, events.ErrMalformed) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.80q gives %v, %v; want ErrMalformed with %q", test.payload, got, err, test.want)
		}
	}
}

func FuzzDecodeGoogle(f *testing.F) {
	for name := range googleSamples {
		f.Add([]byte(googleSample(f, name)))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		signals, err := events.DecodeGoogle(payload)
		if err != nil && (signals != nil || !errors.Is(err, events.ErrMalformed) || len(err.Error()) > 2500) {
			t.Errorf("got %v, %v", signals, err)
		}
		for _, signal := range signals {
			if signal.Kind != events.Sweep && (!strings.HasPrefix(signal.ProviderID, "gce://") || strings.Count(signal.ProviderID, "/") != 4) {
				t.Errorf("got %+v", signal)
			}
		}
	})
}
