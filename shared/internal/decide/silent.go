package decide

import (
	"slices"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// briefSilence is how long a kubelet's restart or a slow API server may take.
const briefSilence = 40 * time.Second

// silentNode covers a silent or deleted node that is not proven dead.
func (d *decider) silentNode(node *model.Node, verdict model.Verdict) {
	s := stakeOf(node)
	s.attachments = slices.DeleteFunc(s.attachments, func(a *model.Attachment) bool {
		if d.Stuck(a) && (verdict.Life != model.Unproven || d.provenOff(a)) {
			d.stuckDetach(a)
			return true
		}
		return a.Deleting() && !d.Stuck(a)
	})
	if s.empty() || verdict.Life == model.Contested || len(node.BadIDs) > 0 {
		return
	}
	if outage := d.outageHiding(verdict); outage != nil {
		outage.Severity = report.Critical
		outage.about(nodeObject(node))
		outage.shows(d.KubeletEvidence(node))
		s.describe(outage)
		d.lookAgain(node.Name)
		return
	}
	machine, _ := d.Machine(verdict.Machine)
	stillThere := func(a *model.Attachment) bool { return !d.diskGone(a.Disk()) }
	if machine.State == providers.NotFound && len(s.attachments) > 0 && !slices.ContainsFunc(s.attachments, stillThere) {
		return // VolumeGone is the cause to name
	}
	d.stillRunning(node, verdict, s)
}

func (d *decider) stillRunning(node *model.Node, verdict model.Verdict, s stake) {
	f := d.found(report.MachineStillRunning, report.Critical, nodeObject(node))
	f.Node, f.Since, f.Provisional = node.Name, node.Heartbeat, true
	if !node.Deleted && d.Age(node.Heartbeat) < briefSilence {
		f.Severity = report.Info
	}
	f.aboutMachine(verdict.Machine)
	f.shows(verdict.Fate.Evidence, d.KubeletEvidence(node))
	s.describe(f)
	kubelet := "silent"
	if node.Deleted {
		kubelet = "deleted"
	}
	f.Remedy = "Bring the kubelet back, or power the machine off in the cloud; its volumes are then freed. Do not detach them while it may write."
	switch machine, _ := d.Machine(verdict.Machine); {
	case verdict.Fate.State == providers.Running:
		f.says("Node %s is %s, but its machine still runs and may be writing to its disks.", node.Name, kubelet)
	case !verdict.Machine.Known():
		f.says("Node %s is %s, and no id says which machine it is on.", node.Name, kubelet)
		f.Remedy = "Make sure that the machine is off, then force-delete the node's pods."
		return
	case d.Snapshot.FromFiles:
		f.says("Node %s is %s and holds volumes, and only the cloud can tell whether its machine still runs.", node.Name, kubelet)
		f.Evidence = slices.DeleteFunc(f.Evidence, func(line string) bool { return line == verdict.Fate.Evidence })
		f.Remedy = "Do not detach them while it may write. " + askTheCloud
	case machine.State == providers.NotFound:
		f.says("Node %s is %s, and its machine is not found, but that alone does not prove it gone.", node.Name, kubelet)
		f.Remedy = "Check in the cloud's console that the machine is gone, then force-delete the node's pods."
	default:
		f.says("Node %s is %s, but its machine is not proven dead.", node.Name, kubelet)
	}
	if node.Deleted {
		f.Remedy += " Kubernetes pulls a deleted node's disks after about seven minutes, mounted or not."
	}
	d.lookAgain(node.Name)
}
