// Package sim drives the real engine through seeded histories of faults, against
// the lab's cloud model and an in-memory cluster, on the fake clock of
// testing/synctest. docs/simulation.md describes the method.
package sim

import (
	"fmt"
	"hash/fnv"
	"math/bits"
	"math/rand/v2"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/sim/memkube"
)

// The controllers run this often while anything changes, and less often otherwise.
const (
	busyTick = 100 * time.Millisecond
	idleTick = time.Second
)

// world is a cluster, its cloud and the engine's invocations.
type world struct {
	setup
	// mu is held by whatever runs: a step of the controllers, or one request.
	mu    sync.Mutex
	began time.Time
	woken chan struct{}
	busy  bool

	*memkube.Cluster
	model    *cloud.Model
	machines []*machine
	// workloads starts with those of the setup, and ends with its crowd.
	workloads []*workload
	named     map[string]*workload
	controllers
	attachDetach
	attacher
	cloudAPI
	audit

	// troubles holds when each passing fault ends.
	troubles map[trouble]time.Time
	// The API server's last absence began at apiGone, and ends at apiBack.
	apiGone, apiBack time.Time
	invocations      []*invocation
	lastSweep        report.Report
	// service is unmoor run, if it is meant to be running. updates are all the findings that it has given.
	service       *invocation
	sweepInterval time.Duration
	updates       []report.Finding
	hooks
	// trace is kept only if it is not nil.
	trace      []string
	lastTraced string
}

// hooks let a named test choose the moment of a fault. Each may be nil.
type hooks struct {
	// intercept sees each of the engine's writes first, and may refuse it.
	intercept func(write) error
	// onRequest sees each request to the API server as it arrives, and may refuse it.
	onRequest func(memkube.Request) error
	// slowAnswer says how long the answer to a request that has been served is held up.
	slowAnswer func(memkube.Request) time.Duration
	// readsTake holds up every answer to a read of the cloud.
	readsTake time.Duration
	// disksUnread fails every read of a disk.
	disksUnread bool
	// stalledWatch is a resource whose watch shows no more changes.
	stalledWatch string
}

// newWorld returns once the pods run. It must be called in a synctest bubble.
func newWorld(s setup, traced bool) *world {
	w := &world{
		setup: s, began: time.Now(), woken: make(chan struct{}, 1),
		Cluster: memkube.New(), model: cloud.New(100), troubles: map[trouble]time.Time{}, named: map[string]*workload{},
		controllers: newControllers(), attachDetach: newAttachDetach(), attacher: attacher{tasks: map[string]*task{}}, audit: newAudit(),
	}
	w.Watch, w.ClockAhead, w.RealKubelet = w.observe, s.ServerAhead, false
	for i := range s.NodeCount {
		w.addMachine(nodeName(i)).readyAt = w.began
	}
	for i, kind := range s.Workloads {
		w.addWorkload(i, kind)
	}
	for i := range s.Crowd {
		w.addPod(w.newWorkload(i, stateless), nodeName(0))
	}
	w.run(3 * time.Second)
	w.RealKubelet = s.RealKubelet
	w.model.SetLocksMachine(s.LocksMachine)
	w.model.SetBehaviour(cloud.Behaviour{AttachTime: s.AttachTime, DetachTime: s.DetachTime})
	if traced {
		w.trace = []string{}
	}
	return w
}

func nodeName(i int) string { return fmt.Sprint("node-", i) }

// run lets time pass.
func (w *world) run(duration time.Duration) { w.runUntil(duration, func() bool { return false }) }

// runUntil reports whether done came true within the limit.
func (w *world) runUntil(limit time.Duration, done func() bool) bool {
	end := time.Now().Add(limit)
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for {
		w.mu.Lock()
		w.step()
		finished, tick := done(), idleTick
		if w.busy {
			w.busy, tick = false, busyTick
		}
		for _, m := range w.machines {
			if until := time.Until(m.nextBeat); until > 0 {
				tick = min(tick, until)
			}
		}
		w.mu.Unlock()
		if finished || !time.Now().Before(end) {
			return finished
		}
		timer.Reset(min(tick, time.Until(end)))
		select {
		case <-timer.C:
		case <-w.woken:
			time.Sleep(untilNext(busyTick))
		}
	}
}

func (w *world) step() {
	w.stepCloud()
	for _, m := range w.machines {
		w.stepPower(m)
		w.stepKubelet(m)
	}
	w.stepControllers()
	w.stepWorkloads()
	w.stepAttachDetach()
	w.stepAttacher()
	w.stepService()
	w.auditMounts()
}

// serverTime is the API server's clock, which the controllers and the cloud share.
func (w *world) serverTime() time.Time { return time.Now().Add(w.ClockAhead) }

// do changes the world from outside.
func (w *world) do(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

func (w *world) observe(old, current metav1.Object) {
	w.watchNodes(old, current)
	w.noteChange(old, current)
	if w.trace != nil {
		w.traceChange(old, current)
	}
	w.busy = w.busy || !isHeartbeat(current)
}

func untilNext(interval time.Duration) time.Duration {
	return time.Until(time.Now().Truncate(interval).Add(interval))
}

func due(at time.Time) bool { return !at.IsZero() && !time.Now().Before(at) }

// dice depend on what they are thrown for and when, and not on earlier throws,
// so the order in which goroutines come to them does not matter.
type dice struct{ source rand.PCG }

func (w *world) dice(about ...string) *dice {
	hash := fnv.New64a()
	for _, word := range about {
		hash.Write([]byte(word))
	}
	var d dice
	d.source.Seed(hash.Sum64(), bits.RotateLeft64(w.Seed, 24)+uint64(time.Since(w.began)/requestGrid))
	return &d
}

func (d *dice) below(n int) int { return int(d.source.Uint64() % uint64(n)) }

func (d *dice) oneIn(n int) bool { return d.below(n) == 0 }

// between is a whole number of busy ticks.
func (d *dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.below(int((most-least)/busyTick)+1))*busyTick
}

func pick[T any](d *dice, from ...T) T { return from[d.below(len(from))] }
