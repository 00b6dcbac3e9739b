package sim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The attach/detach controller's defaults.
const (
	recheckEvery   = time.Minute
	unmountTimeout = 6 * time.Minute
	csiTimeout     = 2 * time.Minute
	firstRetry     = 500 * time.Millisecond
	lastRetry      = 2*time.Minute + 2*time.Second
)

// attachDetach is the attach/detach controller. It acts on what it remembers,
// and not on the VolumeAttachments that exist.
type attachDetach struct {
	known []*belief
	// inUse outlives a Node, until a Node of that name says otherwise.
	inUse       map[string][]corev1.UniqueVolumeName
	nextRecheck time.Time
}

// belief is a volume that the controller takes to be on a node, or that may be.
type belief struct {
	load *workload
	node string
	// confirmed is false after an attach or detach has failed.
	confirmed bool
	// An operation is under way until deadline, if that is set.
	detaching     bool
	deadline      time.Time
	retry         backOff
	unwantedSince time.Time
}

type backOff struct {
	wait time.Duration
	at   time.Time
}

func (b *backOff) fail(first, last time.Duration) {
	b.wait = min(max(2*b.wait, first), last)
	b.at = time.Now().Add(b.wait)
}

func (b *backOff) over() bool { return !time.Now().Before(b.at) }

func newAttachDetach() attachDetach {
	return attachDetach{inUse: map[string][]corev1.UniqueVolumeName{}}
}

func attachmentName(load *workload, node string) string { return load.name + "-on-" + node }

func (w *world) watchNodes(_, current metav1.Object) {
	if node, is := current.(*corev1.Node); is {
		w.inUse[node.Name] = node.Status.VolumesInUse
	}
}

func (w *world) beliefIn(load *workload, node string) *belief {
	return find(w.known, func(b *belief) bool { return b.load == load && b.node == node })
}

// reportedAttached stands for the Node's status.volumesAttached.
func (w *world) reportedAttached(load *workload, node string) bool {
	b := w.beliefIn(load, node)
	return b != nil && b.confirmed && b.deadline.IsZero()
}

func (w *world) stepAttachDetach() {
	recheck := !time.Now().Before(w.nextRecheck)
	if recheck {
		w.nextRecheck = time.Now().Add(recheckEvery)
	}
	w.known = slices.DeleteFunc(w.known, func(b *belief) bool {
		if b.deadline.IsZero() && !recheck {
			return false
		}
		va := w.Attachments.Get(attachmentName(b.load, b.node))
		if b.deadline.IsZero() {
			return b.confirmed && (va == nil || !va.Status.Attached)
		}
		return b.await(va)
	})
	for _, b := range w.known {
		if slices.ContainsFunc(w.Pods.All(), func(pod *corev1.Pod) bool {
			return b.load.owns(pod) && pod.Spec.NodeName == b.node && needsVolumes(pod)
		}) {
			b.unwantedSince = time.Time{}
		} else {
			w.detachUnwanted(b)
		}
	}
	for _, pod := range w.Pods.All() {
		if load := w.workloadOf(pod); load.attaches() && pod.Spec.NodeName != "" && needsVolumes(pod) {
			w.attachWanted(load, pod.Spec.NodeName)
		}
	}
}

func needsVolumes(pod *corev1.Pod) bool {
	return !finished(pod) && (pod.DeletionTimestamp == nil || containersRun(pod))
}

// await follows the operation under way, and reports whether the volume is detached.
func (b *belief) await(va *storagev1.VolumeAttachment) bool {
	switch {
	case b.detaching && va == nil:
		return true
	case !b.detaching && va != nil && va.DeletionTimestamp == nil && va.Status.Attached:
		b.confirmed, b.deadline, b.retry = true, time.Time{}, backOff{}
	case due(b.deadline), b.detaching && va.Status.DetachError != nil,
		!b.detaching && (va == nil || va.DeletionTimestamp != nil || va.Status.AttachError != nil):
		b.confirmed, b.deadline = false, time.Time{}
		b.retry.fail(firstRetry, lastRetry)
	}
	return false
}

// begin starts an operation unless the volume has one, or this one is backing off.
func (w *world) begin(b *belief, detach bool) bool {
	if b.detaching == detach && !b.retry.over() ||
		slices.ContainsFunc(w.known, func(other *belief) bool { return other.load == b.load && !other.deadline.IsZero() }) {
		return false
	}
	if b.detaching != detach {
		b.retry = backOff{}
	}
	b.detaching, b.deadline, w.busy = detach, time.Now().Add(csiTimeout), true
	return true
}

func (w *world) detachUnwanted(b *belief) {
	if b.unwantedSince.IsZero() {
		b.unwantedSince = time.Now()
	}
	node := w.Nodes.Get(b.node)
	forced := node != nil && outOfService(node) ||
		w.ForceDetachOnTimeout && (node == nil || !isReady(node)) && time.Since(b.unwantedSince) > unmountTimeout
	if (forced || !slices.Contains(w.inUse[b.node], b.load.uniqueName)) && w.begin(b, true) {
		w.Attachments.Delete(attachmentName(b.load, b.node), 0)
	}
}

func (w *world) attachWanted(load *workload, node string) {
	if slices.ContainsFunc(w.known, func(b *belief) bool { return b.load == load && b.confirmed }) {
		return
	}
	b := w.beliefIn(load, node)
	isNew := b == nil
	if isNew {
		b = &belief{load: load, node: node}
	}
	if !w.begin(b, false) {
		return
	}
	if isNew {
		w.known = append(w.known, b)
	}
	if name := attachmentName(load, node); w.Attachments.Get(name) == nil {
		w.Attachments.Add(&storagev1.VolumeAttachment{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       storagev1.VolumeAttachmentSpec{Attacher: load.driver(), NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &load.name}},
		})
	}
}
