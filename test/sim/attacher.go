package sim

import (
	"errors"
	"slices"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
)

// external-attacher's defaults.
const (
	defaultCallTimeout = 15 * time.Second
	firstBackOff       = time.Second
	lastBackOff        = 5 * time.Minute
)

// callTimeout is how long one call of the driver lives.
func (s setup) callTimeout() time.Duration {
	if s.DriverRetries {
		return 2 * defaultCallTimeout
	}
	return defaultCallTimeout
}

var (
	finalizer = csi.Finalizer(driverName)

	errDriver   = errors.New("rpc error: code = Internal desc = the driver failed")
	errTimeout  = errors.New("rpc error: code = DeadlineExceeded desc = context deadline exceeded")
	errNoNodeID = errors.New("CSINode does not contain the driver")
	errUnderWay = errors.New("the call has not returned")
)

// attacher is external-attacher and its driver, as in package csi, but without goroutines.
type attacher struct{ tasks map[string]*task }

type task struct {
	// seen is the attachment when it was last taken up. Any change but a saved
	// error ends the back-off.
	seen  *storagev1.VolumeAttachment
	retry backOff
	call  *driverCall
}

type driverCall struct {
	detach       bool
	disk         int64
	machine      *machine
	deadline     time.Time
	hangs, retry bool
	sent         *request
}

func (w *world) stepAttacher() {
	runs := true
	if controller := find(w.workloads, func(load *workload) bool { return load.kind == csiController }); controller != nil {
		if m := w.runningOn(controller); m == nil || !w.working(m) {
			runs = false
			clear(w.tasks)
		}
	}
	for _, va := range w.Attachments.All() {
		if va.Spec.Attacher == otherDriverName {
			w.stepOtherAttacher(va)
			continue
		}
		if !runs {
			continue
		}
		t := w.tasks[va.Name]
		if t == nil || t.seen.UID != va.UID {
			t = &task{}
			w.tasks[va.Name] = t
		}
		err := errUnderWay
		if t.call == nil {
			if va == t.seen && !due(t.retry.at) {
				continue
			}
			t.seen, t.retry.at = va, time.Time{}
			err = w.beginCall(t, va)
		}
		if t.call != nil && errors.Is(err, errUnderWay) {
			err = w.advanceCall(t.call)
		}
		if t.call != nil && !errors.Is(err, errUnderWay) {
			w.endCall(t, err)
		}
	}
}

// stepOtherAttacher is that of a network file system, which attaches to any number of nodes.
func (w *world) stepOtherAttacher(va *storagev1.VolumeAttachment) {
	deleted := va.DeletionTimestamp != nil
	if w.has(driverFails, "") || va.Status.Attached && !deleted {
		return
	}
	w.Attachments.Edit(va.Name, func(va *storagev1.VolumeAttachment) {
		if va.Finalizers = nil; !deleted {
			va.Finalizers, va.Status.Attached = []string{csi.Finalizer(otherDriverName)}, true
			metav1.SetMetaDataAnnotation(&va.ObjectMeta, csi.NodeIDAnnotation, va.Spec.NodeName)
		}
	})
}

func (w *world) beginCall(t *task, va *storagev1.VolumeAttachment) error {
	detach := va.DeletionTimestamp != nil
	if !detach && va.Status.Attached {
		return nil
	}
	call := &driverCall{detach: detach, disk: w.volumeOf(va).disk, deadline: time.Now().Add(w.callTimeout()), hangs: w.has(driverHangs, "")}
	t.call, call.retry = call, va.Status.AttachError != nil
	// CSINode comes first, so a reused node name sends the detach to the new machine.
	id := w.csiIDOf(va.Spec.NodeName)
	if id == "" && detach {
		id = va.Annotations[csi.NodeIDAnnotation]
	}
	if call.machine = w.machineWithID(id); call.machine == nil {
		return errNoNodeID
	}
	if !detach && va.Annotations[csi.NodeIDAnnotation] != id {
		w.Attachments.Edit(va.Name, func(va *storagev1.VolumeAttachment) {
			va.Finalizers = []string{finalizer}
			metav1.SetMetaDataAnnotation(&va.ObjectMeta, csi.NodeIDAnnotation, id)
		})
	}
	if w.has(driverFails, "") || detach && w.DriverFailsOnDead && !call.machine.power.Alive() {
		return errDriver
	}
	return errUnderWay
}

func (w *world) advanceCall(call *driverCall) error {
	if due(call.deadline) {
		return errTimeout
	}
	if call.hangs {
		return errUnderWay
	}
	if call.sent == nil {
		if !call.detach {
			w.deliverAll(call.disk)
		}
		held := w.holds(call.machine.num, call.disk)
		switch {
		case call.detach && !held && (!w.DriverRetries || w.isHeld(call.disk)):
			return nil
		case w.pendingOn(call.disk) && !w.model.Locked(call.machine.num):
			return errUnderWay
		case !call.detach && held:
			return nil
		}
		call.sent = &request{attach: !call.detach, retry: call.retry, disk: call.disk, machine: call.machine.num, by: cloud.Driver}
		var transit time.Duration
		if call.detach && w.has(driverSlow, "") {
			transit = w.dice("driver", call.machine.id).between(0, max(time.Until(call.deadline)-idleTick, 0))
		}
		w.send(call.sent, transit)
	}
	if err := w.outcome(call.sent); !call.detach || !w.DriverRetries || !errors.Is(err, cloud.ErrNotAttached) && !errors.Is(err, cloud.ErrNoDisk) {
		return err
	}
	return nil
}

func (w *world) endCall(t *task, err error) {
	detach, name := t.call.detach, t.seen.Name
	t.call = nil
	if err == nil {
		t.retry = backOff{}
		w.Attachments.Edit(name, func(va *storagev1.VolumeAttachment) {
			if va.Status = (storagev1.VolumeAttachmentStatus{Attached: !detach}); detach {
				va.Finalizers = slices.DeleteFunc(va.Finalizers, func(name string) bool { return name == finalizer })
			}
		})
		return
	}
	t.retry.fail(firstBackOff, lastBackOff)
	unchanged := w.Attachments.Get(name) == t.seen
	w.Attachments.Edit(name, func(va *storagev1.VolumeAttachment) {
		if saved := (&storagev1.VolumeError{Time: w.Now(), Message: err.Error()}); detach {
			va.Status.DetachError = saved
		} else {
			va.Status.AttachError = saved
		}
	})
	if unchanged {
		t.seen = w.Attachments.Get(name)
	}
}

func (w *world) volumeOf(va *storagev1.VolumeAttachment) *workload {
	return w.named[*va.Spec.Source.PersistentVolumeName]
}
