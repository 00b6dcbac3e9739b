//go:build linux

package main

import "time"

const fenceAfter = 30 * time.Second

// fenceFlags turn the metrics off, whose port the other cluster's unmoor has.
var fenceFlags = "--listen= --fence-after=" + fenceAfter.String()

// fenced is the case that fencing is for: only a power-off ends the old server's writes.
func fenced(s *stage) {
	a := s.busyNode()
	s.say("the machine is cut off from the control plane")
	s.Must(a.Partition())
	cut := time.Now()
	s.awaitBareCommit(a, cut.Add(10*time.Second))
	heartbeat := a.Node.LastHeartbeat()
	s.wait("unmoor to power the machine off", func() bool { return !a.Died().IsZero() })
	silence := s.account.PowerOffs()[0].Started.Sub(heartbeat)
	s.say("unmoor powers it off, %.1f s after its last heartbeat", silence.Seconds())
	if silence < fenceAfter {
		s.Fatalf("that is too early")
	}

	s.awaitFailover(a.Died())
	s.awaitReturn(a)
	if powerOffs := s.account.PowerOffs(); len(powerOffs) != 1 {
		s.Errorf("unmoor sent %d power-offs, want one", len(powerOffs))
	}
}
