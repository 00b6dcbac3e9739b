package decide

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// waitingPods sees to it that no pod is stuck on a volume without a finding.
func (d *decider) waitingPods() {
	waiting := d.WaitingPods()
	if len(waiting) == 0 {
		return
	}
	accounted := d.accounted()
	for _, pod := range waiting {
		named := accounted[podObject(pod)]
		switch {
		case !named && (d.keptByRival(pod) || d.keptByForgottenAttachment(pod)):
		case pod.Node == nil && d.unschedulable(pod, named):
		case named, d.outOfSlots(pod), !d.mayWaitForVolume(pod):
		default:
			d.unexplained(pod)
		}
	}
}

func (d *decider) mayWaitForVolume(pod *model.Pod) bool {
	if pod.Node != nil {
		return !slices.ContainsFunc(d.eventsOf(podObject(pod), pod.UID), func(event *corev1.Event) bool {
			return state.PastMounting(event) && !state.LastSeen(event).Before(pod.WaitingSince())
		})
	}
	return blamesStorage.MatchString(schedulerSays(pod)) || slices.ContainsFunc(d.Storage().ByPod[pod], (*model.Storage).Unbound)
}

// wait is what is known of why a pod waits.
type wait struct {
	since    time.Time
	evidence []string
	// failing means that something has gone wrong; underWay, that an attach or detach is in progress.
	failing, underWay bool
	// excused means that another pod has the volume, and still has time to shut down.
	excused bool
}

func (w *wait) notes(format string, args ...any) {
	w.evidence = append(w.evidence, fmt.Sprintf(format, args...))
}

func (d *decider) unexplained(pod *model.Pod) {
	w := wait{since: pod.WaitingSince()}
	events := d.eventsOf(podObject(pod), pod.UID)
	for _, s := range d.Storage().ByPod[pod] {
		d.examine(&w, pod, s)
		events = append(events, d.claimEvents(s)...)
	}
	for _, event := range events {
		if !state.PastMounting(event) && (event.Reason != "FailedScheduling" || pod.Node == nil) {
			w.evidence = append(w.evidence, d.quote(event))
			// Every move of a volume brings a warning or two at its start.
			w.failing = w.failing || event.Type == corev1.EventTypeWarning && state.LastSeen(event).Sub(w.since) >= usualWait
		}
	}
	if says := schedulerSays(pod); says != "" && len(events) == 0 {
		w.notes("the scheduler says: %s", says)
	}
	age, severity := d.Age(w.since), report.Info
	switch {
	case !w.excused && (age >= longWait || w.failing && age >= usualWait):
		severity = report.Critical
	case age < usualWait && !w.failing && (w.underWay || !d.Snapshot.FromFiles):
		return
	}
	f := d.found(report.Unexplained, severity, podObject(pod))
	f.Since = w.since
	f.aboutStorage(d.Storage().ByPod[pod]...)
	if w.since.IsZero() {
		f.shows("the pod has not started")
	} else {
		f.shows(fmt.Sprintf("the pod has not started after %s", age))
	}
	f.shows(w.evidence...)
	f.says("Pod %s is stuck waiting for a volume, and no rule names the cause.", podName(pod))
	f.Remedy = "Start from its events. The log of the driver's controller has more on provisioning and attaching, and that of its node plugin on mounting."
	if d.cloudUnseen(pod) {
		f.says("Pod %s is stuck waiting for a volume, and Kubernetes' view alone does not name the cause.", podName(pod))
		f.Remedy = "Run `unmoor diagnose` on the cluster with the cloud's credentials, to see where the disk is."
	}
	if severity == report.Info {
		f.says("Pod %s is waiting for a volume, though not yet for long enough to be called stuck.", podName(pod))
		f.Remedy = "Look again in a minute."
	}
	if d.Snapshot.FromFiles && severity == report.Info && !w.excused {
		f.shows("ages count from the newest timestamp in the files, so the wait may be longer")
	}
	if len(events) == 0 && !d.Snapshot.Partial["Event"] {
		f.shows("the pod has no event about its volumes")
	}
	f.suggests("kubectl", "describe", "pod/"+pod.Name, "--namespace="+pod.Namespace)
}

// cloudUnseen reports whether a cloud that was not read may know more.
func (d *decider) cloudUnseen(pod *model.Pod) bool {
	return slices.ContainsFunc(pod.Volumes, func(volume *model.Volume) bool {
		_, read := d.Disk(volume.Disk)
		return !read
	})
}

func (d *decider) examine(w *wait, pod *model.Pod, s *model.Storage) {
	switch {
	case s.Claim == nil && s.ClaimName.Name != "" && !d.Snapshot.Partial["PersistentVolumeClaim"]:
		w.failing = true
		w.notes("claim %s does not exist", s.ClaimName)
	case s.Claim == nil:
	case s.Claim.DeletionTimestamp != nil:
		w.failing = true
		w.notes("claim %s is being deleted", s.ClaimName)
	case s.Claim.Status.Phase == corev1.ClaimLost:
		w.failing = true
		w.notes("claim %s has lost its PersistentVolume", s.ClaimName)
	case s.Unbound():
		w.notes("claim %s is not bound", s.ClaimName)
		if node := s.Claim.Annotations[state.SelectedNodeAnnotation]; node != "" {
			w.notes("its volume is to be made for node %s", node)
		}
	}
	for _, a := range s.Attachments {
		own := a.Spec.NodeName == pod.Spec.NodeName
		if own && a.CreationTimestamp.After(w.since) {
			w.since = a.CreationTimestamp.Time
		}
		w.underWay = true
		if message, _ := model.Failure(a); message != "" {
			w.failing = true
			w.notes("the driver says for node %s: %s", a.Spec.NodeName, message)
		} else if !own && s.OneNodeOnly() {
			w.notes("the volume still has an attachment for node %s", a.Spec.NodeName)
		}
		if node := d.Node(a.Spec.NodeName); d.Silent(node) {
			w.notes("%s", d.KubeletEvidence(node))
		}
	}
	for _, other := range s.Users() {
		if deadline := other.DeletionTimestamp; deadline != nil && d.Age(deadline.Time) < usualWait {
			w.excused = true
			w.notes("pod %s has the volume, and is shutting down", podName(other))
		}
	}
	if pod.Node != nil && s.Volume != nil && pod.Node.CSINode != nil && !slices.ContainsFunc(pod.Node.CSIIDs, func(ref model.MachineRef) bool { return ref.Cloud == s.Volume.Disk.Cloud }) {
		w.notes("the driver's node plugin has not registered on node %s", pod.Node.Name)
	}
}

// lingeringPods covers pods with volumes that their kubelet does not finish off.
func (d *decider) lingeringPods() {
	var accounted map[report.Object]bool
	for _, pod := range d.Pods {
		if pod.DeletionTimestamp == nil || d.Age(pod.DeletionTimestamp.Time) < longWait || len(pod.Spec.Volumes) == 0 || pod.Node == nil {
			continue
		}
		if accounted == nil {
			accounted = d.accounted()
		}
		if grace := pod.DeletionGracePeriodSeconds; accounted[podObject(pod)] || grace != nil && *grace == 0 {
			continue // the kubelet is done with it, and only a finalizer is left
		}
		f := d.found(report.Unexplained, report.Warning, podObject(pod))
		f.Since = pod.DeletionTimestamp.Time
		f.aboutStorage(d.Storage().ByPod[pod]...)
		f.about(nodeObject(pod.Node))
		f.says("Pod %s does not finish terminating and keeps its volumes, and no rule names the cause.", podName(pod))
		f.shows(fmt.Sprintf("its grace period ended %s ago", d.Age(f.Since)))
		f.Remedy = "An unmount may hang: read the logs of the kubelet and the driver's node plugin on that node."
		if d.Silent(pod.Node) {
			f.shows(d.KubeletEvidence(pod.Node))
			f.Remedy = "Its kubelet is silent. Bring it back, or make sure that the machine is off before you force-delete the pod."
		}
		f.suggests("kubectl", "describe", "pod/"+pod.Name, "--namespace="+pod.Namespace)
	}
}
