// Package service tests the verbs that take events, with the real binary, a real
// control plane and real NATS servers.
package service
