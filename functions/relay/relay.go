// Package relay turns what it sees in Kubernetes into signals: deleted Nodes,
// missed and resumed heartbeats, failed VolumeAttachments and waiting pods. It
// never writes to the cluster, and never calls a cloud.
package relay

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared"
)

// Config is what a relay needs.
type Config struct {
	Kube kubernetes.Interface
	// Cache has the watches, which Run starts and stops.
	Cache *shared.Cache
	// Send must not block. The signals have no ID or Time yet.
	Send func(events.Signal)
	// OnWatching is called once the watches have caught up. What happened
	// before then is left to a sweep.
	OnWatching func()
	Log        *slog.Logger
}

// Run watches until ctx ends.
func Run(ctx context.Context, config Config) {
	var running sync.WaitGroup
	defer running.Wait()

	beats := newHeartbeats(config)
	running.Go(func() { beats.confirmSilences(ctx) })

	pods := &waitingPods{send: config.Send, timers: map[types.UID]*time.Timer{}}
	defer pods.stop()

	config.Cache.Run(ctx, shared.Changes{
		Node: func(old, now *corev1.Node) {
			if old != nil && (now == nil || now.UID != old.UID) && !wellknown.IsPlaceholder(old) {
				config.Send(deletionOf(old))
			}
			beats.nodeChanged(old, now)
		},
		Lease: beats.leaseChanged,
		Attachment: func(old, now *storagev1.VolumeAttachment) {
			if hasNewError(old, now) {
				config.Send(events.Signal{Kind: events.AttachmentFailed, Node: now.Spec.NodeName, Attachment: now.Name})
			}
		},
		WaitingPod: pods.changed,
		Synced:     config.OnWatching,
	})
}

func deletionOf(node *corev1.Node) events.Signal {
	signal := events.Signal{Kind: events.NodeDeleted, Node: node.Name, ProviderID: node.Spec.ProviderID}
	if json.Unmarshal([]byte(node.Annotations[wellknown.NodeIDsAnnotation]), &signal.CSINodeIDs) != nil {
		signal.CSINodeIDs = nil // The VolumeAttachments have the id too.
	}
	return signal
}

// hasNewError is false for the driver's retries, each of which rewrites the error.
func hasNewError(old, now *storagev1.VolumeAttachment) bool {
	if now == nil {
		return false
	}
	var before storagev1.VolumeAttachmentStatus
	if old != nil && old.UID == now.UID {
		before = old.Status
	}
	return before.AttachError == nil && now.Status.AttachError != nil ||
		before.DetachError == nil && now.Status.DetachError != nil
}
