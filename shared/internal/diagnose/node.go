package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// briefOutage is how long a kubelet's restart or a slow API server may take.
const briefOutage = 40 * time.Second

// down reports whether the node is silent, deleted, or says itself that it is not Ready.
func (d *diagnosis) down(node *model.Node) bool {
	return d.Silent(node) || node.Object != nil && safety.ReadyCondition(node.Object).Status == corev1.ConditionFalse
}

// nodesDown names the pods with volumes of any driver that a node holds up, and that no repair rule has named.
func (d *diagnosis) nodesDown() {
	var held map[string][]*model.Storage
	ofNode := map[report.Object]*findings.Draft{}
	for _, f := range d.findings {
		if f.Code == report.DeadMachineHoldsVolume || f.Code == report.MachineStillRunning {
			ofNode[f.Objects[0]] = f
		}
	}
	for _, node := range d.Nodes {
		if !d.down(node) {
			continue
		}
		earlier := ofNode[findings.NodeObject(node)]
		if earlier != nil && earlier.HasRepair {
			continue // the next pass names whatever the repair leaves behind
		}
		if held == nil {
			held = d.attachedByNode()
		}
		pods := those(node.Pods, func(pod *model.Pod) bool {
			return state.HasStorage(pod.Pod) && (!state.Finished(pod.Pod) || pod.DeletionTimestamp != nil) && !onlyFinalizersLeft(pod)
		})
		volumes := held[node.Name]
		for _, pod := range pods {
			volumes = append(volumes, d.Storage().ByPod[pod]...)
		}
		for _, st := range volumes {
			if st.OneNodeOnly() {
				pods = append(pods, those(st.Pods, func(pod *model.Pod) bool { return pod.Waiting() && pod.Node != nil && !slices.Contains(pods, pod) })...)
			}
		}
		if pods = those(pods, func(pod *model.Pod) bool { return !d.named[findings.PodObject(pod)] }); earlier != nil {
			earlier.AboutPods(pods...)
		} else if len(pods) > 0 {
			d.nodeDown(node, pods)
		}
	}
}

func (d *diagnosis) attachedByNode() map[string][]*model.Storage {
	held := map[string][]*model.Storage{}
	for _, st := range d.Storage().All {
		for _, a := range st.Attachments {
			held[a.Spec.NodeName] = append(held[a.Spec.NodeName], st)
		}
	}
	return held
}

func (d *diagnosis) nodeDown(node *model.Node, pods []*model.Pod) {
	f := d.found(report.NodeDown, report.Critical, findings.NodeObject(node))
	f.AboutPods(pods...)
	for _, pod := range pods {
		f.AboutStorage(d.Storage().ByPod[pod]...)
	}
	count := text.Count(len(pods), "pod")
	if d.Silent(node) {
		f.Since = node.Heartbeat
		f.Says("Node %s is silent, and holds the volumes of %s.", node.Name, count)
		f.Shows(d.KubeletEvidence(node))
		if _, read := d.Machine(node.Machine()); read {
			f.Shows(d.Judge(node).Fate.Evidence)
		}
		f.Remedy = "Bring the node back. If it is lost, make sure that its machine is off, since it could still write; only then give the Node the taint " +
			corev1.TaintNodeOutOfService + ", which frees its pods and volumes. The data of a local volume stays on that machine."
		if node.Object != nil && slices.ContainsFunc(node.Object.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService }) {
			f.Remedy = "Bring the node back, and leave its out-of-service taint alone. These pods stay because they tolerate it or have a local volume, whose data is on that machine."
		}
		if node.Deleted {
			f.Says("Node %s is deleted, and still holds the volumes of %s.", node.Name, count)
			f.Remedy = "Make sure that its machine is off, since it could still write. Kubernetes frees a deleted node's volumes after about seven minutes."
		}
	} else {
		ready := safety.ReadyCondition(node.Object)
		f.Since = ready.LastTransitionTime.Time
		f.Says("Node %s is not Ready though its kubelet runs, and holds the volumes of %s.", node.Name, count)
		f.Shows(fmt.Sprintf("the kubelet has said for %s: %s", d.Age(f.Since), cmp.Or(ready.Message, ready.Reason, "not Ready")))
		f.Remedy = "Mend what the kubelet names, or drain the node. Do not force-delete the pods: their containers may still be writing."
	}
	if !node.Deleted && d.Age(f.Since) < briefOutage && !d.Snapshot.FromFiles {
		f.Severity = report.Info
	}
}
