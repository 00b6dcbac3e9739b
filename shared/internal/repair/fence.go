package repair

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// fence decides whether to power off the machine of a node that is not proven dead. That
// is all it does: a later pass finds the machine stopped, and repairs it like any other.
// It reports whether it has a finding about the node, or else why an unasked fence is not made.
func (r *rules) fence(node *model.Node, verdict model.Verdict) (found bool, whyNot string) {
	asked := r.FenceAsked(node)
	if !asked && (r.Snapshot.Policy.Fence.After == 0 || !r.Silent(node)) {
		return false, ""
	}
	w := r.workloadsOn(node)
	whyNot = r.neverFence(node, verdict)
	if whyNot == "" && !asked {
		whyNot = r.notUnasked(node, w)
	}
	if whyNot == "" && !asked {
		whyNot = r.fenceNotDue(node)
	}
	if whyNot == "" {
		whyNot = r.machineNotFit(node, verdict.Machine, asked)
	}
	switch {
	case whyNot == "":
		r.powerOff(node, verdict, w, asked)
	case asked:
		f := r.found(report.FenceRefused, report.Critical, findings.NodeObject(node))
		f.Says("Node %s is not fenced, since %s.", node.Name, whyNot)
		// A later pass may find the node silent, and fence it after all.
		f.Node, f.Transient = node.Name, true
		f.AboutMachine(verdict.Machine)
		f.Shows(verdict.Fate.Evidence, r.KubeletEvidence(node))
		f.Remedy = "If you are sure of the machine, power it off in the cloud's console. A sweep then frees its volumes."
		if !r.Silent(node) {
			f.Remedy = "To move the pods of a node that answers, drain it."
		}
		return false, ""
	}
	return whyNot == "", whyNot
}

func (r *rules) powerOf(node *model.Node, ref model.MachineRef) safety.Power {
	machine, _ := r.Machine(ref)
	power := safety.Power{Cloud: ref.Cloud, Machine: ref.ID, Incarnation: machine.Incarnation, Silence: r.Silence(node), Heartbeat: node.Heartbeat}
	if node.Object != nil && node.Lease == nil {
		// Its status is dated by the kubelet's own clock, which may be ahead.
		power.Heartbeat = node.Object.CreationTimestamp.Add(safety.FirstLeaseDelay)
	}
	return power
}

// powerView is what the cloud said of a machine when asked for what fencing needs.
func (r *rules) powerView(ref model.MachineRef) (machine providers.Machine, whyUnread string) {
	cloud := r.Snapshot.Clouds[ref.Cloud]
	if cloud == nil {
		return machine, "the cloud has not been read"
	}
	machine, read := cloud.Power[ref.ID]
	if !read {
		return machine, fmt.Sprintf("the power state of machine %s could not be read: %s", ref.ID, cloud.PowerError+cloud.Error)
	}
	return machine, ""
}

func (r *rules) powerOff(node *model.Node, verdict model.Verdict, w workloads, asked bool) {
	machine, _ := r.powerView(verdict.Machine)
	power, policy := r.powerOf(node, verdict.Machine), r.Snapshot.Policy.Fence
	record := state.Fence{
		Node: node.Name, Cloud: power.Cloud, Machine: power.Machine, Incarnation: power.Incarnation,
		Phase: state.FenceIntended, KeepOff: policy.KeepOff || machine.InGroup,
	}
	if asked {
		record.Request = policy.Request
	}
	for _, attachment := range w.attachments {
		if disk := attachment.Disk(); disk.Cloud == power.Cloud && disk.ID != "" {
			record.Disks = append(record.Disks, disk.ID)
		}
	}
	f := r.aboutFence(report.MachineFenced, report.Critical, node, verdict.Machine)
	f.Says("Node %s does not answer, so its machine %s has to be powered off to free %s.", node.Name, power.Machine, text.Count(len(w.moving), "pod"))
	f.Shows(verdict.Evidence...)
	w.describe(f)
	describeLoss(f, node, machine, w)
	r.requeue(node.Name)
	f.Remedy = "The volumes are freed once the cloud shows the machine off. It is powered on again when they have left."
	if machine.InGroup {
		f.Remedy = "The volumes are freed once the cloud shows the machine off. Its group then replaces it."
	} else if record.KeepOff {
		f.Remedy = "The volumes are freed once the cloud shows the machine off. It stays off until you start it."
	}
	f.does(plan.Step{Type: report.PowerOffMachine, Target: plan.Target{Object: findings.MachineObject(verdict.Machine)}, Power: &power, Fence: &plan.Fence{Before: node.Fence, After: &record}})
}

func (r *rules) aboutFence(code report.Code, severity report.Severity, node *model.Node, ref model.MachineRef) *finding {
	f := r.found(code, severity, findings.NodeObject(node))
	f.Node, f.Since = node.Name, node.Heartbeat
	f.AboutMachine(ref)
	return f
}

// describeLoss says what a person is about to free, and to lose.
func describeLoss(f *finding, node *model.Node, machine providers.Machine, w workloads) {
	for _, pod := range w.moving {
		f.Shows("this frees pod " + findings.PodName(pod))
	}
	for _, pod := range w.staying {
		f.Shows(fmt.Sprintf("pod %s stops and stays, since %s", findings.PodName(pod.Pod), pod.why))
	}
	f.Shows("lost: the machine's memory, and whatever its programs have not synced to disk")
	if len(w.others) > 0 {
		f.Shows(text.Count(len(w.others), "pod") + " without volumes will stop too")
	}
	if machine.LocalDisks {
		f.Shows("lost: all data on the machine's local disks, which a stop erases")
	}
	if isControlPlane(node) {
		f.Shows("this is a control-plane node, and etcd may lose a member")
	}
}

func isControlPlane(node *model.Node) bool {
	return node.Object != nil && slices.ContainsFunc([]string{"control-plane", "controlplane", "master", "etcd"}, func(role string) bool {
		_, has := node.Object.Labels["node-role.kubernetes.io/"+role]
		return has
	})
}
