package eventfile_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/command/eventfile"
)

const (
	own = `{
  "specversion": "1.0", "id": "1", "source": "/fleet",
  "type": "unmoor.node.silent.v1", "data": {"node": "a"}
}
`
	terminated = `{"id":"1","source":"aws.ec2","detail-type":"EC2 Instance State-change Notification",` +
		`"detail":{"instance-id":"i-0123456789abcdef0","state":"terminated"}}`
	// gcloudLog is the form that `gcloud logging read` prints by default.
	gcloudLog = `---
logName: projects/my-project/logs/cloudaudit.googleapis.com%2Fsystem_event
operation:
  first: true
  last: true
protoPayload:
  '@type': type.googleapis.com/google.cloud.audit.AuditLog
  methodName: compute.instances.hostError
  resourceName: projects/my-project/zones/europe-west1-b/instances/vm-a
  serviceName: compute.googleapis.com
resource:
  labels:
    instance_id: '7'
    project_id: my-project
    zone: europe-west1-b
  type: gce_instance
timestamp: '2026-03-01T02:03:04.5Z'
`
)

var savedForms = map[string][]events.Kind{
	own:                                {events.NodeSilent},
	"\n\n  " + own + terminated + "\n": {events.NodeSilent, events.MachineDown},
	"[" + own + "," + terminated + "]": {events.NodeSilent, events.MachineDown},
	gcloudLog + gcloudLog:              {events.MachineDown, events.MachineDown},
	"# from the ticket\n" + own:        {events.NodeSilent},
	strings.Replace(terminated, `"terminated"`, `"running"`, 1):                                  nil,
	`{"Messages": [{"MessageId": "1", "Body": ` + strconv.Quote(terminated) + `}]}`:              {events.MachineDown},
	`[{"sequence": 1, "parked": "2026-03-01T02:03:04Z", "payload": ` + strconv.Quote(own) + `}]`: {events.NodeSilent},
}

func inUTF16(order unicode.Endianness, mark unicode.BOMPolicy, content string) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(content)
	return encoded
}

func TestEveryWayOfSavingGivesTheSameSignals(t *testing.T) {
	for content, want := range savedForms {
		windows := strings.ReplaceAll(content, "\n", "\r\n")
		for _, saved := range []string{
			content, strings.TrimSpace(content), windows, "\ufeff" + windows,
			inUTF16(unicode.LittleEndian, unicode.UseBOM, windows), inUTF16(unicode.BigEndian, unicode.UseBOM, content),
		} {
			signals, err := eventfile.Read(strings.NewReader(saved))
			if err != nil || !slices.EqualFunc(signals, want, func(s events.Signal, kind events.Kind) bool { return s.Kind == kind }) {
				t.Errorf("%q\ngave %+v, %v; want %v", saved, signals, err, want)
			}
		}
	}
}

func TestBadFileNamesTheCauseAndGivesNoSignal(t *testing.T) {
	aliasBomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		aliasBomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 8))
	}
	for _, test := range []struct{ content, fault string }{
		{"", "holds no event"},
		{"[]\n", "holds no event"},
		{"# nothing\n---\n", "holds no event"},
		{own[:40], "cut short"},
		{own + "\n" + strings.Replace(own, `"a"}`, `"a"},`, 1), "line 9: broken JSON"},
		{strings.Replace(own, `"id"`, "“id”", 1), "line 2: broken JSON"},
		{own + `{"kind": "Pod"}`, "event 2: malformed event: not a CloudEvent"},
		{`{"Messages": [{"Body": "hello"}]}`, "event 1: malformed event"},
		{"Name: db-0\n  Namespace: default\n", "line 2"},
		{"the node died", "plain text"},
		{inUTF16(unicode.LittleEndian, unicode.IgnoreBOM, own), "byte-order mark"},
		{strings.Repeat("[", 100_000), "max depth"},
		{aliasBomb, "aliasing"},
		{`{"id": "` + strings.Repeat("x", events.MaxSize) + `"}`, "limit of 1048576 bytes"},
		{strings.Repeat(own, 50_000), "limit of 4 MiB"},
	} {
		if signals, err := eventfile.Read(strings.NewReader(test.content)); err == nil || !strings.Contains(err.Error(), test.fault) || signals != nil {
			t.Errorf("%.60q gave %d signals and %v, want a word of %s", test.content, len(signals), err, test.fault)
		}
	}
}

func FuzzRead(f *testing.F) {
	for content := range savedForms {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		signals, err := eventfile.Read(strings.NewReader(content))
		for _, signal := range signals {
			if err != nil || signal.Kind != events.Sweep && signal.Node == "" && signal.ProviderID == "" {
				t.Fatalf("gave %+v, with the error %v", signal, err)
			}
		}
	})
}
