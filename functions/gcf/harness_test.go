package gcf_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/fronts/gcpfront"
	"github.com/unmoor/unmoor/test/lab/process"
	"github.com/unmoor/unmoor/test/lab/tools"
)

type object = map[string]any

// world is a database on the first of two Compute Engine nodes.
type world struct {
	*lab.Cluster
	t     *testing.T
	cloud *lab.Cloud
	node  *lab.Node
	db    *lab.Workload
}

func newWorld(t *testing.T, edits ...func(*lab.Spec)) *world {
	t.Helper()
	w := &world{Cluster: lab.Start(t), t: t}
	w.cloud = w.AddCloud(lab.Serve(gcpfront.Start))
	w.node = w.cloud.AddNode("node-a")
	w.cloud.AddNode("node-b")
	w.db = w.cloud.AddStatefulSet("db", w.node, edits...)
	w.db.WaitRunningOn(w.node)
	return w
}

// kill ends the database's machine in the given way, and saves the wait for its Lease.
func (w *world) kill(how func(*lab.Node)) {
	w.t.Helper()
	how(w.node)
	w.node.Backdate(40 * time.Second)
}

// wantNoWrite overlooks only Events and unmoor's own records.
func (w *world) wantNoWrite() {
	w.t.Helper()
	if len(slices.DeleteFunc(w.Writes(), lab.Write.OnlyRecords)) > 0 || len(w.cloud.Detaches()) > 0 {
		w.t.Errorf("the function wrote %v and detached %v", w.Writes(), w.cloud.Detaches())
	}
}

// function is a running instance, behind the framework's HTTP server.
type function struct {
	*lab.Child
	world *world
	url   string
}

// start runs cmd/unmoor-gcf with the lab's kubeconfig and key, and further variables.
func (w *world) start(env ...string) *function {
	w.t.Helper()
	binary, err := tools.Build("cmd/unmoor-gcf")
	w.Must(err)
	return w.startBinary(binary, env...)
}

func (w *world) startBinary(binary string, env ...string) *function {
	w.t.Helper()
	ports, err := process.FreePorts(1)
	w.Must(err)
	address := fmt.Sprint("127.0.0.1:", ports[0])
	cmd := exec.Command(binary)
	cmd.Env = slices.Concat(w.Env(), []string{"HOST=127.0.0.1", fmt.Sprint("PORT=", ports[0])}, env)
	f := &function{Child: w.Launch(cmd), world: w, url: "http://" + address}
	w.t.Cleanup(func() {
		if w.t.Failed() {
			w.t.Logf("the function's log:\n%s", f.Stderr())
		}
	})
	w.WaitFor("the function to listen", func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil || f.Exited()
	})
	return f
}

// delivery is an HTTP request as Google sends it.
type delivery struct {
	header http.Header
	body   []byte
}

func toJSON(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

func binaryMode(eventType string, data []byte) delivery {
	return delivery{body: data, header: http.Header{
		"Content-Type": {"application/json"}, "Ce-Specversion": {"1.0"}, "Ce-Id": {"1380441772"},
		"Ce-Source": {"//googleapis.com/projects/" + gcpfront.Project}, "Ce-Type": {eventType},
	}}
}

func viaPubSub(data []byte, published time.Time) delivery {
	return binaryMode("google.cloud.pubsub.topic.v1.messagePublished", toJSON(object{
		"subscription": "projects/" + gcpfront.Project + "/subscriptions/eventarc-unmoor",
		"message":      object{"data": data, "messageId": "1380441772", "publishTime": published},
	}))
}

func viaSink(entry object) delivery { return viaPubSub(toJSON(entry), time.Now()) }
func viaEventarc(entry object) delivery {
	return binaryMode("google.cloud.audit.log.v1.written", toJSON(entry))
}
func sweepOf(scheduled time.Time) delivery { return viaPubSub([]byte(`{"unmoor":"sweep"}`), scheduled) }

// structured puts the headers into the body, as `curl` users and saved events have them.
func (d delivery) structured() delivery {
	event := object{"data": json.RawMessage(d.body)}
	for name := range d.header {
		if attribute, ok := strings.CutPrefix(strings.ToLower(name), "ce-"); ok {
			event[attribute] = d.header.Get(name)
		}
	}
	return delivery{http.Header{"Content-Type": {"application/cloudevents+json"}}, toJSON(event)}
}

// logged is the entry that ends an operation on a machine.
func logged(method, machine string) object {
	return object{
		"logName": "projects/" + gcpfront.Project + "/logs/cloudaudit.googleapis.com%2Factivity", "insertId": "k3f9q2", "timestamp": time.Now(),
		"resource":  object{"type": "gce_instance", "labels": object{"project_id": gcpfront.Project, "zone": gcpfront.DefaultZone}},
		"operation": object{"last": true},
		"protoPayload": object{
			"methodName":   method,
			"resourceName": "projects/" + gcpfront.ProjectNumber + "/zones/" + gcpfront.DefaultZone + "/instances/" + machine,
		},
	}
}

func with(entry object, field string, value any) object {
	entry[field] = value
	return entry
}

type answer struct {
	report.Report
	Error  string
	status int
	body   string
}

func (a answer) has(code report.Code, result report.Result) bool {
	return slices.ContainsFunc(a.Findings, func(f report.Finding) bool { return f.Code == code && (result == "" || f.Has(result)) })
}

func (f *function) request(d delivery) *http.Request {
	request, _ := http.NewRequestWithContext(f.world.Context(), http.MethodPost, f.url, bytes.NewReader(d.body))
	request.Header = d.header.Clone()
	return request
}

func (f *function) send(d delivery) answer {
	response, err := http.DefaultClient.Do(f.request(d))
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	got := answer{status: response.StatusCode, body: string(body)}
	_ = json.Unmarshal(body, &got) // A refusal is plain text.
	return got
}

// handled delivers an event that must be dealt with.
func (f *function) handled(d delivery) answer {
	f.world.t.Helper()
	got := f.send(d)
	if got.status != http.StatusOK || got.Error != "" {
		f.world.t.Fatalf("status %d, want the event handled: %s", got.status, got.body)
	}
	return got
}

// dropped delivers an event that must be acknowledged, with its cause logged as an error.
func (f *function) dropped(d delivery, cause string) {
	f.world.t.Helper()
	if got := f.send(d); got.status != http.StatusOK || !strings.Contains(got.Error, cause) {
		f.world.t.Fatalf("status %d, want the event dropped for %q: %s", got.status, cause, got.body)
	}
	f.waitLogged("ERROR", cause)
}

// leftToSweeps delivers an event that cannot be finished, and must be acknowledged all the same.
func (f *function) leftToSweeps(d delivery) {
	f.world.t.Helper()
	if got := f.send(d); got.status != http.StatusOK || got.Error == "" {
		f.world.t.Fatalf("status %d, want the event acknowledged unfinished: %s", got.status, got.body)
	}
	f.waitLogged("WARNING", "to the next sweep")
}

// handledAfter delivers an event once. It must change nothing in its first
// so many calls to the cloud, after which mend is called, and then be dealt with.
func (f *function) handledAfter(d delivery, calls int, mend func()) {
	f.world.t.Helper()
	before := len(f.world.cloud.Model.Calls())
	answered := make(chan answer, 1)
	go func() { answered <- f.send(d) }()
	f.world.WaitFor("the function to keep asking", func() bool { return len(f.world.cloud.Model.Calls()) > before+calls })
	f.world.wantNoWrite()
	mend()
	if got := <-answered; got.status != http.StatusOK || got.Error != "" {
		f.world.t.Fatalf("status %d, want the event handled: %s", got.status, got.body)
	}
}

// waitLogged reads the log as Cloud Logging does.
func (f *function) waitLogged(severity, words string) {
	f.world.t.Helper()
	f.world.WaitFor(fmt.Sprintf("%q at severity %s", words, severity), func() bool {
		return slices.ContainsFunc(strings.Split(f.Stderr(), "\n"), func(line string) bool {
			var entry object
			return json.Unmarshal([]byte(line), &entry) == nil && entry["severity"] == severity && entry["message"] != nil &&
				strings.Contains(fmt.Sprint(entry), words)
		})
	})
}
