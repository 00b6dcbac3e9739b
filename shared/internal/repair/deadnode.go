package repair

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

func (r *rules) aboutDeath(node *model.Node, verdict model.Verdict, w workloads, severity report.Severity) *finding {
	f := r.found(report.DeadMachineHoldsVolume, severity, findings.NodeObject(node))
	f.Node, f.Since = node.Name, node.Heartbeat
	f.AboutMachine(verdict.Machine)
	f.Shows(verdict.Evidence...)
	w.describe(f)
	return f
}

// dyingNode covers a node whose machine is dead, while its kubelet's silence is awaited.
func (r *rules) dyingNode(node *model.Node, verdict model.Verdict) {
	w := r.workloadsOn(node)
	if w.empty() {
		return
	}
	f := r.aboutDeath(node, verdict, w, report.Warning)
	f.Says("The machine of node %s is dead, but its kubelet has not been silent for long enough.", node.Name)
	f.Remedy = "Wait: the volumes are freed once the node's Lease has run out."
	if node.Lease == nil && (r.Snapshot.Partial["Node"] || r.Snapshot.Partial["Lease"]) {
		f.Says("The machine of node %s is dead, and its kubelet's heartbeat could not be read.", node.Name)
		f.Remedy = "A sweep that may read Nodes and their Leases frees the volumes if the kubelet is silent."
	}
	f.Transient = true
	r.requeueAt(node.Name, plan.Requeue{At: verdict.SilentAt, Dying: true})
}

// deadNode plans the main repair: release the node, delete its pods, free their volumes.
func (r *rules) deadNode(node *model.Node, verdict model.Verdict) {
	w := r.workloadsOn(node)
	uncertain := mayLiveOn(node, verdict)
	if uncertain {
		// Only a pod that needs the dead machine's disk surely does not run. Garbage
		// collection takes the others within a minute.
		w.moving = slices.DeleteFunc(w.moving, func(pod *model.Pod) bool {
			return len(pod.Volumes) == 0 && (w.hasVolumes(pod) || state.Started(pod.Pod))
		})
		w.otherAttachments = nil
	}
	if w.empty() && (!tainted(node) || len(w.others) == 0) {
		r.awaitTolerations(node, w)
		return
	}
	f := r.aboutDeath(node, verdict, w, report.Critical)
	r.summarizeDeath(f, node, w)

	// The taint also keeps a CSI controller's next pod off the node, and starts a toleration's time.
	released := (w.held() || node.Object != nil && (len(w.moving) > 0 || !w.nextEviction.IsZero())) && r.forceRelease(f, node, verdict, uncertain)
	evict := func(pod *corev1.Pod, stage plan.Stage) {
		each := target("Pod", pod)
		f.does(plan.Step{Type: report.DeletePod, Stage: stage, Sequence: each.String(), Target: each, Death: verdict.Death, ControllerFirst: r.taintManagerEvicts(node, pod)})
	}
	for _, pod := range w.moving {
		evict(pod.Pod, plan.Evict)
	}
	for _, attachment := range w.attachments {
		release := r.release(f, attachment.Volume, attachment)
		release.after, release.MachineGone = podObjects(w.usersOf(attachment.VolumeAttachment)), verdict.Fate.Gone()
		if !attachment.Deleting() {
			release.add(plan.Step{Type: report.DeleteAttachment, Target: release.Attachment, Death: verdict.Death, ControllerFirst: released})
		}
		release.detach(verdict)
		release.removeFinalizer()
		release.finish()
	}
	// Only its own driver can tell whether any other volume is off, so it keeps its finalizer.
	for _, attachment := range w.otherAttachments {
		if attachment.DeletionTimestamp == nil {
			f.does(plan.Step{
				Type: report.DeleteAttachment, Stage: plan.Release, Sequence: attachment.Name, Target: target("VolumeAttachment", attachment),
				After: podObjects(w.usersOf(attachment)), Death: verdict.Death, ControllerFirst: released,
			})
		}
	}
	// These come last, so that the pods with volumes are first in the scheduler's queue.
	if node.Object != nil && (released || tainted(node)) {
		for _, pod := range w.others {
			evict(pod, plan.Release)
		}
		r.awaitTolerations(node, w)
	}
	// The scheduler may still place a pod here, and garbage collection will take one that stays.
	if node.Deleted && len(w.staying) > 0 || !w.held() && len(w.moving)+len(w.otherAttachments) > 0 {
		r.requeue(node.Name)
	}
}

func (r *rules) awaitTolerations(node *model.Node, w workloads) {
	if !w.nextEviction.IsZero() && (tainted(node) || !w.empty()) {
		r.requeueAt(node.Name, plan.Requeue{At: w.nextEviction})
	}
}

func podObjects(pods []*model.Pod) (objects []report.Object) {
	for _, pod := range pods {
		objects = append(objects, findings.PodObject(pod))
	}
	return objects
}

// mayLiveOn reports whether a deleted Node's attachments may date from an earlier
// machine of that name. Then they say nothing of what runs without their disks.
func mayLiveOn(node *model.Node, verdict model.Verdict) bool {
	return node.Object == nil && (verdict.Fate.Replaced || len(node.OwnIDs()) == 0 && !slices.ContainsFunc(node.AllIDs(), node.RanOn))
}

// taintManagerEvicts reports whether somebody's fresh NoExecute taint has queued the pod's deletion.
func (r *rules) taintManagerEvicts(node *model.Node, pod *corev1.Pod) bool {
	return node.Object != nil && tolerationOf(pod, corev1.TaintEffectNoExecute) == nil && slices.ContainsFunc(node.Object.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeOutOfService && taint.Effect == corev1.TaintEffectNoExecute &&
			(taint.TimeAdded == nil || r.Age(taint.TimeAdded.Time) < safety.EvictionTurn)
	})
}

// forceRelease makes Kubernetes stop waiting for the node's unmounts, if there is a way.
func (r *rules) forceRelease(f *finding, node *model.Node, verdict model.Verdict, uncertain bool) bool {
	switch {
	case node.Object != nil && wellknown.OutOfService(node.Object):
	case node.Object != nil:
		f.does(plan.Step{Type: report.TaintNode, Stage: plan.Taint, Target: target("Node", node.Object), Death: verdict.Death})
	case !verdict.Fate.Gone() || verdict.Fate.Replaced:
		return false // a kubelet may yet register under that name, and would adopt a placeholder
	case r.Snapshot.Policy.NoPlaceholder || uncertain && len(node.OtherAttachments) > 0:
		return false
	default:
		placeholder := plan.Target{Object: findings.NodeObject(node)}
		f.does(plan.Step{Type: report.CreatePlaceholder, Stage: plan.Placeholder, Target: placeholder, Death: verdict.Death},
			plan.Step{Type: report.DeletePlaceholder, Stage: plan.Placeholder, Target: placeholder})
	}
	return true
}

func (r *rules) summarizeDeath(f *finding, node *model.Node, w workloads) {
	f.Remedy = "A sweep frees the volumes, and Kubernetes starts the pods on another node."
	switch stuck := r.stuckDrivers(w); {
	case w.empty():
		f.Severity = report.Warning
		f.Says("Node %s is dead, and still has %s without volumes.", node.Name, text.Count(len(w.others), "pod"))
		f.Remedy = "A sweep deletes them, so that they start on another node."
	case !w.canMove():
		f.Severity = findings.CriticalIf(slices.ContainsFunc(w.staying, func(pod stayingPod) bool { return pod.local }))
		f.Says("Node %s is dead, and pod %s cannot leave it, since %s.", node.Name, findings.PodName(w.staying[0].Pod), w.staying[0].why)
		if len(w.staying) > 1 {
			f.Says("Node %s is dead, and %d pods with volumes cannot leave it.", node.Name, len(w.staying))
		}
		f.Remedy = ""
	case w.held():
		f.Says("Node %s is dead and still holds %s.", node.Name, text.Count(w.volumes(), "volume"))
	case len(w.moving) > 0:
		f.Says("Node %s is dead and holds the CSI controller, without which nothing attaches.", node.Name)
		f.Remedy = "A sweep deletes the controller's pod, so that it starts on another node."
	case slices.ContainsFunc(w.attachments, r.Stuck):
		f.Code = report.DetachStuck
		f.Says("The driver does not finish detaching %s from dead node %s.", text.Count(len(w.attachments), "volume"), node.Name)
	case len(stuck) > 0:
		f.Code = report.DetachStuck
		f.Says("Driver %s does not finish detaching its volumes from dead node %s.", strings.Join(stuck, " and "), node.Name)
		f.Remedy = "Only that driver can tell whether its storage has let go of the node, so unmoor leaves the finalizer. Read the log of the driver's controller."
	default:
		f.Severity = report.Info
		f.Says("Node %s is dead, and the driver is detaching its volumes.", node.Name)
	}
	f.Stays = map[report.Object]string{}
	for _, pod := range w.staying {
		f.Stays[findings.PodObject(pod.Pod)] = pod.why
		f.Shows(fmt.Sprintf("pod %s stays, since %s", findings.PodName(pod.Pod), pod.why))
		if !strings.Contains(f.Remedy, pod.remedy) {
			f.Remedy = strings.TrimSpace(f.Remedy + " " + pod.remedy)
		}
	}
}

// stuckDrivers names the other drivers that have failed to detach, or have had their time.
func (r *rules) stuckDrivers(w workloads) (drivers []string) {
	for _, a := range w.otherAttachments {
		stuck := a.DeletionTimestamp != nil && (a.Status.DetachError != nil || r.Age(a.DeletionTimestamp.Time) > slowDetach)
		if stuck && !slices.Contains(drivers, a.Spec.Attacher) {
			drivers = append(drivers, a.Spec.Attacher)
		}
	}
	return drivers
}
