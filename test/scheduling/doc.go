// Package scheduling tests when the engine acts and what it then reports: the
// relay, the scheduler and the real repairs, on a fake clock. The cluster has no
// controllers, so each test plays the part of Kubernetes that it needs.
package scheduling
