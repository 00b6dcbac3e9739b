package repair

import (
	"cmp"
	"slices"
	"time"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// briefSilence is how long a kubelet's restart or a slow API server may take.
const briefSilence = 40 * time.Second

// silentNode covers a silent or deleted node that is not proven dead.
func (r *rules) silentNode(node *model.Node, verdict model.Verdict, whyNotFenced string) {
	w := r.workloadsOn(node)
	w.attachments = slices.DeleteFunc(w.attachments, func(a *model.Attachment) bool {
		if r.Stuck(a) && (verdict.State != model.Unproven || r.provenOff(a)) {
			r.stuckDetach(a)
			return true
		}
		return a.Deleting() && !r.Stuck(a)
	})
	w.otherAttachments = slices.DeleteFunc(w.otherAttachments, func(a *storagev1.VolumeAttachment) bool { return a.DeletionTimestamp != nil })
	if w.empty() || verdict.State == model.Contested || len(node.BadIDs) > 0 {
		return
	}
	if outage := r.outageHiding(verdict); outage != nil {
		outage.Severity = report.Critical
		outage.About(findings.NodeObject(node))
		outage.Shows(r.KubeletEvidence(node))
		w.describe(outage)
		r.requeue(node.Name)
		return
	}
	machine, _ := r.Machine(verdict.Machine)
	stillThere := func(a *model.Attachment) bool { return !r.diskGone(a.Disk()) }
	if machine.State == providers.NotFound && len(w.attachments) > 0 && !slices.ContainsFunc(w.attachments, stillThere) {
		return // VolumeGone is the cause to name
	}
	if f := r.stillRunning(node, verdict, w); whyNotFenced != "" && whyNotFenced != verdict.Fate.Evidence {
		f.Shows("the node is not fenced, since " + whyNotFenced)
	}
}

func (r *rules) stillRunning(node *model.Node, verdict model.Verdict, w workloads) *finding {
	f := r.found(report.MachineStillRunning, report.Critical, findings.NodeObject(node))
	f.Node, f.Since, f.Transient = node.Name, node.Heartbeat, true
	if !node.Deleted && r.Age(node.Heartbeat) < briefSilence {
		f.Severity = report.Info
	}
	f.AboutMachine(verdict.Machine)
	f.Shows(verdict.Fate.Evidence, r.KubeletEvidence(node))
	w.describe(f)
	kubelet := "silent"
	if node.Deleted {
		kubelet = "deleted"
	}
	f.Remedy = "Bring the kubelet back, or power the machine off in the cloud; its volumes are then freed. Do not detach them while it may write."
	switch machine, _ := r.Machine(verdict.Machine); {
	case verdict.Fate.State == providers.Running:
		f.Says("Node %s is %s, but its machine still runs and may be writing to its disks.", node.Name, kubelet)
		f.Remedy = "Bring the kubelet back, or fence the node: that powers its machine off, and then frees its volumes. Do not detach them while it may write."
		f.Suggests("unmoor", "fence", "node/"+node.Name)
	case !verdict.Machine.Known():
		f.Says("Node %s is %s, and no id says which machine it is on.", node.Name, kubelet)
		f.Remedy = "Make sure that the machine is off, then force-delete the node's pods."
		return f
	case r.Snapshot.FromFiles:
		f.Says("Node %s is %s and holds volumes, and only the cloud can tell whether its machine still runs.", node.Name, kubelet)
		f.Evidence = slices.DeleteFunc(f.Evidence, func(line string) bool { return line == verdict.Fate.Evidence })
		f.Remedy = "Do not detach them while it may write. " + askTheCloud
	case machine.State == providers.NotFound:
		f.Says("Node %s is %s, and its machine is not found, but that alone does not prove it gone.", node.Name, kubelet)
		f.Remedy = "Check in the cloud's console that the machine is gone, then force-delete the node's pods."
	default:
		f.Says("Node %s is %s, but its machine is not proven dead.", node.Name, kubelet)
		f.Remedy = cmp.Or(findings.Clean(machine.Remedy), f.Remedy)
	}
	if node.Deleted {
		f.Remedy += " Kubernetes pulls a deleted node's disks after about seven minutes, mounted or not."
	}
	r.requeue(node.Name)
	return f
}
