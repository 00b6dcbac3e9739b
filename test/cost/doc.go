// Package cost counts the cloud calls of `unmoor run` over an hour of fake time.
// It is a package of its own because NATS pools timers across a process, and a
// timer cannot pass between a fake clock and the real one.
package cost
