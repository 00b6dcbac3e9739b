package sim

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/sim/memkube"
)

// requestGrid is the step at which requests arrive. It is coarse enough to hide
// the random jitter of client-go's retries.
const requestGrid = 20 * time.Millisecond

// slowest outlasts the life of a proof, and the time limit of a read.
const slowest = 25 * time.Second

// webhookTimeout is how long the API server waits for an admission webhook by default.
const webhookTimeout = 10 * time.Second

const webhookName = "nodes.policy.example"

var (
	errCrashed = errors.New("the process is gone")
	errRefused = fmt.Errorf("dial tcp: connect: %w", syscall.ECONNREFUSED)
	errWebhook = fmt.Errorf("failed calling webhook %q: failed to call webhook: context deadline exceeded", webhookName)
)

// crash ends an invocation at its nth write. The zero value never does.
type crash struct {
	Write int
	// Kind, if set, picks the first write of that kind instead.
	Kind report.ActionType
	// After lets that write through first.
	After bool
}

// invocation is one process that runs the engine.
type invocation struct {
	*world
	name    string
	started time.Time
	crash   crash
	cancel  context.CancelFunc
	writes  int
	crashed bool
	// saw holds when the cloud last answered about each node's machine.
	saw map[string]time.Time

	// serves marks unmoor run, which does not end by itself.
	serves bool
	// fences marks unmoor fence, which may take twice as long as a sweep.
	fences bool
	ended  time.Time
	done   bool
	report report.Report
	err    error
	logged strings.Builder
}

// invoke starts a process, and returns at once.
func (w *world) invoke(at crash, run func(context.Context, *shared.Engine) (report.Report, error)) *invocation {
	return w.launch(at, func(ctx context.Context, _ *invocation, config shared.Config) (report.Report, error) {
		return run(ctx, shared.New(config))
	})
}

func (w *world) launch(at crash, run func(context.Context, *invocation, shared.Config) (report.Report, error)) *invocation {
	ctx, cancel := context.WithCancel(context.Background())
	in := &invocation{world: w, name: fmt.Sprint("unmoor#", len(w.invocations)+1), started: time.Now(), crash: at, cancel: cancel, saw: map[string]time.Time{}}
	w.invocations = append(w.invocations, in)
	config := shared.Config{
		Kube: w.Client(in), Providers: []providers.Provider{provider{in}}, NoPlaceholder: w.NoPlaceholder, Log: slog.New(slog.DiscardHandler),
	}
	if w.trace != nil {
		config.Log = slog.New(slog.NewTextHandler(&in.logged, nil))
	}
	config.FenceAfter, config.FenceKeepOff = w.FenceAfter, w.FenceKeepOff
	if w.Peculiar == runsUnmoor {
		config.NodeName = nodeName(0)
	}
	if w.Tagged {
		config.ClusterTags = clusterTags
	}
	go func() {
		defer cancel()
		result, err := run(ctx, in, config)
		w.do(func() {
			in.done, in.ended, in.report, in.err = true, time.Now(), result, err
			w.auditReport(in)
			w.wake()
		})
	}()
	return in
}

func (w *world) handle(at crash, signal events.Signal) *invocation {
	return w.invoke(at, func(ctx context.Context, engine *shared.Engine) (report.Report, error) {
		return engine.Handle(ctx, signal)
	})
}

func (w *world) fence(at crash, node string) *invocation {
	in := w.invoke(at, func(ctx context.Context, engine *shared.Engine) (report.Report, error) {
		return engine.Fence(ctx, node)
	})
	in.fences = true
	return in
}

// await runs the world until the invocation has returned.
func (w *world) await(in *invocation) *invocation {
	promised := 3*time.Minute + 5*time.Second
	if in.fences {
		promised += 3 * time.Minute
	}
	if !w.runUntil(time.Until(in.started.Add(promised)), func() bool { return in.done }) {
		w.violate("%s has not returned after %s", in.name, promised)
	}
	return in
}

func (w *world) sweep() *invocation {
	in := w.await(w.handle(crash{}, events.Signal{Kind: events.Sweep}))
	w.lastSweep = in.report
	return in
}

// carry takes a request to its server and the answer back. Each arrives at an
// instant of its own, which decides the order of concurrent requests.
func (in *invocation) carry(ctx context.Context, slow faultKind, what string, serve func(*dice) error) error {
	in.mu.Lock()
	d := in.dice(in.name, what)
	there, back := untilNext(requestGrid)+time.Duration(1+d.below(int(time.Millisecond))), time.Duration(0)
	if in.has(slow, "") && d.oneIn(4) {
		there += pick(d, 0, d.between(0, slowest/5), d.between(0, slowest))
		back = pick(d, 0, d.between(0, slowest/5), d.between(0, slowest))
	}
	crashed := in.crashed
	in.mu.Unlock()
	if crashed || ctx.Err() != nil {
		return errors.Join(errCrashed, ctx.Err())
	}
	// A request that its sender gives up takes effect at once, or never.
	if !travel(ctx, there) && d.oneIn(2) {
		return ctx.Err()
	}
	in.mu.Lock()
	err := serve(d)
	in.mu.Unlock()
	if !travel(ctx, back) {
		return ctx.Err()
	}
	return err
}

func travel(ctx context.Context, takes time.Duration) bool {
	if takes < busyTick {
		time.Sleep(takes)
		return ctx.Err() == nil
	}
	select {
	case <-time.After(takes):
		return true
	case <-ctx.Done():
		return false
	}
}

// Carry implements memkube.Path.
func (in *invocation) Carry(ctx context.Context, request memkube.Request, serve func() error) error {
	if err := in.awaitAdmission(ctx, request); err != nil {
		return err
	}
	var held time.Duration
	err := in.carry(ctx, apiSlow, request.Verb+request.Resource+request.Name, func(d *dice) error {
		if in.slowAnswer != nil {
			held = in.slowAnswer(request)
		}
		if in.onRequest != nil {
			if err := in.onRequest(request); err != nil {
				return err
			}
		}
		if in.has(apiAway, "") || in.has(unmoorCutOff, "") {
			return errRefused
		}
		if !in.has(apiFails, "") || !d.oneIn(12) {
			return serve()
		}
		if d.oneIn(2) {
			_ = serve() // only the answer is lost
		}
		return apierrors.NewTimeoutError("the request did not complete", 0)
	})
	if held > 0 && !travel(ctx, held) {
		return ctx.Err()
	}
	return err
}

// awaitAdmission holds up a write to a Node while a webhook hangs. Its failure
// policy then decides whether the write goes on.
func (in *invocation) awaitAdmission(ctx context.Context, request memkube.Request) error {
	if request.Resource != "nodes" || request.Verb == "get" || request.Verb == "list" || request.Verb == "watch" {
		return nil
	}
	in.mu.Lock()
	fails, ignored := in.has(webhookHangs, ""), in.has(webhookHangsOpen, "")
	in.mu.Unlock()
	switch {
	case !fails && !ignored:
		return nil
	case !travel(ctx, webhookTimeout):
		return ctx.Err()
	case fails:
		return apierrors.NewInternalError(errWebhook)
	}
	return nil
}

// WatchLag implements memkube.Path.
func (in *invocation) WatchLag(resource string) time.Duration {
	d := in.dice(in.name, "watch", resource)
	lag := untilNext(requestGrid) + time.Duration(1+d.below(int(time.Millisecond)))
	if resource == in.stalledWatch {
		return time.Hour
	}
	if in.has(watchLags, "") {
		lag += d.between(0, pick(d, time.Second, slowest, 2*slowest))
	}
	return lag
}

func (in *invocation) sawMachine(id string) {
	if m := in.machineWithID(id); m != nil {
		in.saw[m.node] = time.Now()
	}
}

// Admit implements memkube.Path.
func (in *invocation) Admit(change memkube.Write) error { return in.admit(classify(change)) }

func (in *invocation) admit(wr write) error {
	if in.intercept != nil {
		if err := in.intercept(wr); err != nil {
			return err
		}
	}
	if wr.kind != leaveEvent {
		if in.writes++; in.writes == in.crash.Write || wr.kind == in.crash.Kind && !in.crashed {
			in.log("%s crashes at %s, after it: %t", in.name, wr, in.crash.After)
			in.counts["crash"]++
			in.crashed = true
			in.cancel()
			if !in.crash.After {
				return errCrashed
			}
		}
		in.log("%s: %s", in.name, wr)
		in.wake()
	}
	in.auditWrite(in, wr)
	return nil
}
