package sim

import "time"

// These bound the races that no reading and re-reading can close. Histories
// come right up to them. docs/simulation.md states each in a sentence.
const (
	// longestLag is how far the cloud's answers may be behind.
	longestLag = 5 * time.Second
	// shortestBoot is the least time from a machine's start to its first pod. A
	// new machine under an old node name takes it again after its first heartbeat.
	shortestBoot = 16 * time.Second
	// longestTransit is how long a detach may take to show in the cloud once it is sent.
	longestTransit = 30 * time.Second
)
