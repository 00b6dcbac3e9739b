package main

import (
	"fmt"
	"log"
	"slices"
	"sync"
	"time"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/scenarios"
)

const (
	volumesPerMachine = 3
	fleetLimit        = 10 * time.Minute
	// mostMachines is how many nodes the scheduler is sure to consider for a pod.
	mostMachines = 100
)

// loss is how a fleet's recovery went.
type loss struct {
	fromDeath, fromProof sample
	calls, throttled     int
}

// fleet destroys many machines at once, with no cloud event. Their Nodes stay.
func (b *bench) fleet() {
	var rows [][]string
	for _, v := range b.vendors {
		var script, ours loss
		var building, playing sync.WaitGroup
		var turn sync.Mutex
		building.Add(2)
		for method, result := range map[method]*loss{floor: &script, unmoor: &ours} {
			playing.Go(func() {
				defer turn.Unlock()
				lab.Play(func(t lab.T) {
					f := b.buildFleet(t, v)
					building.Done()
					building.Wait()
					turn.Lock()
					log.Printf("fleet on %s: %s", v, method)
					*result = f.lose(v, method)
				})
			})
		}
		playing.Wait()
		rows = append(rows, []string{
			v.name, script.fromDeath.format(1), ours.fromDeath.format(1), script.fromProof.format(1), ours.fromProof.format(1),
			times(ours.fromProof, script.fromProof), fmt.Sprint(ours.calls), fmt.Sprint(ours.throttled),
		})
	}
	b.print(fmt.Sprintf("Seconds until the last pod runs, after %d machines with %d volumes are destroyed at once.", b.machines, b.machines*volumesPerMachine),
		[]string{"Cloud", "Floor from death", "unmoor from death", "Floor from first proof", "unmoor from first proof", "Ratio", "Cloud calls", "Throttled"}, rows)
}

type fleet struct {
	*lab.Cloud
	doomed []*lab.Node
	dbs    []*lab.Workload
}

func (b *bench) buildFleet(t lab.T, v vendor) fleet {
	log.Printf("fleet on %s: building a cluster", v)
	f := fleet{Cloud: startCloud(t, v)}
	// The heartbeats are spread over their period.
	start := time.Now()
	for i := range b.machines {
		sleepUntil(start.Add(min(heartbeatPeriod/time.Duration(b.machines), 100*time.Millisecond) * time.Duration(i)))
		f.doomed = append(f.doomed, f.AddNode(fmt.Sprint("spot-", i)))
	}
	for i, node := range f.doomed {
		f.dbs = append(f.dbs, f.AddStatefulSet(fmt.Sprint("db-", i), node, func(spec *lab.Spec) {
			spec.Disks = make([]cloud.Disk, volumesPerMachine)
		}))
	}
	for i, db := range f.dbs {
		db.WaitRunningOn(f.doomed[i])
	}
	// Only now: with more nodes, the scheduler would pass over a pod's preferred one.
	for i := range b.machines {
		f.AddNode(fmt.Sprint("spare-", i))
	}
	return f
}

func (f fleet) lose(v vendor, method method) loss {
	c := f.Cluster()
	if method == unmoor {
		scenarios.LaunchRun(c)
	}
	f.Model.SetRateLimit(v.perSecond, v.burst)
	before, death := len(f.Model.Calls()), time.Now()
	for _, node := range f.doomed {
		node.Destroy()
	}
	var proofs []time.Time
	var scripts sync.WaitGroup
	for i, node := range f.doomed {
		proof := node.LastHeartbeat().Add(nodeStays.silence)
		if proofs = append(proofs, proof); method == floor {
			scripts.Go(func() {
				sleepUntil(proof)
				script{cloud: f.Cloud, dead: node, db: f.dbs[i]}.evict()
			})
		}
	}
	fromDeath := awaitPods(c, death, fleetLimit, f.dbs...)
	scripts.Wait()

	calls := f.Model.Calls()[before:]
	result := loss{calls: len(calls), fromDeath: sample{fromDeath}}
	result.fromProof = sample{fromDeath - slices.MinFunc(proofs, time.Time.Compare).Sub(death).Seconds()}
	result.throttled = len(slices.DeleteFunc(calls, func(call cloud.Call) bool { return call.Failure != cloud.RateLimited }))
	return result
}
