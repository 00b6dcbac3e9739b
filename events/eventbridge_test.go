package events_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/events"
)

const sampleInstance = "aws:///i-0a1b2c3d4e5f60718"

var eventBridgeSamples = map[string][]events.Kind{
	"instance-terminated":          {events.MachineDown},
	"instance-stopped":             {events.MachineDown},
	"autoscaling-terminated":       {events.MachineDown},
	"instance-shutting-down":       {events.MachineWarning},
	"spot-warning":                 {events.MachineWarning},
	"autoscaling-lifecycle-action": {events.MachineWarning},
	"instance-running":             nil,
	"autoscaling-launched":         nil,
	"schedule-rule":                {events.Sweep},
	"schedule-scheduler":           {events.Sweep},
	"sqs-batch":                    {events.MachineWarning, events.MachineDown},
}

func eventBridgeSample(t testing.TB, name string) []byte {
	t.Helper()
	payload, err := os.ReadFile(filepath.Join("testdata", "eventbridge", name+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return payload
}

func TestEventBridgeSamples(t *testing.T) {
	for name, want := range eventBridgeSamples {
		clean := eventBridgeSample(t, name)
		fromNotepad := append([]byte("\ufeff"), bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))...)
		for _, payload := range [][]byte{clean, fromNotepad} {
			signals, err := events.DecodeEventBridge(payload)
			var kinds []events.Kind
			for _, signal := range signals {
				kinds = append(kinds, signal.Kind)
				if (signal.Kind == events.Sweep) == (signal.ProviderID == sampleInstance) || signal.ID == "" ||
					!signal.Time.Equal(time.Date(2026, 11, 3, 3, 12, 45, 0, time.UTC)) {
					t.Errorf("%s: %+v", name, signal)
				}
			}
			if err != nil || !slices.Equal(kinds, want) {
				t.Errorf("%s: %v, %v; want %v", name, kinds, err, want)
			}
		}
	}
}

func TestMalformedEventBridgePayloadsNameTheCause(t *testing.T) {
	const change = `{"source":"aws.ec2","detail-type":"EC2 Instance State-change Notification"`
	for payload, cause := range map[string]string{
		``:                        "JSON",
		`[]`:                      "JSON",
		`null`:                    "source and detail-type",
		`{}`:                      "source and detail-type",
		change:                    "JSON",
		change + `}`:              "detail",
		change + `,"detail":"x"}`: "detail",
		change + `,"detail":{"instance-id":"i-0000abcd"}}`:                  "detail.state",
		change + `,"detail":{"instance-id":"i-*","state":"stopped"}}`:       "not an instance id",
		change + `,"detail":{"instance-id":"\u001b[2J","state":"stopped"}}`: `"\x1b[2J"`,
		`{"Records":[{"messageId":"m","body":"{\"Records\":[]}"}]}`:         `SQS message "m"`,
		change + strings.Repeat(" ", events.MaxSize) + `}`:                  "larger than the limit",
	} {
		signals, err := events.DecodeEventBridge([]byte(payload))
		if len(signals) > 0 || !errors.Is(err, events.ErrMalformed) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.120q: %v, %v; want an error with %q", payload, signals, err, cause)
		}
	}
}

func TestMalformedSQSMessageHidesNoOther(t *testing.T) {
	batch, _ := json.Marshal(map[string][]map[string]string{"Records": {
		{"messageId": "first", "body": "hello"},
		{"messageId": "second", "body": string(eventBridgeSample(t, "instance-terminated"))},
	}})
	signals, err := events.DecodeEventBridge(batch)
	if len(signals) != 1 || !errors.Is(err, events.ErrMalformed) || !strings.Contains(err.Error(), `"first"`) {
		t.Errorf("got %v, %v", signals, err)
	}
}

func TestSQSLimitIsOnEachMessage(t *testing.T) {
	event := string(eventBridgeSample(t, "instance-terminated"))
	payload, _ := json.Marshal(map[string][]map[string]string{"Records": {
		{"messageId": "large", "body": event + strings.Repeat(" ", events.MaxSize)},
		{"messageId": "small", "body": event, "eventSourceARN": "arn:aws:sqs:eu-west-1:123456789012:events.fifo"},
	}})
	batch, _ := events.DecodeSQS(payload)
	if len(batch) != 2 || !errors.Is(batch[0].Err, events.ErrMalformed) || batch[0].FIFO ||
		batch[1].ID != "small" || len(batch[1].Signals) != 1 || !batch[1].FIFO {
		t.Errorf("got %+v", batch)
	}
	if _, ok := events.DecodeSQS(append(payload, strings.Repeat(" ", 6*events.MaxSize)...)); ok {
		t.Error("read a batch that is larger than Lambda delivers")
	}
}

func FuzzDecodeEventBridge(f *testing.F) {
	for name := range eventBridgeSamples {
		f.Add(eventBridgeSample(f, name))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		signals, err := events.DecodeEventBridge(payload)
		if err != nil && (!errors.Is(err, events.ErrMalformed) || strings.ContainsRune(err.Error(), '\x1b')) {
			t.Errorf("error %q", err)
		}
		for _, signal := range signals {
			digits, isMachine := strings.CutPrefix(signal.ProviderID, "aws:///i-")
			if isMachine == (signal.Kind == events.Sweep) || strings.Trim(digits, "0123456789abcdef") != "" {
				t.Errorf("signal %+v", signal)
			}
		}
	})
}
