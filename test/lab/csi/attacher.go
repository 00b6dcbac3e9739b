package csi

import (
	"context"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// The timers are external-attacher's defaults.
const (
	firstBackOff = time.Second
	lastBackOff  = 5 * time.Minute
	// workers is above the default of 10, as in installations for large fleets.
	workers = 100
)

// NodeIDAnnotation is where the attacher notes the id that it attached to.
const NodeIDAnnotation = "csi.alpha.kubernetes.io/node-id"

var unsafeInFinalizer = regexp.MustCompile(`[^a-zA-Z0-9-]`)

// Finalizer returns the attacher's finalizer for a driver.
func Finalizer(driver string) string {
	return "external-attacher/" + unsafeInFinalizer.ReplaceAllString(driver, "-")
}

// Attacher acts on one driver's VolumeAttachments, as external-attacher does.
type Attacher struct {
	driver      *Driver
	finalizer   string
	client      kubernetes.Interface
	attachments storagelisters.VolumeAttachmentLister
	csiNodes    storagelisters.CSINodeLister
	volumes     corelisters.PersistentVolumeLister
	queue       workqueue.TypedRateLimitingInterface[task]
	alive       atomic.Pointer[func() bool]
}

// task names an attachment to carry out, or a deleted volume to let go of.
type task struct{ attachment, volume string }

// NewAttacher registers with the informers, which the caller then starts.
func NewAttacher(driver *Driver, client kubernetes.Interface, factory informers.SharedInformerFactory) (*Attacher, error) {
	attachments, volumes := factory.Storage().V1().VolumeAttachments(), factory.Core().V1().PersistentVolumes()
	a := &Attacher{
		driver: driver, finalizer: Finalizer(driver.Name), client: client,
		attachments: attachments.Lister(), volumes: volumes.Lister(), csiNodes: factory.Storage().V1().CSINodes().Lister(),
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[task](firstBackOff, lastBackOff)),
	}
	a.RunOnlyWhile(func() bool { return true })
	if _, err := attachments.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { a.enqueue(object.(*storagev1.VolumeAttachment)) },
		UpdateFunc: func(old, object any) {
			if va := object.(*storagev1.VolumeAttachment); changedBeyondErrors(old.(*storagev1.VolumeAttachment), va) {
				a.enqueue(va)
			}
		},
		DeleteFunc: func(object any) {
			if va, ok := object.(*storagev1.VolumeAttachment); ok && va.Spec.Source.PersistentVolumeName != nil {
				a.queue.Add(task{volume: *va.Spec.Source.PersistentVolumeName})
			}
		},
	}); err != nil {
		return nil, err
	}
	_, err := volumes.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		UpdateFunc: func(_, object any) { a.queue.Add(task{volume: object.(*corev1.PersistentVolume).Name}) },
	})
	return a, err
}

// RunOnlyWhile ties the attacher to something, such as its pod running.
func (a *Attacher) RunOnlyWhile(alive func() bool) { a.alive.Store(&alive) }

// Run works until ctx ends.
func (a *Attacher) Run(ctx context.Context) {
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for a.next(ctx) {
			}
		})
	}
	<-ctx.Done()
	a.queue.ShutDown()
	group.Wait()
}

func (a *Attacher) next(ctx context.Context) bool {
	job, closed := a.queue.Get()
	if closed {
		return false
	}
	defer a.queue.Done(job)
	if await(ctx, func() bool { return (*a.alive.Load())() }) != nil {
		return false
	}
	var err error
	if job.volume != "" {
		err = a.releaseVolume(ctx, job.volume)
	} else if va, missing := a.attachments.Get(job.attachment); missing == nil {
		err = a.sync(ctx, va)
	}
	if err != nil {
		a.queue.AddRateLimited(job)
	} else {
		a.queue.Forget(job)
	}
	return true
}

func (a *Attacher) enqueue(va *storagev1.VolumeAttachment) {
	if va.Spec.Attacher == a.driver.Name {
		a.queue.Add(task{attachment: va.Name})
	}
}

// changedBeyondErrors is why a saved error waits for the back-off, while any
// other change to the attachment fires the driver at once.
func changedBeyondErrors(old, current *storagev1.VolumeAttachment) bool {
	bare := current.DeepCopy()
	bare.ResourceVersion, bare.ManagedFields = old.ResourceVersion, old.ManagedFields
	bare.Status.AttachError, bare.Status.DetachError = old.Status.AttachError, old.Status.DetachError
	return !equality.Semantic.DeepEqual(old, bare)
}

func (a *Attacher) attachmentUses(volume string) bool {
	all, _ := a.attachments.List(labels.Everything())
	for _, va := range all {
		if name := va.Spec.Source.PersistentVolumeName; name != nil && *name == volume {
			return true
		}
	}
	return false
}
