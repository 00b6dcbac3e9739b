package whatif

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/decide"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// rules asks the real rules what they would do about a dead node, and words their answer.
type rules struct {
	excerpts
	census safety.Census
}

func newRules(c *model.Cluster) *rules { return &rules{newExcerpts(c), c.Census()} }

// answer is the plan for one dead node.
type answer struct {
	plan.Plan
	cluster *model.Cluster
	node    *model.Node
	// repair is nil unless the rules take the node for dead.
	repair *plan.Finding
}

// ask lifts the brake, which counts the whole cluster and so cannot be judged from an excerpt.
func (r *rules) ask(s *state.Snapshot) answer {
	s.Settings.BrakeLiftedUntil = s.Time.Add(time.Second)
	c := model.Build(s, r.Catalog)
	a := answer{Plan: decide.Decide(c), cluster: c, node: c.Node(s.Nodes[0].Name)}
	for i, f := range a.Findings {
		if f.Stays != nil {
			a.repair = &a.Findings[i]
		}
	}
	return a
}

// deletion returns the step that deletes the pod, or nil.
func (a answer) deletion(pod *displaced) *plan.Step {
	if a.repair == nil {
		return nil
	}
	for i, step := range a.repair.Steps {
		if step.Type == report.DeletePod && step.Target.Object == findings.PodObject(pod.Pod) {
			return &a.repair.Steps[i]
		}
	}
	return nil
}

func (r *rules) judge(l loss, pods map[*model.Node][]*displaced) {
	census, deaths := r.census, map[*displaced]*safety.Death{}
	for _, node := range l.nodes {
		a := r.ask(r.afterDeath(node, r.Snapshot.FromFiles))
		before, after := countOf(r.Cluster, node), countOf(a.cluster, a.node)
		census.Registered += after.Registered - before.Registered
		census.Down += after.Down - before.Down
		census.Ready += after.Ready - before.Ready

		if a.cluster.Judge(a.node).State != model.Dead {
			for _, pod := range pods[node] {
				pod.down(a.whyNotDead())
			}
			a = r.ask(r.afterDeath(node, true))
		}
		for _, pod := range pods[node] {
			a.checkVolumes(pod)
		}
		r.follow(a, pods[node], deaths)
	}
	for pod, death := range deaths {
		if census.Holds(death) && !r.Snapshot.Time.Before(r.Snapshot.Settings.BrakeLiftedUntil) {
			pod.down(braked(census))
		}
	}
}

// countOf is one node's share of the brake's census.
func countOf(c *model.Cluster, node *model.Node) safety.Census {
	alone := *c
	alone.Nodes = []*model.Node{node}
	return alone.Census()
}

func braked(census safety.Census) (reason report.BlockerReason, summary, remedy string) {
	if census.Ready == 0 {
		return report.BlockedByBrake, "No node would be left Ready, so the brake would hold the repair.", "Add a node that does not fail with this one."
	}
	return report.BlockedByBrake,
		fmt.Sprintf("%d of %s would be stopped, which looks like a planned shutdown, so the brake would hold the repair, unless the cloud showed the machines as destroyed.", census.Down, text.Count(census.Registered, "node")),
		"Delete the Nodes of machines that are off for good, and keep at most a third of the nodes in one zone. In such an outage, run `unmoor resume --lift-brake=1h`."
}

// follow runs the rules again at each time that they ask for, which is when a toleration runs out.
func (r *rules) follow(a answer, pods []*displaced, deaths map[*displaced]*safety.Death) {
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod *displaced) bool { return pod.lacksVolume() != "" })
	if a.repair == nil {
		for _, pod := range pods {
			if pod.prospect != report.ProspectDown {
				pod.block(report.ProspectUnknown, report.NotJudged, "The rules would plan no repair for its node.", "Run `unmoor diagnose` on the node.")
			}
		}
		return
	}
	first, began := a, a.cluster.Snapshot.Time
	for {
		now := a.cluster.Snapshot.Time
		pods = slices.DeleteFunc(pods, func(pod *displaced) bool {
			step := a.deletion(pod)
			if step == nil {
				return false
			}
			deaths[pod] = step.Death
			if a.repair.Hold != "" {
				pod.down(a.whyHeld())
			}
			if now.After(began) {
				pod.block(report.ProspectLate, report.BlockedByToleration,
					fmt.Sprintf("It tolerates the out-of-service taint for %s, and moves only then.", now.Sub(began)), narrowToleration)
			}
			return true
		})
		next := a.Requeue[a.node.Name].At
		if len(pods) == 0 || !next.After(now) {
			break
		}
		a = r.ask(tainted(a.cluster.Snapshot, next))
	}
	for _, pod := range pods {
		pod.stays = true
		pod.down(r.whyStays(pod, first.repair.Stays[findings.PodObject(pod.Pod)]))
	}
}

const narrowToleration = "Name the keys that its tolerations are meant for, and leave out node.kubernetes.io/out-of-service."

// whyStays takes the rules' own words, and adds what to change while there is still time.
func (r *rules) whyStays(pod *displaced, why string) (reason report.BlockerReason, summary, remedy string) {
	summary = fmt.Sprintf("It would stay on the dead node, since %s.", why)
	for _, s := range pod.storage {
		switch {
		case s.LocalTo(pod.Node):
			return report.BlockedByLocalVolume, summary, "Move that data to a volume that another node can attach, or keep a replica on another node."
		case slices.Contains(r.Snapshot.Policy.IgnoredDrivers, s.Driver()):
			return report.BlockedByIgnoring, summary, "Check that the driver has a failover of its own, or take it out of --ignore-drivers."
		}
	}
	return report.BlockedByToleration, summary, narrowToleration
}

func (a answer) whyHeld() (reason report.BlockerReason, summary, remedy string) {
	if a.repair.Hold == a.cluster.Snapshot.Settings.Hold() {
		return report.BlockedByPause, "Nothing would be moved: " + a.repair.Hold + ".", "Resume when the reason for the pause has passed."
	}
	return report.BlockedBySkip, fmt.Sprintf("Nothing on the node would be moved, since %s.", a.repair.Hold),
		fmt.Sprintf("Remove the %s mark, or keep what bears it off nodes whose pods must fail over: a repair releases all of a node's volumes or none.", wellknown.SkipLabel)
}

func (a answer) whyNotDead() (reason report.BlockerReason, summary, remedy string) {
	const unproven = "Its machine's death could not be proven. "
	verdict := a.cluster.Judge(a.node)
	for _, f := range a.Findings {
		switch {
		case (f.Code == report.NodeIDMismatch || f.Code == report.UnreadableID) && f.Objects[0].Kind == "Node":
			return report.BlockedByIDs, unproven + f.Summary, idRemedy(a.node, f)
		case f.Code == report.CloudUnavailable && verdict.State == model.Unproven && f.Objects[0].Name == verdict.Machine.Cloud:
			return report.BlockedByCloud, unproven + f.Summary, f.Remedy + " This goes by the credentials that what-if had: run it with those of the installed unmoor."
		}
	}
	if verdict.State != model.Unproven {
		return report.BlockedByIDs, unproven + fmt.Sprintf("No id of node %s names a machine in a cloud that unmoor knows.", a.node.Name), tieToMachine
	}
	return report.BlockedByCloud, unproven + fmt.Sprintf("Even now, %s.", verdict.Fate.Evidence),
		fmt.Sprintf("Check that the node's ids name its machine, and that the credentials may read it; see docs/clouds/%s.md.", verdict.Machine.Cloud)
}

const tieToMachine = "Run the cloud's controller manager, set the kubelet's --provider-id, or name each node as its machine."

// idRemedy replaces the advice for a node that nothing ties to its machine, which assumes that it has died.
func idRemedy(node *model.Node, f plan.Finding) string {
	if f.Code == report.NodeIDMismatch && len(f.Commands) == 0 && !node.ProviderID.Known() {
		return tieToMachine
	}
	return f.Remedy
}

// checkVolumes covers the volumes about which the rules can say nothing.
func (a answer) checkVolumes(pod *displaced) {
	if claim := pod.lacksVolume(); claim != "" {
		pod.block(report.ProspectUnknown, report.NotJudged, fmt.Sprintf("The volume of claim %s was not seen.", claim), "Run what-if on the cluster, or add its claims and volumes to the files.")
	}
	for _, f := range a.Findings {
		if f.Code == report.UnreadableID && f.Objects[0].Kind != "Node" && slices.Contains(f.Objects, findings.PodObject(pod.Pod)) {
			pod.block(report.ProspectUnknown, report.BlockedByIDs, strings.TrimSuffix(f.Summary, ".")+", and only its driver could detach it.", f.Remedy)
		}
	}
}
