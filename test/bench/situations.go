package main

import (
	"time"

	"github.com/unmoor/unmoor/test/scenarios"
)

const (
	heartbeatPeriod = 10 * time.Second
	// missedHeartbeat is the age at which a Lease counts as silent.
	missedHeartbeat = 12 * time.Second
)

// situation is one way to strand a volume. No Lease is back-dated here.
type situation struct {
	named
	title  string
	strike func(*scenarios.World)
	// silence is how old the Lease must be for the kubelet's witness to hold.
	// The cloud's holds when strike returns.
	silence time.Duration
	floor   func(script)
	// safetyWait is what the safety rules demand after the proof.
	safetyWait time.Duration
	// alive means that the machine outlives the moment of the strike, so nobody may taint it then.
	alive bool
}

var (
	nodeStays = situation{
		named: named{"stays"}, title: "Machine destroyed, Node stays",
		strike:  func(w *scenarios.World) { w.A.Destroy() },
		silence: missedHeartbeat, floor: script.evict,
	}
	nodeDeleted = situation{
		named: named{"deleted"}, title: "Machine destroyed, Node deleted",
		strike: scenarios.NodeDeleted.Break, floor: script.standIn,
	}
	stopped = situation{
		named: named{"stopped"}, title: "Machine stopped",
		strike:  func(w *scenarios.World) { w.A.Stop() },
		silence: 30 * time.Second, floor: script.evict,
	}
	slowStop = situation{
		named: named{"stopping"}, title: "Machine takes 40 s to stop",
		strike: func(w *scenarios.World) {
			w.A.BeginToStop()
			time.Sleep(40 * time.Second)
			w.A.Stop()
		},
		silence: stopped.silence, floor: script.evict, alive: true,
	}
	brokenDriver = situation{
		named: named{"broken"}, title: "Machine stopped, driver cannot detach",
		strike: func(w *scenarios.World) {
			w.BreakDetach()
			stopped.strike(w)
		},
		silence: stopped.silence, floor: script.detach,
	}
	drift = situation{
		named: named{"drift"}, title: "Drift",
		strike: scenarios.Drift.Break, floor: script.reattach, alive: true,
		// The disk must be free on two reads.
		safetyWait: 10 * time.Second,
	}

	situations = []situation{nodeStays, nodeDeleted, stopped, slowStop, brokenDriver, drift}
)
