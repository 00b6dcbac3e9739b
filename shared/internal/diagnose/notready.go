package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// podsNotReady is the last rule on pods. It names every one with a volume that
// is down and has no finding, so that such a cluster never gets an all-clear.
func (d *diagnosis) podsNotReady() {
	var f *findings.Draft
	for _, pod := range d.Pods {
		why := d.whyDown(pod)
		// A node that is down has a finding, which may not list each of its pods.
		if why == "" || d.named[findings.PodObject(pod)] || pod.Node != nil && d.down(pod.Node) && d.named[findings.NodeObject(pod.Node)] {
			continue
		}
		if f == nil {
			f = d.found(report.PodNotReady, report.Info, findings.PodObject(pod))
			f.Remedy = "Start from each pod's events and logs. Keep its claim: that holds its data."
		}
		f.Says("%s cannot serve, though nothing shows a volume to be the cause.", d.share(f, findings.PodObject(pod)))
		if len(d.sharers[f]) <= mostListed {
			f.Shows(fmt.Sprintf("pod %s %s", findings.PodName(pod), why))
			f.Suggests(kubectl("describe", findings.PodObject(pod))...)
		}
	}
}

// whyDown is empty for a pod that is well, has no volume, or is in the first seconds of a start or a stop.
func (d *diagnosis) whyDown(pod *model.Pod) string {
	switch {
	case !state.HasStorage(pod.Pod):
		return ""
	case pod.DeletionTimestamp != nil:
		if d.Age(pod.DeletionTimestamp.Time) < usualWait {
			return ""
		}
		return "is still terminating" + keptBy(pod.Finalizers)
	case pod.Status.Phase == corev1.PodFailed:
		replaced := slices.ContainsFunc(d.Storage().ByPod[pod], func(st *model.Storage) bool { return len(st.Users()) > 0 })
		if replaced || ownedBy(pod.Pod, "Job") {
			return ""
		}
		return strings.TrimSuffix("has failed: "+pod.Status.Reason, ": ")
	case !pod.Down(), pod.Waiting() && d.Age(d.waitOf(pod).since) < usualWait && !d.pastMounting(pod):
		return ""
	case state.PodCondition(pod.Pod, corev1.PodScheduled).Reason == corev1.PodReasonSchedulingGated:
		return "is held by a scheduling gate"
	}
	for _, event := range d.podEvents(pod) {
		if state.PastMounting(event) && event.Type == corev1.EventTypeWarning && pod.Waiting() {
			return "has the event " + event.Reason
		}
	}
	return "is " + cmp.Or(d.unwell(pod.Pod), "not Ready")
}

func keptBy(finalizers []string) string {
	if len(finalizers) == 0 {
		return ""
	}
	return ", with the finalizer " + findings.Few(finalizers)
}
