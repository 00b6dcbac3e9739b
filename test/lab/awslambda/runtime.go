// Package awslambda runs a function's binary as AWS Lambda does, with the
// services that lie between it and a lab cluster.
//
//	eks := awslambda.StartEKS(t, c, c.Plane.Config())
//	f := awslambda.Launch(t, c, bootstrap, eks.Env()...)
//	result := f.Invoke(awslambda.StateChange(instance, "terminated", time.Now()))
package awslambda

import (
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"sync"
	"time"

	"github.com/unmoor/unmoor/test/lab"
)

// Timeout is the one that infra/aws gives the function.
const Timeout = 4 * time.Minute

// Outcome is how an invocation ended. Lambda retries an event after any but Answered.
type Outcome string

// The outcomes.
const (
	Answered Outcome = "response"
	Failed   Outcome = "error"
	// TimedOut ends the process.
	TimedOut Outcome = "timeout"
	Exited   Outcome = "exit"
)

// Result is the end of an invocation.
type Result struct {
	Outcome Outcome
	// Payload is the answer, or the error document.
	Payload []byte
}

func (r Result) String() string { return string(r.Outcome) + " " + string(r.Payload) }

// Function is one execution environment. It takes one invocation at a time.
type Function struct {
	*lab.Child
	// Startup is the time from the launch to the first request for an event.
	Startup time.Duration

	next          chan invocation
	ready, exited chan struct{}
	// results maps the id of each open invocation to a chan Result.
	results sync.Map
}

type invocation struct {
	id       string
	payload  []byte
	deadline time.Time
}

// Launch starts a binary with the cluster's clouds and further variables, and
// returns once it asks for an event.
func Launch(t lab.T, c *lab.Cluster, bootstrap string, env ...string) *Function {
	t.Helper()
	f := &Function{next: make(chan invocation), ready: make(chan struct{}), exited: make(chan struct{})}
	markReady := sync.OnceFunc(func() { close(f.ready) })
	routes := http.NewServeMux()
	routes.HandleFunc("GET /2018-06-01/runtime/invocation/next", func(w http.ResponseWriter, r *http.Request) {
		markReady()
		f.serveNext(w, r)
	})
	for _, outcome := range []Outcome{Answered, Failed} {
		routes.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/"+string(outcome), func(w http.ResponseWriter, r *http.Request) {
			f.serveResult(w, r, outcome)
		})
	}
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)

	cmd := exec.Command(bootstrap)
	cmd.Env = append(append(c.Env(), "KUBECONFIG=", "AWS_LAMBDA_RUNTIME_API="+server.Listener.Addr().String()), env...)
	began := time.Now()
	f.Child = c.Launch(cmd)
	go func() {
		f.Wait()
		close(f.exited)
	}()
	select {
	case <-f.ready:
		f.Startup = time.Since(began)
	case <-f.exited:
		t.Fatalf("the function ended before it asked for an event:\n%s", f.Stderr())
	case <-time.After(time.Minute):
		t.Fatalf("the function does not ask for an event:\n%s", f.Stderr())
	}
	return f
}

// Invoke waits for the end of one invocation.
func (f *Function) Invoke(payload []byte) Result { return f.InvokeWithin(Timeout, payload) }

// InvokeWithin is Invoke with a timeout of the caller's.
func (f *Function) InvokeWithin(timeout time.Duration, payload []byte) Result {
	call := invocation{id: rand.Text(), payload: payload, deadline: time.Now().Add(timeout)}
	result, overdue := make(chan Result, 1), time.After(timeout)
	f.results.Store(call.id, result)
	for next := f.next; ; next = nil {
		select {
		case next <- call:
		case r := <-result:
			return r
		case <-f.exited:
			return Result{Outcome: Exited}
		case <-overdue:
			f.Kill()
			return Result{Outcome: TimedOut}
		}
	}
}

func (f *Function) serveNext(w http.ResponseWriter, r *http.Request) {
	select {
	case call := <-f.next:
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", call.id)
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(call.deadline.UnixMilli(), 10))
		_, _ = w.Write(call.payload)
	case <-r.Context().Done():
	}
}

func (f *Function) serveResult(w http.ResponseWriter, r *http.Request, outcome Outcome) {
	payload, err := io.ReadAll(r.Body)
	result, open := f.results.LoadAndDelete(r.PathValue("id"))
	if err != nil || !open {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	result.(chan Result) <- Result{outcome, payload}
	w.WriteHeader(http.StatusAccepted)
}
