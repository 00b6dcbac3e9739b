package service

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
)

// world is a cluster on Hetzner, which pushes no events, with a database on node-a.
type world struct {
	*lab.Cluster
	t       *testing.T
	hetzner *lab.Cloud
	a, b    *lab.Node
	db      *lab.Workload
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{Cluster: lab.Start(t), t: t}
	w.hetzner = w.AddCloud(lab.Serve(hetznerfront.Start))
	w.a, w.b = w.hetzner.AddNode("node-a"), w.hetzner.AddNode("node-b")
	w.db = w.hetzner.AddStatefulSet("db", w.a)
	w.db.WaitRunningOn(w.a)
	return w
}

func (w *world) cloudCalls() int { return len(w.hetzner.Model.Calls()) }

// expectNoWrite overlooks only Events and unmoor's own records.
func (w *world) expectNoWrite() {
	w.t.Helper()
	writes := slices.DeleteFunc(w.Writes(), lab.Write.OnlyRecords)
	if detaches := w.hetzner.Detaches(); len(writes) > 0 || len(detaches) > 0 {
		w.t.Errorf("wrote %v, and detached %v", writes, detaches)
	}
}

// daemon is a running `unmoor run`, `relay` or `subscribe`.
type daemon struct {
	*lab.Child
	w *world
}

func (w *world) launch(verb string, env ...string) *daemon {
	cmd := w.Command(verb, "--listen", "127.0.0.1:0")
	cmd.Env = append(cmd.Env, env...)
	d := &daemon{Child: w.Launch(cmd), w: w}
	w.t.Cleanup(func() {
		if w.t.Failed() {
			w.t.Logf("the log of %s:\n%s", verb, d.Stderr())
		}
	})
	return d
}

// start returns once the process is ready.
func (w *world) start(verb string, env ...string) *daemon {
	w.t.Helper()
	d := w.launch(verb, env...)
	d.waitForLog("serving health and metrics")
	d.waitForStatus("/readyz", http.StatusOK)
	return d
}

func (d *daemon) waitFor(what string, done func() bool) {
	d.w.t.Helper()
	d.w.WaitFor(what, func() bool {
		if d.Exited() && !done() {
			d.w.t.Fatalf("ended with %d before %s", d.ExitCode(), what)
		}
		return done()
	})
}

func (d *daemon) waitForLog(words string) {
	d.w.t.Helper()
	d.waitFor("the log to say "+words, func() bool { return strings.Contains(d.Stderr(), words) })
}

func (d *daemon) waitForStatus(path string, want int) {
	d.w.t.Helper()
	d.waitFor(path+" to answer "+http.StatusText(want), func() bool {
		status, _ := d.get(path)
		return status == want
	})
}

// waitForMetric waits until the series is above zero.
func (d *daemon) waitForMetric(series string) {
	d.w.t.Helper()
	d.waitFor("the metric "+series, func() bool { return d.metric(series) > 0 })
}

var servingAt = regexp.MustCompile(`serving health and metrics.*(127\.0\.0\.1:\d+)`)

func (d *daemon) address() string { return servingAt.FindStringSubmatch(d.Stderr())[1] }

func (d *daemon) get(path string) (status int, body string) {
	d.w.t.Helper()
	response, err := http.Get("http://" + d.address() + path)
	d.w.Must(err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	d.w.Must(err)
	return response.StatusCode, string(content)
}

func (d *daemon) metric(series string) float64 {
	d.w.t.Helper()
	_, page := d.get("/metrics")
	for line := range strings.Lines(page) {
		if number, ok := strings.CutPrefix(line, series+" "); ok {
			return value(strconv.ParseFloat(strings.TrimSpace(number), 64))
		}
	}
	return 0
}

func (d *daemon) terminate() {
	d.w.t.Helper()
	d.Signal(syscall.SIGTERM)
	if d.Finish().ExitCode() != 0 || d.Stdout() != "" {
		d.w.t.Errorf("after SIGTERM: exit code %d, output %q", d.ExitCode(), d.Stdout())
	}
}

// event is written out as another system would, without unmoor's encoder.
func event(id, kind string, age time.Duration, node *lab.Node) []byte {
	return value(json.Marshal(map[string]any{
		"specversion": "1.0", "id": id, "source": "/fleet", "type": "unmoor." + kind + ".v1", "time": time.Now().Add(-age),
		"data": map[string]string{"node": node.Name, "providerID": "hcloud://" + strconv.FormatInt(node.Machine.Num, 10)},
	}))
}

func value[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
