package repair

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// Cleanup removes every mark of unmoor's, whether or not it has served its purpose.
func Cleanup(c *model.Cluster) plan.Plan {
	r := newRules(c)
	remove := func(action report.ActionType, on plan.Target, mark, what string) {
		r.leftover(plan.Step{Type: action, Target: on, Mark: mark}, fmt.Sprintf("%s %s.", on, what)).Remedy = "`unmoor cleanup` removes it."
	}
	for _, node := range r.Snapshot.Nodes {
		r.cleanNode(node, remove)
	}
	for _, pv := range r.Snapshot.Volumes {
		if pv.Annotations[wellknown.HolderAnnotation] != "" {
			remove(report.ForgetHolder, target("PersistentVolume", pv), "", "has unmoor's note of its holder")
		}
	}
	for _, attachment := range r.Snapshot.Attachments {
		if attachment.Annotations[wellknown.RetryAnnotation] != "" && attachment.DeletionTimestamp == nil {
			remove(report.RemoveAnnotation, target("VolumeAttachment", attachment), wellknown.RetryAnnotation, "has unmoor's annotation")
		}
	}
	for _, lease := range r.Snapshot.OwnLeases {
		if _, is := state.DetachLockFrom(lease); is {
			remove(report.RemoveDetachClaim, target("Lease", lease), "", "locks a disk's detach")
		} else {
			remove(report.DeleteRecord, target("Lease", lease), "", "is unmoor's")
		}
	}
	if uid := r.Snapshot.Settings.UID; uid != "" {
		configMap := report.Object{Kind: "ConfigMap", Namespace: wellknown.Namespace, Name: wellknown.SettingsName}
		remove(report.DeleteRecord, plan.Target{Object: configMap, UID: uid}, "", "holds unmoor's pause")
	}
	return r.finish()
}

func (r *rules) cleanNode(node *corev1.Node, remove func(report.ActionType, plan.Target, string, string)) {
	if wellknown.HasOurTaint(node) {
		remove(report.UntaintNode, target("Node", node), "", "has unmoor's taint")
	}
	if wellknown.IsPlaceholder(node) {
		remove(report.DeletePlaceholder, target("Node", node), "", "is unmoor's placeholder")
	}
	if wellknown.IsAdopted(node) {
		r.adopted(r.Node(node.Name))
		remove(report.RemoveLabel, target("Node", node), wellknown.PlaceholderLabel, "has unmoor's label")
	}
}
