package decide

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// keptByRival covers a pod whose volume another pod has, and will not give up.
func (d *decider) keptByRival(pod *model.Pod) bool {
	rival, s := d.Rival(pod)
	if rival == nil || rival.DeletionTimestamp != nil || d.Silent(rival.Node) {
		return false
	}
	var f *finding
	deployment, replicaSet := state.DeploymentOf(pod.Pod)
	if its, itsSet := state.DeploymentOf(rival.Pod); deployment != "" && its == deployment && itsSet != replicaSet {
		if state.PodCondition(rival.Pod, corev1.PodReady).Status == corev1.ConditionFalse && d.Age(pod.WaitingSince()) < usualWait {
			return false // the controller may yet remove an old pod that is not ready
		}
		f = d.rolloutDeadlock(pod, deployment)
	} else {
		f, _ = d.sharedFinding(report.VolumeInUseElsewhere, s.ClaimName.String()+s.PVName, onceSettled(d.Age(pod.WaitingSince()), report.Critical), claimObject(s))
		f.says("Claim %s cannot be shared, and pod %s is using it.", s.ClaimName, podName(rival))
		f.Remedy = "Give each pod its own claim, as a StatefulSet does, or stop the pod that has it. Pods on one node can share a ReadWriteOnce volume."
	}
	f.Since = pod.WaitingSince()
	f.aboutPods(pod, rival)
	f.aboutStorage(s)
	f.shows(fmt.Sprintf("pod %s has claim %s on node %s, and the claim's access mode keeps it there", rival.Name, s.ClaimName.Name, rival.Node.Name))
	return true
}

// keptByForgottenAttachment covers a pod whose disk is attached to a node with no pod for it.
// Kubernetes tries a second node only when it has lost track of the first.
func (d *decider) keptByForgottenAttachment(pod *model.Pod) bool {
	if d.mayMissUsers() {
		return false
	}
	for _, volume := range pod.Volumes {
		waiting := waiters(volume)
		own := slices.IndexFunc(waiting, func(a *model.Attachment) bool {
			return a.Node == pod.Node && failing(a) && d.Age(a.CreationTimestamp.Time) >= usualWait
		})
		idle := slices.IndexFunc(volume.Attachments, func(a *model.Attachment) bool {
			return a.Status.Attached && !a.Deleting() && d.Ready(a.Node) && len(volume.PodsOn(a.Node)) == 0
		})
		if disk, _ := d.Disk(volume.Disk); own < 0 || idle < 0 || disk.Shareable || d.unsettled(volume) {
			continue
		}
		forgotten := volume.Attachments[idle]
		f := d.found(report.VolumeInUseElsewhere, report.Critical, attachmentTarget(forgotten).Object)
		f.Since = pod.WaitingSince()
		f.aboutPods(pod)
		f.aboutAttachment(forgotten)
		f.says("Disk %s is attached to node %s, where no pod uses it, and Kubernetes does not detach it.", volume.Disk.ID, forgotten.Node.Name)
		f.showsDriverError(waiting[own])
		f.Remedy = "Make sure that the disk is not mounted on that node. Then delete its VolumeAttachment, so that the driver detaches it."
		f.suggests("kubectl", "delete", "volumeattachment/"+forgotten.Name)
		return true
	}
	return false
}

func (d *decider) rolloutDeadlock(pod *model.Pod, name string) *finding {
	severity, strategy := onceSettled(d.Age(pod.WaitingSince()), report.Warning), ""
	if d.Snapshot.FromFiles && d.Snapshot.Deployments == nil {
		severity = report.Warning // files do not show how long they have been so
	}
	for _, deployment := range d.Snapshot.Deployments {
		if deployment.Namespace == pod.Namespace && deployment.Name == name {
			var certain bool
			if strategy, certain = neverStopsFirst(deployment); certain {
				severity = report.Warning
			}
		}
	}
	object := report.Object{Kind: "Deployment", Namespace: pod.Namespace, Name: name}
	f, first := d.sharedFinding(report.RolloutDeadlock, object.String(), severity, object)
	if first {
		f.says("The RollingUpdate of Deployment %s/%s keeps the old pod until the new one is ready, and the new one needs the old one's volume.", pod.Namespace, name)
		f.shows(strategy)
		f.Remedy = "Use the Recreate strategy, which stops the old pod first. That means a short outage at each rollout, starting now."
		f.suggests("kubectl", "patch", "deployment/"+name, "--namespace="+pod.Namespace, "--type=merge",
			"--patch", `{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`)
	}
	return f
}

// neverStopsFirst describes the strategy, and reports whether it lets no old pod go before a new one is ready.
func neverStopsFirst(deployment *appsv1.Deployment) (string, bool) {
	strategy := deployment.Spec.Strategy
	if strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return "the strategy is Recreate by now", false
	}
	replicas := int(*cmp.Or(deployment.Spec.Replicas, new(int32(1))))
	allowed := intstr.ValueOrDefault(cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{}).MaxUnavailable, intstr.FromString("25%"))
	unavailable, err := intstr.GetScaledValueFromIntOrPercent(allowed, replicas, false)
	return fmt.Sprintf("the strategy is RollingUpdate with maxUnavailable %s, which lets %d of %d pods stop", allowed, unavailable, replicas), err == nil && unavailable == 0
}

// schedulerSays is empty unless the scheduler has found no node for the pod.
func schedulerSays(pod *model.Pod) string {
	if condition := state.PodCondition(pod.Pod, corev1.PodScheduled); pod.Node == nil && condition.Reason == corev1.PodReasonUnschedulable {
		return cmp.Or(condition.Message, "the pod is unschedulable")
	}
	return ""
}
