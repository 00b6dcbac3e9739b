// Package events turns the wire formats of every trigger into one Signal type,
// and back. It does no I/O.
package events

import (
	"errors"
	"time"
)

// MaxSize is the largest payload, in bytes, that a decoder accepts.
const MaxSize = 1 << 20

// ErrMalformed marks a payload that no retry can make readable.
var ErrMalformed = errors.New("malformed event")

// Kind is what a Signal says has happened.
type Kind string

// The kinds of Signal.
const (
	// Sweep asks for a look at the whole cluster.
	Sweep Kind = "sweep"
	// MachineDown says that a machine has stopped or is gone.
	MachineDown Kind = "machine.down"
	// MachineWarning comes before a machine's death, and causes no write.
	MachineWarning Kind = "machine.warning"
	// NodeDeleted says that a Node object was deleted.
	NodeDeleted Kind = "node.deleted"
	// NodeSilent says that a node's Lease has missed a heartbeat.
	NodeSilent Kind = "node.silent"
	// NodeResumed says that a silent node's Lease was renewed.
	NodeResumed Kind = "node.resumed"
	// AttachmentFailed says that a VolumeAttachment of Node has an error.
	AttachmentFailed Kind = "attachment.failed"
	// PodWaiting says that a pod on Node has waited some seconds for its volumes.
	PodWaiting Kind = "pod.waiting"
)

// Signal says where to look. Nothing in it is taken as true: what is done
// follows from a fresh read, so a late, repeated or forged Signal is harmless.
type Signal struct {
	Kind Kind
	// ID and Time are the source event's, for logs and metrics.
	ID   string
	Time time.Time

	// Node is a Node's name.
	Node string
	// ProviderID names a machine as a Node's spec.providerID would.
	ProviderID string
	// CSINodeIDs maps a CSI driver to its id for the node.
	CSINodeIDs map[string]string
	// Attachment is a VolumeAttachment's name.
	Attachment string
}
