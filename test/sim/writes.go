package sim

import (
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/sim/memkube"
)

// The writes that are no action of their own.
const (
	failPod     report.ActionType = "FailPod"
	claimDetach report.ActionType = "ClaimDetach"
	noteFence   report.ActionType = "NoteFence"
	leaveEvent  report.ActionType = "LeaveEvent"
	setSettings report.ActionType = "SetSettings"
	// forbidden is any write that the engine must never make.
	forbidden report.ActionType = "Forbidden"
)

// write is one of the engine's, named by its effect and not by what the engine calls it.
type write struct {
	kind   report.ActionType
	target string
	// One of these three is set.
	change memkube.Write
	detach *request
	power  *powerRequest
}

func (wr write) String() string { return string(wr.kind) + " " + wr.target }

// classify knows a patch by the fields that it sets, so that one which does
// anything more is forbidden.
func classify(change memkube.Write) write {
	wr := write{kind: forbidden, target: change.Name, change: change}
	is := func(kind report.ActionType, when bool) {
		if when && wr.kind == forbidden {
			wr.kind = kind
		}
	}
	sets := func(allowed ...string) bool {
		return change.Verb == "patch" && !slices.ContainsFunc(change.Fields, func(field string) bool { return !slices.Contains(allowed, field) })
	}
	deletes := change.Verb == "delete"
	switch current := change.New.(type) {
	case *corev1.Node:
		old, _ := change.Old.(*corev1.Node)
		is(report.CreatePlaceholder, old == nil && wellknown.IsPlaceholder(current) && current.Spec.Unschedulable)
		is(report.DeletePlaceholder, deletes && old.Labels[corev1.LabelHostname] == "")
		if sets("spec.taints") && slices.Equal(othersTaints(old), othersTaints(current)) {
			is(report.TaintNode, taintedByUnmoor(current))
			is(report.UntaintNode, taintedByUnmoor(old))
		}
		is(report.RemoveLabel, sets("metadata.labels."+wellknown.PlaceholderLabel, "metadata.labels."+corev1.LabelNodeExcludeBalancers) && current.Labels[wellknown.PlaceholderLabel] == "")
	case *corev1.Pod:
		is(report.DeletePod, deletes)
		is(failPod, sets("status.phase", "status.reason", "status.message", "status.conditions") && finished(current))
	case *storagev1.VolumeAttachment:
		old, _ := change.Old.(*storagev1.VolumeAttachment)
		is(report.DeleteAttachment, deletes)
		is(report.RemoveFinalizer, sets("metadata.finalizers") && old.DeletionTimestamp != nil && old.Spec.Attacher == driverName &&
			len(current.Finalizers) == len(old.Finalizers)-1 && !slices.Contains(current.Finalizers, finalizer))
		is(report.Reattach, sets("status.attached") && old.Status.Attached && !current.Status.Attached && old.Spec.Attacher == driverName)
		if sets("metadata.annotations." + wellknown.RetryAnnotation) {
			is(report.RetryAttach, current.Annotations[wellknown.RetryAnnotation] != "")
			is(report.RemoveAnnotation, true)
		}
	case *corev1.PersistentVolume:
		if sets("metadata.annotations." + wellknown.HolderAnnotation) {
			is(report.NoteHolder, current.Annotations[wellknown.HolderAnnotation] != "")
			is(report.ForgetHolder, true)
		}
	case *coordinationv1.Lease:
		ours := strings.HasPrefix(change.Name, wellknown.DetachClaimPrefix)
		is(report.RemoveDetachClaim, ours && deletes)
		is(claimDetach, ours)
		if change.Name == fenceLease {
			is(report.CloseFence, deletes || openFences(change.New) < openFences(change.Old))
			is(noteFence, true)
		}
	case *corev1.ConfigMap:
		is(report.DeleteRecord, change.Name == wellknown.SettingsName && deletes)
		is(setSettings, change.Name == wellknown.SettingsName)
	case *corev1.Event:
		is(leaveEvent, change.Old == nil)
	}
	return wr
}

func openFences(lease metav1.Object) int {
	if lease == nil {
		return 0
	}
	stored := lease.GetAnnotations()[fencesAnnotation]
	return strings.Count(stored, `"phase":`) - strings.Count(stored, `"phase":"ended"`)
}
