package sim

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/test/lab/csi"
)

func (w *world) log(format string, args ...any) {
	if w.trace != nil {
		w.trace = append(w.trace, fmt.Sprintf("%8.2fs ", time.Since(w.began).Seconds())+fmt.Sprintf(format, args...))
	}
}

func (w *world) traceChange(old, current metav1.Object) {
	switch before, after := describe(old), describe(current); {
	case before == after:
	case current == nil:
		w.log("  gone: %s", before)
	default:
		w.log("  %s", after)
	}
}

// traceReport leaves out a report that is the same as the last.
func (w *world) traceReport(in *invocation) {
	text := fmt.Sprint("error ", in.err)
	for _, finding := range in.report.Findings {
		text += fmt.Sprintf("\n%12s%s: %s %v", "", finding.Code, finding.Summary, finding.Actions)
	}
	if text != w.lastTraced {
		w.log("%s ends with %s", in.name, text)
	}
	w.lastTraced = text
}

// describe is empty for the kinds whose changes say nothing new.
func describe(object metav1.Object) string {
	switch o := object.(type) {
	case *corev1.Node:
		return fmt.Sprintf("node %s (%s): ready %t, taints %d, volumes in use %d", o.Name, o.Spec.ProviderID, isReady(o), len(o.Spec.Taints), len(o.Status.VolumesInUse))
	case *storagev1.CSINode:
		if len(o.Spec.Drivers) == 0 {
			return "csinode " + o.Name + " has no id"
		}
		return fmt.Sprintf("csinode %s (%s)", o.Name, o.Spec.Drivers[0].NodeID)
	case *corev1.Pod:
		return fmt.Sprintf("pod %s on %q: %s, containers run %t, deleted %t", o.Name, o.Spec.NodeName, o.Status.Phase, containersRun(o), o.DeletionTimestamp != nil)
	case *storagev1.VolumeAttachment:
		return fmt.Sprintf("attachment %s (%s): attached %t, deleted %t, attach fails %t, detach fails %t", o.Name, o.Annotations[csi.NodeIDAnnotation],
			o.Status.Attached, o.DeletionTimestamp != nil, o.Status.AttachError != nil, o.Status.DetachError != nil)
	}
	return ""
}
