package decide

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/internal/text"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// stake is what a node holds up if it is dead.
type stake struct {
	// pods are to be deleted; tolerant pods stay, and so do their attachments.
	pods, tolerant []*model.Pod
	attachments    []*model.Attachment
}

func stakeOf(node *model.Node) stake {
	var s stake
	for _, pod := range node.Pods {
		controller := state.IsCSIController(pod.Pod)
		switch {
		case !controller && !hasDisk(pod), lettingGo(pod):
		case !controller && pod.DeletionTimestamp == nil && !state.Finished(pod.Pod) && tolerates(pod):
			s.tolerant = append(s.tolerant, pod)
		default:
			s.pods = append(s.pods, pod)
		}
	}
	for _, attachment := range node.Attachments {
		uses := func(pod *model.Pod) bool { return slices.Contains(pod.Volumes, attachment.Volume) }
		if !attachment.Released() && (attachment.Volume == nil || attachment.Volume.BadID == "") && !slices.ContainsFunc(s.tolerant, uses) {
			s.attachments = append(s.attachments, attachment)
		}
	}
	return s
}

func (s stake) empty() bool { return len(s.pods)+len(s.tolerant)+len(s.attachments) == 0 }

// needsPrompt reports whether Kubernetes has yet to let go of a volume.
func (s stake) needsPrompt() bool {
	return slices.ContainsFunc(s.pods, hasDisk) || slices.ContainsFunc(s.attachments, func(a *model.Attachment) bool { return !a.Deleting() })
}

func (s stake) describe(f *finding) {
	for _, pod := range slices.Concat(s.pods, s.tolerant) {
		f.about(target("Pod", pod).Object)
		for _, volume := range pod.Volumes {
			f.aboutVolume(volume)
		}
	}
	for _, attachment := range s.attachments {
		f.aboutAttachment(attachment)
		f.showsDriverError(attachment)
	}
}

func hasDisk(pod *model.Pod) bool {
	return slices.ContainsFunc(pod.Volumes, func(volume *model.Volume) bool { return volume.BadID == "" })
}

// lettingGo reports whether the pod holds up nothing: it has ended by itself,
// or only somebody's finalizer keeps it.
func lettingGo(pod *model.Pod) bool {
	if pod.DeletionTimestamp == nil {
		return state.Finished(pod.Pod) && pod.Status.Reason != state.FailedByUs
	}
	grace := pod.DeletionGracePeriodSeconds
	return state.Finished(pod.Pod) && grace != nil && *grace == 0
}

func tolerates(pod *model.Pod) bool {
	return corev1helpers.TolerationsTolerateTaint(logr.Discard(), pod.Spec.Tolerations, new(marks.Taint()), false)
}

func (d *decider) aboutDeath(node *model.Node, verdict model.Verdict, s stake, severity report.Severity) *finding {
	f := d.found(report.DeadMachineHoldsVolume, severity, nodeObject(node))
	f.Node, f.Since = node.Name, node.Heartbeat
	f.aboutMachine(verdict.Machine)
	f.shows(verdict.Evidence...)
	s.describe(f)
	return f
}

func (d *decider) dyingNode(node *model.Node, verdict model.Verdict) {
	if s := stakeOf(node); !s.empty() {
		f := d.aboutDeath(node, verdict, s, report.Warning)
		f.says("The machine of node %s is dead, but its kubelet has not been silent for long enough.", node.Name)
		f.Remedy = "Wait: the volumes are freed once the node's Lease has run out."
		if node.Lease == nil && (d.Snapshot.Partial["Node"] || d.Snapshot.Partial["Lease"]) {
			f.says("The machine of node %s is dead, and its kubelet's heartbeat could not be read.", node.Name)
			f.Remedy = "A sweep that may read Nodes and their Leases frees the volumes if the kubelet is silent."
		}
		f.Provisional = true
		d.plan.Dying[node.Name] = verdict.SilentAt
	}
}

func (d *decider) deadNode(node *model.Node, verdict model.Verdict) {
	s := stakeOf(node)
	if mayLiveOn(node, verdict) {
		// Garbage collection takes a CSI controller's pod within a minute.
		s.pods = slices.DeleteFunc(s.pods, func(pod *model.Pod) bool { return !hasDisk(pod) && state.Started(pod.Pod) })
	}
	if s.empty() {
		return
	}
	f := d.aboutDeath(node, verdict, s, report.Critical)
	d.summarizeDeath(f, node, s)
	for _, pod := range s.tolerant {
		f.shows(fmt.Sprintf("pod %s/%s tolerates the out-of-service taint, so it keeps its volumes", pod.Namespace, pod.Name))
	}
	prompted := s.needsPrompt() && d.prompt(f, node, verdict)
	for _, pod := range s.pods {
		pod := target("Pod", pod)
		f.does(plan.Step{Type: report.DeletePod, Stage: plan.Evict, Lane: pod.String(), Target: pod, Death: verdict.Death})
	}
	for _, attachment := range s.attachments {
		way := d.wayOff(f, attachment.Volume, attachment)
		if !attachment.Deleting() {
			way.add(plan.Step{Type: report.DeleteAttachment, Target: way.Attachment, Death: verdict.Death, Prompted: prompted})
		}
		way.MachineGone = verdict.Fate.Gone()
		way.detach(verdict)
		way.removeFinalizer()
		way.finish()
	}
	f.Hold = skipReason(node)
	// The scheduler may still place a pod here, and garbage collection will take a tolerant one.
	if node.Deleted && len(s.tolerant) > 0 || !s.needsPrompt() && len(s.pods) > 0 {
		d.lookAgain(node.Name)
	}
}

// mayLiveOn reports whether a deleted Node's attachments may date from an earlier
// machine of that name. Then they say nothing of what runs without their disks.
func mayLiveOn(node *model.Node, verdict model.Verdict) bool {
	return node.Object == nil && len(node.OwnIDs()) == 0 && !node.RanOn(verdict.Machine)
}

func (d *decider) summarizeDeath(f *finding, node *model.Node, s stake) {
	f.Remedy = "A sweep frees the volumes, and Kubernetes starts the pods on another node."
	switch {
	case len(s.pods)+len(s.attachments) == 0:
		f.Severity = report.Warning
		f.says("Node %s is dead, and its volumes stay with pods that tolerate that.", node.Name)
		f.Remedy = "Force-delete those pods if they should run elsewhere."
		for _, pod := range s.tolerant {
			f.suggests("kubectl", "delete", "pod/"+pod.Name, "--namespace="+pod.Namespace, "--force")
		}
	case s.needsPrompt():
		f.says("Node %s is dead and still holds %s.", node.Name, text.Count(max(len(s.attachments), 1), "volume"))
	case len(s.pods) > 0:
		f.says("Node %s is dead and holds the CSI controller, without which nothing attaches.", node.Name)
		f.Remedy = "A sweep deletes the controller's pod, so that it starts on another node."
	case slices.ContainsFunc(s.attachments, d.Stuck):
		f.Code = report.DetachStuck
		f.says("The driver does not finish detaching %s from dead node %s.", text.Count(len(s.attachments), "volume"), node.Name)
	default:
		f.Severity = report.Info
		f.says("Node %s is dead, and the driver is detaching its volumes.", node.Name)
	}
}

// prompt makes Kubernetes stop waiting for the node's unmounts, if there is a way.
func (d *decider) prompt(f *finding, node *model.Node, verdict model.Verdict) bool {
	switch {
	case node.Object != nil && marks.OutOfService(node.Object):
		return true
	case node.Object != nil:
		f.does(plan.Step{Type: report.TaintNode, Stage: plan.Taint, Target: target("Node", node.Object), Death: verdict.Death})
	case verdict.Fate.Gone() && !d.Snapshot.Policy.NoPlaceholder && (len(node.OtherDrivers) == 0 || !mayLiveOn(node, verdict)):
		placeholder := plan.Target{Object: nodeObject(node)}
		f.does(plan.Step{Type: report.CreatePlaceholder, Stage: plan.Placeholder, Target: placeholder, Death: verdict.Death},
			plan.Step{Type: report.DeletePlaceholder, Stage: plan.Placeholder, Target: placeholder})
	default:
		return false
	}
	if len(node.OtherDrivers) > 0 {
		f.shows("this also releases the node's volumes of " + strings.Join(node.OtherDrivers, ", "))
	}
	return true
}
