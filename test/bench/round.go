package main

import (
	"fmt"
	"log"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/tools/cache"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/scenarios"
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
	var runs []run
	for _, s := range r.situations {
		for i := 0; i < r.runs && (r.method != taint || !s.alive); i++ {
			runs = append(runs, run{
				World: scenarios.NewWorld(t, cl), situation: s, phase: heartbeatPeriod * time.Duration(2*i+1) / time.Duration(2*r.runs),
			})
			each := &runs[len(runs)-1]
			each.crowd = each.AddCrowd(each.A, r.crowd)
			each.AddDB(each.A)
		}
	}
	for _, each := range runs {
		each.DB.WaitRunningOn(each.A)
	}
	if r.method == unmoor {
		scenarios.LaunchRun(cl.Cluster())
	}
	ready()

	var striking, running sync.WaitGroup
	// The situations with the longest waits are last in the table, and go first.
	for _, each := range slices.Backward(runs) {
		striking.Add(1)
		running.Go(func() { r.measure(each, striking.Done) })
		time.Sleep(stagger)
	}
	striking.Wait()
	struck()
	running.Wait()
}

// run is one strike, which comes so long after a heartbeat.
type run struct {
	*scenarios.World
	crowd     *lab.Workload
	situation situation
	phase     time.Duration
}

// measure strikes, and waits for the pod.
func (r *round) measure(each run, struck func()) {
	w, s, c := each.World, each.situation, each.Cluster()
	if s.silence > 0 {
		moment := w.A.LastHeartbeat().Add(each.phase)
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
	if silent := w.A.LastHeartbeat().Add(s.silence); s.silence > 0 && silent.After(proof) {
		proof = silent
	}
	struck()

	var chores sync.WaitGroup
	defer chores.Wait()
	if r.method == floor {
		sleepUntil(proof)
		s.floor(script{cloud: w.Cloud, dead: w.A, spare: w.B, db: w.DB, crowd: each.crowd, chores: &chores})
	}
	fromDeath := awaitPods(c, death, r.limit, w.DB)
	log.Printf("%s, %s cloud, %s: %s s", r.method, r.speed, s, sample{fromDeath}.format(2))

	r.mu.Lock()
	defer r.mu.Unlock()
	all := r.results[s.name]
	r.results[s.name] = result{append(all.fromDeath, fromDeath), append(all.fromProof, fromDeath-proof.Sub(death).Seconds())}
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
