package diagnose

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

const unmountRemedy = "On that node, look for UnmountVolume in the kubelet's log, stop whatever still uses the mount, and unmount it by hand; restart the node if it hangs. " +
	"Do not force-delete the pod or detach the volume while it is mounted."

// onlyFinalizersLeft reports whether the kubelet is done with a deleted pod, or it was force-deleted.
func onlyFinalizersLeft(pod *model.Pod) bool {
	grace := pod.DeletionGracePeriodSeconds
	return pod.DeletionTimestamp != nil && grace != nil && *grace == 0
}

// terminatingPods covers pods with volumes that outstay their grace period, and the pods that wait for them.
func (d *diagnosis) terminatingPods() {
	for _, pod := range d.Pods {
		if pod.DeletionTimestamp == nil || !state.HasStorage(pod.Pod) || d.named[findings.PodObject(pod)] {
			continue
		}
		var waiters []*model.Pod
		for _, st := range d.Storage().ByPod[pod] {
			waiters = append(waiters, those(st.Pods, func(other *model.Pod) bool { return other.Waiting() && other.Node != pod.Node && st.OneNodeOnly() })...)
		}
		// A StatefulSet makes no new pod until the old one is gone.
		blocks := len(waiters) > 0 || ownedBy(pod.Pod, "StatefulSet")
		age := d.Age(pod.DeletionTimestamp.Time)
		var f *findings.Draft
		switch {
		case onlyFinalizersLeft(pod) && ownedBy(pod.Pod, "StatefulSet"):
			f = d.keptByFinalizer(pod, onceSettled(age, report.Critical))
		case onlyFinalizersLeft(pod) && len(waiters) > 0 && !state.Finished(pod.Pod):
			f = d.keptByFinalizer(pod, onceSettled(age, report.Critical))
			f.AboutPods(waiters...)
		case onlyFinalizersLeft(pod), pod.Node == nil, d.down(pod.Node), age < usualWait, age < longWait && len(waiters) == 0:
			continue
		default:
			f = d.notTornDown(pod, findings.CriticalIf(blocks))
			f.AboutPods(waiters...)
		}
		f.Since = pod.DeletionTimestamp.Time
		f.AboutStorage(d.Storage().ByPod[pod]...)
	}
}

func (d *diagnosis) keptByFinalizer(pod *model.Pod, severity report.Severity) *findings.Draft {
	f := d.found(report.PodKeptByFinalizer, severity, findings.PodObject(pod))
	f.Says("Pod %s is deleted, but the finalizer %s keeps it, so its replacement cannot start.", findings.PodName(pod), findings.Few(pod.Finalizers))
	f.Shows(fmt.Sprintf("it was deleted %s ago, and nothing but its finalizers is left to wait for", d.Age(pod.DeletionTimestamp.Time)))
	f.Remedy = "Get the controller that owns the finalizer running, and read its log. Remove the finalizer by hand only if that controller is gone for good and the pod's containers have stopped."
	f.Suggests(kubectl("describe", findings.PodObject(pod))...)
	return f
}

func (d *diagnosis) notTornDown(pod *model.Pod, severity report.Severity) *findings.Draft {
	f := d.found(report.UnmountStuck, severity, findings.PodObject(pod))
	f.About(findings.NodeObject(pod.Node))
	f.Shows(fmt.Sprintf("its grace period ended %s ago", d.Age(pod.DeletionTimestamp.Time)))
	name, statuses := findings.PodName(pod), pod.Status.ContainerStatuses
	if ended := len(statuses) > 0 && !slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return s.State.Running != nil }); ended || state.Finished(pod.Pod) {
		f.Says("Pod %s does not finish terminating: its containers have ended, so most likely the kubelet on node %s cannot unmount its volume.", name, pod.Node.Name)
		f.Remedy = unmountRemedy
	} else {
		f.Says("Pod %s keeps its volumes because the kubelet on node %s cannot stop it, most likely since a process hangs in I/O or the container runtime does.", name, pod.Node.Name)
		f.Remedy = "On that node, look for processes in state D and for storage errors in dmesg, and restore the storage or restart the node. Do not force-delete the pod: it may still be writing."
	}
	for _, st := range d.Storage().ByPod[pod] {
		if inUse(pod.Node, st) {
			f.Shows(inUseEvidence(pod.Node))
		}
		if driver := d.driverOf(st); st.PV != nil && st.PV.Spec.CSI != nil {
			if c, found := d.pluginFault(pod.Node, driver); found {
				f.Says("Pod %s cannot unmount a volume: %s.", name, c.what)
				f.Shows(c.evidence...)
				f.Remedy = c.remedy + " Do not force-delete the pod while its volume is mounted."
			}
		}
	}
	for _, event := range withReason(d.podEvents(pod), "FailedUnMount", "FailedUnmapDevice", "VolumeConditionAbnormal") {
		f.Shows(d.quote(event))
	}
	f.Suggests(kubectl("describe", findings.PodObject(pod))...)
	return f
}
