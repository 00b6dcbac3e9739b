package decide

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// Cleanup removes every mark of unmoor's, whether or not it has served its purpose.
func Cleanup(c *model.Cluster) plan.Plan {
	d := newDecider(c)
	remove := func(action report.ActionType, on plan.Target, mark, what string) {
		d.leftover(plan.Step{Type: action, Target: on, Mark: mark}, fmt.Sprintf("%s %s.", on, what)).Remedy = "`unmoor cleanup` removes it."
	}
	for _, node := range d.Snapshot.Nodes {
		d.cleanNode(node, remove)
	}
	for _, pv := range d.Snapshot.Volumes {
		if pv.Annotations[marks.HolderAnnotation] != "" {
			remove(report.ForgetHolder, target("PersistentVolume", pv), "", "has unmoor's note of its holder")
		}
	}
	for _, attachment := range d.Snapshot.Attachments {
		if attachment.Annotations[marks.RetryAnnotation] != "" && attachment.DeletionTimestamp == nil {
			remove(report.RemoveAnnotation, target("VolumeAttachment", attachment), marks.RetryAnnotation, "has unmoor's annotation")
		}
	}
	for _, lease := range d.Snapshot.OwnLeases {
		if _, is := state.DetachClaimFrom(lease); is {
			remove(report.RemoveDetachClaim, target("Lease", lease), "", "claims a disk's detach")
		} else {
			remove(report.DeleteRecord, target("Lease", lease), "", "is unmoor's")
		}
	}
	if uid := d.Snapshot.Settings.UID; uid != "" {
		configMap := report.Object{Kind: "ConfigMap", Namespace: marks.Namespace, Name: marks.SettingsName}
		remove(report.DeleteRecord, plan.Target{Object: configMap, UID: uid}, "", "holds unmoor's pause")
	}
	return d.finish()
}

func (d *decider) cleanNode(node *corev1.Node, remove func(report.ActionType, plan.Target, string, string)) {
	if marks.HasOurTaint(node) {
		remove(report.UntaintNode, target("Node", node), "", "has unmoor's taint")
	}
	if marks.IsPlaceholder(node) {
		remove(report.DeletePlaceholder, target("Node", node), "", "is unmoor's placeholder")
	}
	if marks.IsAdopted(node) {
		d.adopted(d.Node(node.Name))
		remove(report.RemoveLabel, target("Node", node), marks.PlaceholderLabel, "has unmoor's label")
	}
}
