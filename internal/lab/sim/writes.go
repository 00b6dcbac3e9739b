package sim

import (
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/lab/sim/memkube"
	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/shared/report"
)

// The writes that are no action of their own.
const (
	failPod     report.ActionType = "FailPod"
	claimDetach report.ActionType = "ClaimDetach"
	leaveEvent  report.ActionType = "LeaveEvent"
	setSettings report.ActionType = "SetSettings"
	// forbidden is any write that the engine must never make.
	forbidden report.ActionType = "Forbidden"
)

// write is one of the engine's, named by its effect and not by what the engine calls it.
type write struct {
	kind   report.ActionType
	target string
	// Either change or detach is set.
	change memkube.Write
	detach *request
}

func (wr write) String() string { return string(wr.kind) + " " + wr.target }

func classify(change memkube.Write) write {
	wr := write{kind: forbidden, target: change.Name, change: change}
	is := func(kind report.ActionType, when bool) {
		if when && wr.kind == forbidden {
			wr.kind = kind
		}
	}
	deletes, patches := change.Verb == "delete", change.Verb == "patch"
	switch current := change.New.(type) {
	case *corev1.Node:
		old, _ := change.Old.(*corev1.Node)
		is(report.CreatePlaceholder, old == nil && marks.IsPlaceholder(current) && current.Spec.Unschedulable)
		is(report.DeletePlaceholder, deletes && old.Labels[corev1.LabelHostname] == "")
		if patches && slices.Equal(othersTaints(old), othersTaints(current)) {
			is(report.TaintNode, !marks.HasOurTaint(old) && marks.HasOurTaint(current))
			is(report.UntaintNode, marks.HasOurTaint(old) && !marks.HasOurTaint(current))
			is(report.RemoveLabel, current.Labels[marks.PlaceholderLabel] == "")
		}
	case *corev1.Pod:
		is(report.DeletePod, deletes)
		is(failPod, patches && finished(current))
	case *storagev1.VolumeAttachment:
		old, _ := change.Old.(*storagev1.VolumeAttachment)
		is(report.DeleteAttachment, deletes)
		if patches {
			is(report.RemoveFinalizer, old.DeletionTimestamp != nil && len(current.Finalizers) == len(old.Finalizers)-1 && !slices.Contains(current.Finalizers, finalizer))
		}
		if patches && slices.Equal(old.Finalizers, current.Finalizers) {
			is(report.Reattach, old.Status.Attached && !current.Status.Attached)
			is(report.RetryAttach, current.Annotations[marks.RetryAnnotation] != "")
			is(report.RemoveAnnotation, true)
		}
	case *corev1.PersistentVolume:
		is(report.NoteHolder, patches && current.Annotations[marks.HolderAnnotation] != "")
		is(report.ForgetHolder, patches)
	case *coordinationv1.Lease:
		ours := change.Old == nil || change.Old.GetNamespace() == marks.Namespace
		is(report.RemoveDetachClaim, ours && deletes)
		is(claimDetach, ours)
	case *corev1.ConfigMap:
		is(report.DeleteRecord, deletes)
		is(setSettings, true)
	case *corev1.Event:
		is(leaveEvent, change.Old == nil)
	}
	return wr
}

func othersTaints(node *corev1.Node) []string {
	var all []string
	for _, taint := range node.Spec.Taints {
		if taint.Value != marks.TaintValue {
			all = append(all, taint.ToString())
		}
	}
	return all
}
