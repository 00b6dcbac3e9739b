package repair

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// workloads sorts what is on a node by what becomes of it if the node is dead.
type workloads struct {
	// moving pods are deleted: those with volumes, and a CSI controller.
	moving []*model.Pod
	// staying pods have volumes too, and keep them.
	staying []stayingPod
	// others have no volume. They go with the taint, as its NoExecute form would have it.
	others []*corev1.Pod
	// nextEviction is when the first toleration of that taint runs out, if any does.
	nextEviction time.Time

	// attachments are to be released: a known cloud's, and otherAttachments any other driver's.
	attachments      []*model.Attachment
	otherAttachments []*storagev1.VolumeAttachment

	index *model.StorageIndex
}

type stayingPod struct {
	*model.Pod
	// why completes "The pod stays, since ...", and remedy is a sentence.
	why, remedy string
	// local means that its data is on the dead machine.
	local bool
}

func (r *rules) workloadsOn(node *model.Node) workloads {
	w := workloads{index: r.Storage()}
	var others []*corev1.Pod
	for _, pod := range node.Pods {
		switch {
		case letsGo(pod.Pod):
		case w.hasVolumes(pod):
			if stays, kept := r.stays(&w, node, pod); kept {
				w.staying = append(w.staying, stays)
			} else {
				w.moving = append(w.moving, pod)
			}
		case state.IsCSIController(pod.Pod):
			w.moving = append(w.moving, pod)
		default:
			others = append(others, pod.Pod)
		}
	}
	for i := range r.Snapshot.OtherPods {
		if pod := &r.Snapshot.OtherPods[i]; pod.Spec.NodeName == node.Name && !letsGo(pod) {
			others = append(others, pod)
		}
	}
	// A static pod's mirror has no replacement.
	w.others = slices.DeleteFunc(others, func(pod *corev1.Pod) bool { return ownedBy(pod, "Node") || r.tolerates(&w, node, pod) })
	slices.SortFunc(w.others, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})

	for _, a := range node.Attachments {
		if !a.Released() && (a.Volume == nil || a.Volume.BadID == "") && r.releases(w, a.VolumeAttachment) {
			w.attachments = append(w.attachments, a)
		}
	}
	for _, a := range node.OtherAttachments {
		if r.releases(w, a) {
			w.otherAttachments = append(w.otherAttachments, a)
		}
	}
	return w
}

func (r *rules) releases(w workloads, a *storagev1.VolumeAttachment) bool {
	uses := func(pod stayingPod) bool {
		return slices.Contains(w.index.ByPod[pod.Pod], w.index.ByAttachment[a.Name])
	}
	return !slices.Contains(r.Snapshot.Policy.IgnoredDrivers, a.Spec.Attacher) && !slices.ContainsFunc(w.staying, uses)
}

// stays says why a pod with volumes is not deleted, if it is not.
func (r *rules) stays(w *workloads, node *model.Node, pod *model.Pod) (stayingPod, bool) {
	for _, s := range w.index.ByPod[pod] {
		switch {
		case s.LocalTo(node):
			return stayingPod{
				Pod: pod, local: true, why: fmt.Sprintf("its data is in %s on that machine", localPlace(s)),
				remedy: "A pod on a local volume runs again when its machine does. If the machine is lost, so is that data: restore it to a new volume.",
			}, true
		case slices.Contains(r.Snapshot.Policy.IgnoredDrivers, s.Driver()):
			return stayingPod{Pod: pod, why: "unmoor is told to ignore its driver, " + s.Driver(), remedy: "Recover the ignored driver's pods as that driver's manual says."}, true
		}
	}
	if state.IsCSIController(pod.Pod) || !r.tolerates(w, node, pod.Pod) {
		return stayingPod{}, false
	}
	return stayingPod{
		Pod: pod, why: "it tolerates the out-of-service taint",
		remedy: "If a pod that tolerates the taint should move, take the toleration out of its template first, or its replacement can land on the dead node. Then force-delete it.",
	}, true
}

func localPlace(s *model.Storage) string {
	switch spec := s.PV.Spec; {
	case spec.Local != nil:
		return spec.Local.Path
	case spec.HostPath != nil:
		return spec.HostPath.Path
	}
	return "volume " + s.PVName
}

// tolerates reports whether the out-of-service taint, as NoExecute, would leave the pod in place now.
func (r *rules) tolerates(w *workloads, node *model.Node, pod *corev1.Pod) bool {
	if pod.DeletionTimestamp != nil || state.Finished(pod) {
		return false
	}
	since := cmp.Or(node.TaintedAt(), r.Snapshot.Time)
	// The scheduler has chosen the node in spite of the taint, and would again.
	if pod.CreationTimestamp.After(since) && tolerationOf(pod, corev1.TaintEffectNoSchedule) != nil {
		return true
	}
	toleration := tolerationOf(pod, corev1.TaintEffectNoExecute)
	if toleration == nil || toleration.TolerationSeconds == nil {
		return toleration != nil
	}
	until := since.Add(time.Duration(min(*toleration.TolerationSeconds, 1<<31)) * time.Second)
	if !until.After(r.Snapshot.Time) {
		return false
	}
	if w.nextEviction.IsZero() || until.Before(w.nextEviction) {
		w.nextEviction = until
	}
	return true
}

func tolerationOf(pod *corev1.Pod, effect corev1.TaintEffect) *corev1.Toleration {
	taint := wellknown.Taint()
	taint.Effect = effect
	for i := range pod.Spec.Tolerations {
		if toleration := &pod.Spec.Tolerations[i]; toleration.ToleratesTaint(logr.Discard(), &taint, false) {
			return toleration
		}
	}
	return nil
}

func tainted(node *model.Node) bool { return node.Object != nil && wellknown.HasOurTaint(node.Object) }

func ownedBy(pod *corev1.Pod, kind string) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == kind
}

// letsGo reports whether the pod holds up nothing: it has ended by itself, or only
// somebody's finalizer keeps it.
func letsGo(pod *corev1.Pod) bool {
	if pod.DeletionTimestamp == nil {
		return state.Finished(pod) && pod.Status.Reason != state.FailedByUs
	}
	grace := pod.DeletionGracePeriodSeconds
	return state.Finished(pod) && grace != nil && *grace == 0
}

func (w workloads) hasVolumes(pod *model.Pod) bool {
	return slices.ContainsFunc(w.index.ByPod[pod], func(s *model.Storage) bool { return s.PV != nil || s.Volume != nil })
}

// empty ignores the others, which are no reason to repair a node.
func (w workloads) empty() bool { return !w.canMove() && len(w.staying) == 0 }

func (w workloads) canMove() bool {
	return len(w.moving)+len(w.attachments)+len(w.otherAttachments) > 0
}

// held reports whether Kubernetes has yet to let go of a volume that is to move.
func (w workloads) held() bool {
	return slices.ContainsFunc(w.moving, w.hasVolumes) ||
		slices.ContainsFunc(w.attachments, func(a *model.Attachment) bool { return !a.Deleting() }) ||
		slices.ContainsFunc(w.otherAttachments, func(a *storagev1.VolumeAttachment) bool { return a.DeletionTimestamp == nil })
}

// volumes counts those that are to move, attached or not.
func (w workloads) volumes() int {
	count := len(w.attachments) + len(w.otherAttachments)
	for _, pod := range w.moving {
		for _, s := range w.index.ByPod[pod] {
			if s.PV != nil && s.AttachmentOn(pod.Spec.NodeName) == nil {
				count++
			}
		}
	}
	return max(count, 1)
}

// usersOf are the moving pods that have the attachment's volume.
func (w workloads) usersOf(attachment *storagev1.VolumeAttachment) []*model.Pod {
	return slices.DeleteFunc(slices.Clone(w.moving), func(pod *model.Pod) bool {
		return !slices.Contains(w.index.ByPod[pod], w.index.ByAttachment[attachment.Name])
	})
}

func (w workloads) describe(f *finding) {
	aboutPod := func(pod *model.Pod) {
		f.AboutPods(pod)
		for _, volume := range pod.Volumes {
			f.AboutVolume(volume)
		}
		f.AboutStorage(w.index.ByPod[pod]...)
	}
	for _, pod := range w.moving {
		aboutPod(pod)
	}
	for _, pod := range w.staying {
		aboutPod(pod.Pod)
	}
	for _, attachment := range w.attachments {
		f.AboutAttachment(attachment)
		f.ShowsDriverError(attachment)
	}
	for _, attachment := range w.otherAttachments {
		f.About(findings.Object("VolumeAttachment", attachment))
		if s := w.index.ByAttachment[attachment.Name]; s != nil {
			f.AboutStorage(s)
			if s.OneNodeOnly() {
				f.AboutPods(s.Users()...)
			}
		}
		if failure := attachment.Status.DetachError; failure != nil {
			f.Shows(fmt.Sprintf("the driver says for node %s: %s", attachment.Spec.NodeName, failure.Message))
		}
	}
}
