package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// keptByOtherPod covers a pod whose volume another pod has, and will not give up.
func (d *diagnosis) keptByOtherPod(wait *stuck) bool {
	pod := wait.pod
	if pod == nil {
		return false
	}
	holder, s := d.ConflictingPod(pod)
	if holder == nil || holder.DeletionTimestamp != nil || d.Silent(holder.Node) {
		return false
	}
	var f *findings.Draft
	deployment, replicaSet := state.DeploymentOf(pod.Pod)
	if its, itsSet := state.DeploymentOf(holder.Pod); deployment != "" && its == deployment && itsSet != replicaSet {
		if state.PodCondition(holder.Pod, corev1.PodReady).Status == corev1.ConditionFalse && d.Age(pod.WaitingSince()) < usualWait {
			return false // the controller may yet remove an old pod that is not ready
		}
		severity := onceSettled(d.Age(pod.WaitingSince()), report.Warning)
		if d.Snapshot.FromFiles && d.Snapshot.Deployments == nil {
			severity = report.Warning // files do not show how long they have been so
		}
		f = d.rolloutDeadlock(findings.WorkloadOf(pod), severity)
	} else {
		f, _ = d.sharedFinding(report.VolumeInUseElsewhere, s.ClaimName.String()+s.PVName, onceSettled(d.Age(pod.WaitingSince()), report.Critical), findings.ClaimObject(s))
		f.Says("Claim %s cannot be shared, and pod %s is using it.", s.ClaimName, findings.PodName(holder))
		f.Remedy = "Give each pod its own claim, as a StatefulSet does, or stop the pod that has it. Pods on one node can share a ReadWriteOnce volume."
	}
	f.Since = pod.WaitingSince()
	f.AboutPods(pod, holder)
	f.AboutStorage(s)
	f.Shows(fmt.Sprintf("pod %s has claim %s on node %s, and the claim's access mode keeps it there", holder.Name, s.ClaimName.Name, holder.Node.Name))
	return true
}

// keptByForgottenAttachment covers a pod whose disk is attached to a node with no pod for it.
// Kubernetes tries a second node only when it has lost track of the first.
func (d *diagnosis) keptByForgottenAttachment(s *stuck) bool {
	pod := s.pod
	if pod == nil || d.Snapshot.Partial["Pod"] || d.Snapshot.Partial["PersistentVolumeClaim"] {
		return false
	}
	for _, volume := range pod.Volumes {
		waiting := volume.Attachments
		own := slices.IndexFunc(waiting, func(a *model.Attachment) bool {
			return a.Node == pod.Node && !a.Deleting() && !a.Status.Attached && a.Status.AttachError != nil && d.Age(a.CreationTimestamp.Time) >= usualWait
		})
		idle := slices.IndexFunc(volume.Attachments, func(a *model.Attachment) bool {
			return a.Status.Attached && !a.Deleting() && d.Ready(a.Node) && len(volume.PodsOn(a.Node)) == 0
		})
		if disk, _ := d.Disk(volume.Disk); own < 0 || idle < 0 || disk.Shareable || d.Changed(volume) {
			continue
		}
		forgotten := volume.Attachments[idle]
		f := d.found(report.VolumeInUseElsewhere, report.Critical, findings.Object("VolumeAttachment", forgotten))
		f.Since = pod.WaitingSince()
		f.AboutPods(pod)
		f.AboutAttachment(forgotten)
		f.Says("Disk %s is attached to node %s, where no pod uses it, and Kubernetes does not detach it.", volume.Disk.ID, forgotten.Node.Name)
		f.ShowsDriverError(waiting[own])
		f.Remedy = "Make sure that the disk is not mounted on that node. Then delete its VolumeAttachment, so that the driver detaches it."
		f.Suggests("kubectl", "delete", "volumeattachment/"+forgotten.Name)
		return true
	}
	return false
}

func (d *diagnosis) rolloutDeadlock(object report.Object, severity report.Severity) *findings.Draft {
	strategy := ""
	for _, deployment := range d.Snapshot.Deployments {
		if findings.Object("Deployment", deployment) == object {
			var certain bool
			if strategy, certain = neverStopsFirst(deployment); certain {
				severity = report.Warning
			}
		}
	}
	f, first := d.sharedFinding(report.RolloutDeadlock, object.String(), severity, object)
	if first {
		f.Says("The RollingUpdate of Deployment %s/%s keeps the old pod until the new one is ready, and the new one needs the old one's volume.", object.Namespace, object.Name)
		f.Shows(strategy)
		f.Remedy = "Use the Recreate strategy, which stops the old pod first. That means a short outage at each rollout, starting now."
		f.Suggests("kubectl", "patch", "deployment/"+object.Name, "--namespace="+object.Namespace, "--type=merge",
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
	count := int(replicas(deployment.Spec.Replicas))
	allowed := intstr.ValueOrDefault(cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{}).MaxUnavailable, intstr.FromString("25%"))
	unavailable, err := intstr.GetScaledValueFromIntOrPercent(allowed, count, false)
	return fmt.Sprintf("the strategy is RollingUpdate with maxUnavailable %s, which lets %d of %d pods stop", allowed, unavailable, count), err == nil && unavailable == 0
}
