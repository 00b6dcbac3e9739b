package whatif

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// displaced is a pod of a dead node, with all that is found in its way.
type displaced struct {
	*model.Pod
	group   *state.PodGroup
	storage []*model.Storage

	prospect report.Prospect
	blockers []report.Blocker
	// stays means that the rules leave the pod on its node, whatever else is put right.
	stays bool
	// choices counts the nodes that were found for its replacement.
	choices int
}

var bestToWorst = []report.Prospect{report.ProspectBack, report.ProspectLate, report.ProspectUnknown, report.ProspectDown}

func (d *displaced) block(prospect report.Prospect, reason report.BlockerReason, summary, remedy string) {
	if slices.Index(bestToWorst, prospect) > slices.Index(bestToWorst, d.prospect) {
		d.prospect = prospect
	}
	if blocker := (report.Blocker{Reason: reason, Summary: findings.Clean(summary), Remedy: text.Plain(remedy)}); !slices.Contains(d.blockers, blocker) {
		d.blockers = append(d.blockers, blocker)
	}
}

func (d *displaced) down(reason report.BlockerReason, summary, remedy string) {
	d.block(report.ProspectDown, reason, summary, remedy)
}

func (d *displaced) prediction() report.Prediction {
	return report.Prediction{Pod: findings.PodObject(d.Pod), Node: d.Node.Name, Prospect: d.prospect, Blockers: d.blockers}
}

// displace follows the pods with volumes, and the CSI controllers, through a loss. It goes on
// past the first blocker, so that a person who has removed one is not surprised by the next.
func (p *predictor) displace(l loss) []*displaced {
	var all []*displaced
	byPod, byNode := map[*model.Pod]*displaced{}, map[*model.Node][]*displaced{}
	for _, node := range l.nodes {
		for _, pod := range node.Pods {
			if stateful(pod) || movable(pod) && state.IsCSIController(pod.Pod) {
				d := &displaced{Pod: pod, group: p.scheduler.groupOf(pod), storage: p.Storage().ByPod[pod], prospect: report.ProspectBack}
				all, byPod[pod], byNode[node] = append(all, d), d, append(byNode[node], d)
			}
		}
	}
	p.rules.judge(l, byNode)
	for _, d := range all {
		d.checkOwner()
	}
	p.scheduler.place(l, all)
	for _, d := range all {
		d.checkSharedVolumes(byPod)
	}
	p.checkAttachers(l, all, byPod)
	return all
}

// lacksVolume names a claim whose volume is not in the snapshot, or is empty.
func (d *displaced) lacksVolume() string {
	for _, s := range d.storage {
		if s.PV == nil && s.Volume == nil {
			return s.ClaimName.Name
		}
	}
	return ""
}

// renamesPods are the owners that give a replacement a new name, and so need not wait for the old pod to go.
var renamesPods = []string{"ReplicaSet", "ReplicationController", "Job"}

func (d *displaced) checkOwner() {
	switch kind := ownerKind(d.Pod); {
	case kind == "":
		d.down(report.BlockedByNoOwner, "It has no owner, so once it is deleted nothing creates it again.", "Run it from a StatefulSet, or from a Deployment with the Recreate strategy.")
	case len(d.group.Finalizers) > 0 && !slices.Contains(renamesPods, kind):
		d.down(report.BlockedByFinalizer,
			fmt.Sprintf("The finalizer %s keeps the deleted pod, and its %s cannot use the name again until that is removed.", findings.Few(d.group.Finalizers), kind),
			"Make sure that the finalizer's controller runs on another node, and lets go of a pod whose kubelet never answers. Otherwise take the finalizer out of the template.")
	}
}

// checkSharedVolumes covers pods that share a volume which only one node can have.
func (d *displaced) checkSharedVolumes(others map[*model.Pod]*displaced) {
	for _, s := range d.storage {
		if d.stays || !s.OneNodeOnly() {
			continue
		}
		for _, pod := range s.Pods {
			switch other := others[pod]; {
			case other == nil || other == d:
			case other.stays:
				d.down(report.BlockedBySharedVolume,
					fmt.Sprintf("It shares claim %s with pod %s, which stays on the dead node and keeps the volume there.", s.ClaimName.Name, findings.PodName(pod)),
					"Remove what keeps that pod, or give each its own volume.")
			case d.choices > 1 && other.choices > 0 && len(d.group.Affinity)+len(other.group.Affinity) == 0:
				d.block(report.ProspectUnknown, report.BlockedBySharedVolume,
					fmt.Sprintf("It shares claim %s, which only one node can have, with pod %s, and the scheduler may put the two on different nodes.", s.ClaimName.Name, findings.PodName(pod)),
					"Keep them together with a required pod affinity, or give each its own volume.")
			}
		}
	}
}

// checkAttachers covers a driver whose every controller is among the dead. The rules move
// such a pod too, so the volumes wait only for one that would not come back itself.
func (p *predictor) checkAttachers(l loss, all []*displaced, byPod map[*model.Pod]*displaced) {
	lost := map[string]*displaced{}
	for driver, pods := range p.attachers {
		lost[driver] = p.bestLostAttacher(l, pods, byPod)
	}
	for _, d := range all {
		for _, s := range d.storage {
			if d.stays || s.PV == nil || s.Volume == nil && len(s.Attachments) == 0 {
				continue
			}
			driver := state.DriverOf(s.PV)
			controller := lost[driver]
			if controller == nil {
				continue
			}
			// What holds the whole node's repair has been said of this pod already.
			own := slices.IndexFunc(controller.blockers, func(b report.Blocker) bool { return !slices.Contains(d.blockers, b) })
			if own >= 0 {
				d.block(controller.prospect, report.BlockedByCSIController,
					fmt.Sprintf("No controller of driver %s would be left to attach its volume, and pod %s may not run elsewhere: %s", driver, findings.PodName(controller.Pod), controller.blockers[own].Summary),
					"Run a second replica of the controller on another node, or let this one move. "+controller.blockers[own].Remedy)
			}
		}
	}
}

// bestLostAttacher returns the controller with the best prospect, or nil if one survives.
func (p *predictor) bestLostAttacher(l loss, pods []*corev1.Pod, byPod map[*model.Pod]*displaced) (best *displaced) {
	for _, each := range pods {
		pod := p.Pod(each.Namespace, each.Name)
		if pod.Node == nil || pod.DeletionTimestamp != nil {
			continue
		}
		if !slices.Contains(l.nodes, pod.Node) {
			if pod.Node.Object == nil || p.Ready(pod.Node) {
				return nil
			}
			continue
		}
		d := byPod[pod]
		if d == nil {
			d = &displaced{Pod: pod}
			d.down(report.BlockedByPlacement, "It belongs to its node.", "")
		}
		if best == nil || slices.Index(bestToWorst, d.prospect) < slices.Index(bestToWorst, best.prospect) {
			best = d
		}
	}
	return best
}
