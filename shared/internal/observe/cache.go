package observe

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// Cache watches Nodes, their Leases and VolumeAttachments and, if it may, CSINodes
// and pods. It can lag by any amount, so no write may rest on it alone.
type Cache struct {
	client               kubernetes.Interface
	hasCSINodes, hasPods bool
	// current is set while Run has caught up, and has all that a snapshot needs.
	current atomic.Pointer[mirrors]
}

type mirrors struct {
	nodes       *mirror[corev1.Node]
	leases      *mirror[coordinationv1.Lease]
	csiNodes    *mirror[storagev1.CSINode]
	attachments *mirror[storagev1.VolumeAttachment]
	arrivals    *arrivals
}

// Changes are called with trimmed objects: a nil old is a new object, and a nil now
// one that has gone. Each kind has a goroutine of its own. They must not block.
type Changes struct {
	Node       func(old, now *corev1.Node)
	Lease      func(old, now *coordinationv1.Lease)
	Attachment func(old, now *storagev1.VolumeAttachment)
	// WaitingPod sees only pods that have a node and may be waiting there for a volume.
	WaitingPod func(old, now *corev1.Pod)
	// Synced is called once the watches have caught up.
	Synced func()
}

// NewCache tries each watch, since Run would retry a refusal for ever.
func NewCache(ctx context.Context, client kubernetes.Interface, log *slog.Logger) (*Cache, error) {
	if err := together(ctx,
		tryWatch("nodes", client.CoreV1().Nodes()),
		tryWatch("leases in "+corev1.NamespaceNodeLease, client.CoordinationV1().Leases(corev1.NamespaceNodeLease)),
		tryWatch("volumeattachments", client.StorageV1().VolumeAttachments()),
	); err != nil {
		return nil, err
	}
	optional := func(allowed *bool, try read, without string) read {
		return func(ctx context.Context) error {
			err := try(ctx)
			if *allowed = err == nil; !apierrors.IsForbidden(err) {
				return err
			}
			log.Info(without, "error", err)
			return nil
		}
	}
	c := &Cache{client: client}
	return c, together(ctx,
		optional(&c.hasCSINodes, tryWatch("csinodes", client.StorageV1().CSINodes()), "without a watch on CSINodes, each event lists the cluster's nodes"),
		optional(&c.hasPods, tryWatch("pods", client.CoreV1().Pods(metav1.NamespaceAll)), "without a watch on pods, a disk that is lost under a waiting pod is found by the next sweep"),
	)
}

func tryWatch[List interface {
	runtime.Object
	metav1.ListInterface
}](what string, api watchable[List]) read {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
		defer cancel()
		list, err := api.List(ctx, metav1.ListOptions{Limit: 1})
		if err == nil {
			watcher, watchErr := api.Watch(ctx, metav1.ListOptions{ResourceVersion: list.GetResourceVersion()})
			if err = watchErr; err == nil {
				watcher.Stop()
				return nil
			}
		}
		advice := "check the kubeconfig's server and credentials"
		if apierrors.IsForbidden(err) {
			advice = "grant list and watch on " + what
		}
		return fmt.Errorf("watch %s: %w; %s", what, err, advice)
	}
}

// Run watches until ctx ends. It can be run again.
func (c *Cache) Run(ctx context.Context, changes Changes) {
	type watcher interface {
		run(context.Context)
		hasSynced() <-chan struct{}
	}
	arrived := &arrivals{byNode: map[string]arrival{}}
	m := &mirrors{
		arrivals:    arrived,
		nodes:       newMirror(c.client.CoreV1().Nodes(), state.TrimNode, changes.Node),
		leases:      newMirror(c.client.CoordinationV1().Leases(corev1.NamespaceNodeLease), state.TrimLease, arrived.noting(changes.Lease)),
		attachments: newMirror(c.client.StorageV1().VolumeAttachments(), state.TrimAttachment, changes.Attachment),
	}
	watchers := []watcher{m.nodes, m.leases, m.attachments}
	if c.hasCSINodes {
		m.csiNodes = newMirror(c.client.StorageV1().CSINodes(), state.TrimCSINode, nil)
		watchers = append(watchers, m.csiNodes)
	}
	var running sync.WaitGroup
	defer c.current.Store(nil)
	defer running.Wait()
	for _, w := range watchers {
		running.Go(func() { w.run(ctx) })
	}
	// Nothing waits for the pods, the longest list: the first sweep sees those that wait already.
	if c.hasPods {
		running.Go(func() { newMirror(c.client.CoreV1().Pods(metav1.NamespaceAll), ifWaiting, changes.WaitingPod).run(ctx) })
	}
	for _, w := range watchers {
		select {
		case <-w.hasSynced():
		case <-ctx.Done():
			return
		}
	}
	if c.hasCSINodes {
		c.current.Store(m)
	}
	changes.Synced()
}

// mirrors are all nil unless the cache, which may be nil itself, is ready.
func (c *Cache) mirrors() *mirrors {
	if c != nil {
		if current := c.current.Load(); current != nil {
			return current
		}
	}
	return &mirrors{}
}

func ifWaiting(pod *corev1.Pod) *corev1.Pod {
	if trimmed := state.TrimPod(pod); trimmed != nil && pod.Spec.NodeName != "" && (&model.Pod{Pod: trimmed}).Waiting() {
		return trimmed
	}
	return nil
}
