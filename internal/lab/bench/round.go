package main

import (
	"fmt"
	"log"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/tools/cache"

	"github.com/unmoor/unmoor/internal/lab"
	"github.com/unmoor/unmoor/internal/lab/cloud"
	"github.com/unmoor/unmoor/internal/lab/scenarios"
)

// method is who repairs.
type method struct {
	named
	title string
	// passive methods leave the work to Kubernetes' timers.
	passive bool
}

var (
	alone  = method{named{"alone"}, "Kubernetes alone", true}
	taint  = method{named{"taint"}, "Taint at death", true}
	floor  = method{named{"floor"}, "Floor", false}
	unmoor = method{named{"unmoor"}, "unmoor", false}

	methods = []method{alone, taint, floor, unmoor}
)

// speed is how long the cloud takes to attach a disk, and to detach one.
type speed struct {
	named
	each time.Duration
}

var speeds = []speed{{named{"instant"}, 0}, {named{"slow"}, 10 * time.Second}}

// stagger keeps a round's repairs apart. It does not divide the heartbeat period,
// so that the nodes' Leases do not run out together either.
const stagger = 2300 * time.Millisecond

// round is all the runs of one method at one speed. It has a control plane to
// itself, and each run has its own two nodes there.
type round struct {
	*bench
	method method
	speed  speed

	mu      sync.Mutex
	results map[string]result
}

type result struct{ fromDeath, fromProof sample }

func (b *bench) newRound(method method, speed speed) *round {
	return &round{bench: b, method: method, speed: speed, results: map[string]result{}}
}

// play calls ready before the first run, and struck once the last machine is dead.
func (r *round) play(t lab.T, cl *lab.Cloud, ready, struck func()) {
	cl.Model.SetBehaviour(cloud.Behaviour{AttachTime: r.speed.each, DetachTime: r.speed.each})
	// Healthy nodes keep the dead ones under the third that engages the brake.
	for i := range r.runs * len(r.situations) {
		cl.AddNode(fmt.Sprint(r.method, "-bystander-", i))
	}
	if r.method == unmoor {
		launchDaemon(cl.Cluster())
	}
	ready()

	var striking, running sync.WaitGroup
	// Drift, the last, goes first: its sweeps would repair the others too.
	for _, s := range slices.Backward(r.situations) {
		for i := 0; i < r.runs && (r.method != taint || !s.alive); i++ {
			striking.Add(1)
			running.Go(func() {
				w := scenarios.NewWorld(t, cl)
				w.RunDB()
				r.run(w, s, heartbeatPeriod*time.Duration(2*i+1)/time.Duration(2*r.runs), striking.Done)
			})
			time.Sleep(stagger)
		}
	}
	striking.Wait()
	struck()
	running.Wait()
}

// run strikes so long after a heartbeat, and waits for the pod.
func (r *round) run(w *scenarios.World, s situation, phase time.Duration, struck func()) {
	c := w.Cluster()
	if s.silence > 0 {
		moment := w.A.LastHeartbeat().Add(phase)
		for moment.Before(time.Now()) {
			moment = moment.Add(heartbeatPeriod)
		}
		sleepUntil(moment)
	}
	death := time.Now()
	if r.method == taint {
		w.A.Stop() // The taint must not come before the death, nor after the Node's deletion.
		w.A.TaintOutOfService()
	}
	s.strike(w)
	proof := time.Now()
	if s.silence > 0 {
		proof = w.A.LastHeartbeat().Add(s.silence)
	}
	struck()

	switch {
	case r.method == floor:
		sleepUntil(proof)
		s.floor(script{w.Cloud, w.A, w.B, w.DB})
	case r.method == unmoor && s.alive:
		c.Launch(c.Command("sweep"))
	}
	fromDeath := awaitPods(c, death, r.limit, w.DB)
	log.Printf("%s, %s cloud, %s: %s s", r.method, r.speed, s, sample{fromDeath}.format(2))

	r.mu.Lock()
	defer r.mu.Unlock()
	all := r.results[s.name]
	r.results[s.name] = result{append(all.fromDeath, fromDeath), append(all.fromProof, fromDeath-proof.Sub(death).Seconds())}
}

func launchDaemon(c *lab.Cluster) *lab.Child {
	daemon := c.Launch(c.Command("run", "--listen=127.0.0.1:0"))
	daemon.WaitForLog("swept")
	return daemon
}

// awaitPods returns the seconds from a moment until every workload runs with its
// volumes. It is woken by the pods' changes, so it neither lags nor costs CPU time.
func awaitPods(c *lab.Cluster, since time.Time, limit time.Duration, workloads ...*lab.Workload) float64 {
	changed := make(chan struct{}, 1)
	pods := c.Informers.Core().V1().Pods().Informer()
	handler, err := pods.AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, _ any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}})
	c.Must(err)
	defer func() { c.Must(pods.RemoveEventHandler(handler)) }()

	overdue := time.After(time.Until(since.Add(limit)))
	for _, workload := range workloads {
		for workload.RunningOn() == "" {
			select {
			case <-changed:
			case <-overdue:
				c.Must(c.Plane.Err())
				return never
			}
		}
	}
	return time.Since(since).Seconds()
}
