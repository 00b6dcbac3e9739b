package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/unmoor/unmoor/internal/base/documents"
	"github.com/unmoor/unmoor/shared/internal/state"
)

var objects = []string{`apiVersion: v1
kind: Node
metadata:
  name: a
  resourceVersion: "10"
  labels:
    city: Zürich
status:
  conditions:
  - type: Ready
    status: "True"
    lastHeartbeatTime: "2026-01-01T03:00:00Z"
`, `apiVersion: v1
kind: Pod
metadata:
  name: pg
  namespace: db
  annotations:
    script: |
      - not an item
      ---
  deletionTimestamp: "2026-01-01T03:59:00Z"
  deletionGracePeriodSeconds: 3600
spec:
  nodeName: a
  volumes:
  - name: data
    persistentVolumeClaim:
      claimName: pg
`, `apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata:
  name: pg-on-a
spec:
  nodeName: a
`}

func list(indent string, items ...string) string {
	var out strings.Builder
	for _, item := range items {
		out.WriteString(indent + "- " + strings.ReplaceAll(strings.TrimSpace(item), "\n", "\n  "+indent) + "\n")
	}
	return "apiVersion: v1\nitems:\n" + out.String() + "kind: List\nmetadata:\n  resourceVersion: \"\"\n"
}

func asJSON(document string) string {
	compact, _ := yaml.YAMLToJSON([]byte(document))
	var out bytes.Buffer
	_ = json.Indent(&out, compact, "", "    ")
	return out.String() + "\n"
}

func read(input string) (*state.Snapshot, error) {
	return Read([]string{"-"}, strings.NewReader(input))
}

func saved(t *testing.T, snapshot *state.Snapshot, err error) string {
	t.Helper()
	var out strings.Builder
	if err == nil {
		err = Write(&out, snapshot)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEveryWayToSaveGivesTheSameSnapshot(t *testing.T) {
	documents := strings.Join(objects, "---\n")
	clean, err := read(documents)
	want := saved(t, clean, err)
	if len(clean.Nodes)+len(clean.Pods)+len(clean.Attachments) != 3 || !clean.Partial["Node"] || !clean.Time.Equal(time.Date(2026, 1, 1, 3, 0, 0, 0, time.UTC)) {
		t.Fatalf("want three objects, partial, at the node's heartbeat and not the pod's deadline:\n%s", want)
	}
	crlf := func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
	utf16 := func(order unicode.Endianness, s string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(s))
		return encoded
	}
	filler := slices.Repeat([]string{"apiVersion: v1\nkind: ConfigMap\ndata:\n  key: " + strings.Repeat("x", 100_000)}, 12)
	long := slices.Concat(objects[:1], filler, objects[1:2], filler, objects[2:])
	typed := strings.NewReplacer(`"kind": "VolumeAttachment",`, "", `"apiVersion": "storage.k8s.io/v1",`, "").Replace(asJSON(objects[2]))
	for name, input := range map[string]string{
		"a List":                    list("", objects...),
		"an indented List":          list("  ", objects...),
		"a long List":               list("", long...),
		"a long, indented List":     list("  ", long...),
		"a JSON List":               asJSON(list("", objects...)),
		"JSON objects":              asJSON(objects[0]) + asJSON(objects[1]) + asJSON(objects[2]),
		"a JSON array":              "[" + asJSON(objects[0]) + "," + asJSON(objects[1]) + "," + asJSON(objects[2]) + "]",
		"the API's own list":        asJSON(objects[0]) + asJSON(objects[1]) + `{"kind": "VolumeAttachmentList", "items": [` + typed + "]}",
		"another order":             objects[2] + "---\n" + objects[0] + "---\n" + objects[1],
		"appended with >>":          list("", objects[0]) + list("", objects[1]) + objects[2],
		"empty documents and Lists": "---\n# nothing\n---\n" + documents + "...\n---\napiVersion: v1\nitems: []\nkind: List\n---\n",
		"CRLF":                      crlf(documents),
		"a byte-order mark":         "\ufeff" + documents,
		"joined files with marks":   "\ufeff" + strings.Join(objects, "\ufeff"),
		"a mark before JSON":        "\ufeff" + asJSON(list("", objects...)),
		"PowerShell":                utf16(unicode.LittleEndian, list("", objects...)),
		"PowerShell's JSON":         utf16(unicode.LittleEndian, asJSON(list("", objects...))),
		"big-endian UTF-16":         utf16(unicode.BigEndian, documents),
		"a paste with prompts":      "```yaml\n$ kubectl get node a -o yaml\n" + objects[0] + "me@box:~$ k get po -o json\n" + asJSON(objects[1]) + "```\n\n```\n" + objects[2] + "```",
		"JSON, then YAML":           asJSON(objects[0]) + "---\n" + objects[1] + "---\n" + objects[2],
		"unknown kinds and fields":  documents + "future: {ratio: 0.5, on: yes}\n---\napiVersion: longhorn.io/v1beta2\nkind: Node\nmetadata: {name: b}\nspec: []\n",
		"times without quotes":      strings.ReplaceAll(documents, `"2026-01-01T03:00:00Z"`, "2026-01-01T03:00:00Z"),
		"an older copy comes last":  documents + "---\n" + strings.NewReplacer(`"10"`, `"9"`, "Zürich", "Bern").Replace(objects[0]),
		"anchors":                   strings.Replace(documents, "  labels:\n    city: Zürich", "  x: &base {city: Zürich}\n  labels:\n    <<: *base", 1),
		"a bug report": "### What happened?\n\nThe pod: it hangs.\n\n---\n[] I have read the docs\n```yaml\n" + objects[0] + "```\nNote: see\nNote: also\n\n1. The pod:\n   ```json\n   " +
			strings.ReplaceAll(asJSON(objects[1]), "\n", "\n   ") + "```\n2. And ```this```:\n   ~~~\n   " + strings.ReplaceAll(objects[2], "\n", "\n   ") + "~~~\nThanks!",
		"a fence closed on the last line": "Help:\n```\n" + strings.TrimSpace(documents) + "```\nThanks: a: lot",
		"a fence inside a string":         strings.Replace(documents, "      ---\n", "      ```\n", 1),
		"kubectl's warnings":              "Warning: v1 Endpoints is deprecated\n" + asJSON(objects[0]) + "[root@box ~]# oc get po -o json\nI0101 03:00:00.1 1 request.go:7] Waited\n" + asJSON(objects[1]) + objects[2],
		"cluster-info dump": asJSON(objects[0]) + "==== START logs for container c of pod db/pg ====\n{\"kind\": \"Node\", \"metadata\": {\"name\": \"b\"}}\n```\n" + strings.Repeat("x", 100_000) +
			"==== END logs for container c of pod db/pg ====\n" + asJSON(objects[1]) + asJSON(objects[2]),
		"a long typed List whose kind comes last": objects[0] + "---\n" + objects[1] + "---\n" + strings.NewReplacer("apiVersion: v1", "apiVersion: storage.k8s.io/v1", "kind: List", "kind: VolumeAttachmentList").Replace(
			list("", slices.Repeat([]string{"metadata: {name: pg-on-a}\nspec: {nodeName: a}\nx: " + strings.Repeat("x", 100_000)}, 12)...)),
		"bad values that no rule reads": strings.NewReplacer("status:\n", "status:\n  nodeInfo: {machineID: 00000000, bootID: 1}\n  images: [{sizeBytes: '***HIDDEN***'}]\n",
			"  volumes:\n", "  overhead: {cpu: lots}\n  volumes:\n").Replace(documents),
		"a snapshot":                  want,
		"a snapshot from PowerShell":  utf16(unicode.LittleEndian, want),
		"a snapshot turned into YAML": func() string { out, _ := yaml.JSONToYAML([]byte(want)); return string(out) }(),
	} {
		t.Run(name, func(t *testing.T) {
			snapshot, err := read(input)
			if got := saved(t, snapshot, err); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}

	folder := t.TempDir()
	for name, content := range map[string]string{
		"a.YAML": objects[0], "db/pod.yml": objects[1], "db/va.json": asJSON(objects[2]), "values.yaml": "replicas: 2", "log.txt": "{{", ".git/x.json": "{{", "._a.yaml": "\x00",
	} {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil || os.WriteFile(path, []byte(content), 0o644) != nil {
			t.Fatal("cannot write", path)
		}
	}
	snapshot, err := Read([]string{folder}, nil)
	if err == nil {
		snapshot.Unread = nil // counts the foreign files
	}
	if got := saved(t, snapshot, err); got != want {
		t.Errorf("a folder gives\n%s", got)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	long := list("", slices.Repeat(objects[:1], 10_000)...)
	snapshot := `{"apiVersion": "unmoor/v1", "kind": "Snapshot", "time": "2026-01-01T03:00:00Z"`
	bomb := "kind: Node\na: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 100_000) + "]"
	for input, want := range map[string]string{
		"":                                "found no Node",
		"apiVersion: v1\nkind: Service\n": "found no Node",
		objects[0] + "---\nkind: Pod\n\tmetadata: x\n":               "stdin: line 15: broken YAML",
		strings.Replace(long, "kind: List", "- a: b: c", 1):          "stdin: line 120003: broken YAML",
		objects[0] + "---\nkind: Pod\nspec:\n  nodeName: [a]\n":      "line 14: Pod: spec.nodeName holds a value of type array, where Kubernetes has string",
		"kind: Pod\nspec: {}\n":                                      "metadata.name is missing",
		"metadata:\n  name: a\n":                                     "has no kind",
		"  kind: Pod\n  kind: Node\n":                                "put a line with --- between objects",
		"Name:         pg-0\nNamespace:    db\nEvents:  <none>\n":    "line 1: this is the text of `kubectl describe`",
		objects[0] + "$ kubectl describe pod\nName:  pg-0\n":         "line 14: this is the text of `kubectl describe`",
		"NAME   READY   STATUS\npg-0   0/1     ContainerCreating\n":  "add `-o yaml`",
		asJSON(objects[2]) + "---\na: b: c\n":                        "line 12: broken YAML",
		"Look:\n```\nName:  pg-0\nNamespace: db\n```\n":              "line 3: this is the text of `kubectl describe`",
		"kind: Node\nmetadata: {name: a, creationTimestamp: noon}\n": "Node a: metadata.creationTimestamp: parsing time",
		"kind: Node\nmetadata: {name: a}\nstatus: {nodeInfo: {machineID: 0}, conditions: [{type: Ready, status: True}]}":        "status.conditions.status holds a value of type bool",
		"kind: Node\nmetadata: {name: a}\nstatus: {conditions: [{type: DiskPressure, lastHeartbeatTime: 2026-01-01 03:00:00}]}": "lastHeartbeatTime: parsing time",
		"please help":          "plain text",
		"\x1f\x8b\x08\x00\x00": "the archive is damaged",
		"\xfd7zXZ\x00":         "xz -dc",
		"PK\x03\x04":           "give its path",
		"\x7fELF\x00":          "not text",
		"k\x00i\x00n\x00d\x00": "not text",
		"{\"items\": [\n{\"kind\": \"X\"},\n{\"kind\":\n\n oops}\n]}": "line 5: broken JSON",
		"{\"items\": [\n{\"kind\": \"X\"},\n{\"kind\":":               "line 3: the JSON is cut short",
		"{\"items\": [\n{\"kind\": \"X\"}":                            "line 2: the JSON is cut short",
		`{"a": ` + strings.Repeat("[", 20_000):                        "exceeded max depth",
		"a: " + strings.Repeat("[", 20_000):                           "exceeded max depth of 10000",
		"kind: Node\na: &a [*a]\n":                                    "limit of 10000 levels",
		bomb:                                                          "larger than the limit of 16 MiB",
		strings.Replace(snapshot, "/v1", "/v2", 1) + "}":              "version unmoor/v2",
		snapshot + `, "pods": [null]}`:                                "damaged",
		snapshot + `, "clouds": {"aws": null}}`:                       "damaged",
		snapshot + "}" + snapshot + "}":                               "give it alone",
	} {
		if _, err := read(input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", input, err, want)
		}
	}
	if _, err := Read([]string{"no-such-file.yaml"}, nil); err == nil || !strings.Contains(err.Error(), "no-such-file.yaml") {
		t.Errorf("a missing file gives %v", err)
	}
}

// endless counts what has been read of it.
type endless struct {
	pattern string
	read    int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.pattern[(e.read+i)%len(e.pattern)]
	}
	e.read += len(p)
	return len(p), nil
}

func TestInputPastALimitIsNotReadToItsEnd(t *testing.T) {
	for start, pattern := range map[string]string{"": "x", "a:\n": " - something long enough to make few lines\n", `{"a": "`: "x", `{"items": [{"a": [`: "1,"} {
		rest := &endless{pattern: pattern}
		_, err := Read([]string{"-"}, io.MultiReader(strings.NewReader(start), rest))
		if err == nil || !strings.Contains(err.Error(), "limit of 16 MiB") || rest.read > 2*documents.MaxSize {
			t.Errorf("%q: got %v after %d bytes", start, err, rest.read)
		}
	}
	sparse := filepath.Join(t.TempDir(), "huge.yaml")
	if os.WriteFile(sparse, nil, 0o644) != nil || os.Truncate(sparse, maxInput+1) != nil {
		t.Fatal("cannot make", sparse)
	}
	if _, err := Read([]string{sparse}, nil); err == nil || !strings.Contains(err.Error(), "huge.yaml: the input is larger than the limit of 8 GiB") {
		t.Errorf("got %v", err)
	}
}

func TestLeasesAreAgedAgainstEachOther(t *testing.T) {
	input := objects[0]
	for name, renewed := range map[string]string{"a": "02:50:00", "b": "02:49:55", "c": "02:40:00"} {
		input += fmt.Sprintf("---\napiVersion: coordination.k8s.io/v1\nkind: Lease\nmetadata: {name: %s, namespace: kube-node-lease}\nspec: {renewTime: 2026-01-01T%s.000000Z}\n", name, renewed)
	}
	if snapshot, err := read(input); err != nil || len(snapshot.Leases) != 1 || snapshot.Leases[0].Name != "c" {
		t.Errorf("only c has missed a heartbeat: %v %v", snapshot, err)
	}
}

func TestOlderAndNewerKindsAreDiagnostics(t *testing.T) {
	snapshot, err := read(objects[0] + `---
{apiVersion: v1, kind: Endpoints, metadata: {name: kube-dns, namespace: kube-system}, subsets: [{addresses: [{}, {}], notReadyAddresses: [{}]}]}
---
{apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: e}, regarding: {kind: Pod, name: pg}, reason: FailedMount, note: bad superblock}
`)
	if got := saved(t, snapshot, err); len(snapshot.DNS) != 1 || len(snapshot.DNS[0].Endpoints) != 2 || !strings.Contains(got, "bad superblock") {
		t.Error(got)
	}
}

func TestDamagedInputGivesASnapshotOrAnError(t *testing.T) {
	whole := []string{list("", objects...), asJSON(list("", objects...)), strings.Join(objects, "---\n")}
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "2000"), flag.Set("rapid.nofailfile", "true")); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		input := rapid.SampledFrom(whole).Draw(t, "input")
		from := rapid.IntRange(0, len(input)).Draw(t, "from")
		to := rapid.IntRange(from, len(input)).Draw(t, "to")
		noise := rapid.StringMatching(`[-:{}\[\]"&*!\n ,a0]{0,4}`).Draw(t, "noise")
		if snapshot, err := read(input[:from] + noise + input[to:]); (snapshot == nil) == (err == nil) {
			t.Fatalf("got %v and %v", snapshot, err)
		}
	})
}
