package main

import (
	"time"

	"github.com/unmoor/unmoor/internal/lab/scenarios"
	"github.com/unmoor/unmoor/internal/marks"
)

const heartbeatPeriod = 10 * time.Second

// situation is one way to strand a volume. No Lease is back-dated here.
type situation struct {
	named
	title  string
	strike func(*scenarios.World)
	// silence is how old the Lease must be for the kubelet's witness to hold.
	// With none, the proof is there as soon as strike returns.
	silence time.Duration
	floor   func(script)
	// safetyWait is what the safety rules demand after the proof.
	safetyWait time.Duration
	// alive means that the node lives on: no tool would taint it, and only a sweep looks at it.
	alive bool
}

var (
	nodeStays = situation{
		named: named{"stays"}, title: "Machine destroyed, Node stays",
		strike:  func(w *scenarios.World) { w.A.Destroy() },
		silence: marks.MissedHeartbeat, floor: script.evict,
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

	situations = []situation{nodeStays, nodeDeleted, stopped, brokenDriver, drift}
)
