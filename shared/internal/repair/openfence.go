package repair

import (
	"cmp"
	"time"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

const (
	// fencePoll is how often a machine that is going down, or coming up, is read.
	fencePoll = 2 * time.Second
	// slowStop is longer than any cloud says that it takes to cut the power.
	slowStop = 3 * time.Minute
)

// openFence takes a stored fence to its end, whoever began it. It reports whether
// its finding stands in for the one about a silent node.
func (r *rules) openFence(node *model.Node, verdict model.Verdict) bool {
	record, ref := *node.Fence, node.FencedMachine()
	machine, whyUnread := r.powerView(ref)
	if whyUnread != "" {
		// Without the rights that fencing needs, the usual read still tells off from on.
		machine, _ = r.Machine(ref)
	}
	age, replaced := r.Age(record.Since), record.ReplacedBy(machine)
	idle := machine.State == providers.Running && !machine.Busy
	var traits providers.Traits
	if provider := r.Provider(ref.Cloud); provider != nil {
		traits = provider.Traits()
	}
	// A lagging cloud may show the machine running just after it has shown it off.
	ranAgain := record.Phase == state.FenceOff && age > safety.PermitLife(traits)+safety.ReplyTimeout+safety.LagWait(traits)
	// A power-off that got no answer may yet arrive, whatever else has stopped or started the machine.
	lastArrival := record.Since.Add(safety.PermitLife(traits) + safety.DetachShowsWithin + safety.LagWait(traits))
	onItsWay := record.Phase == state.FenceIntended && r.Snapshot.Time.Before(lastArrival)
	r.requeue(node.Name)
	switch {
	case machine.State == "" || r.Snapshot.Pending[ref.Cloud]:
		return false
	case machine.State == providers.NotFound && !verdict.Fate.Stated() && age <= r.missingFor(node):
		// Blind credentials say the same, and the machine would then stay off for good.
		return false
	case machine.State == providers.Gone, machine.State == providers.NotFound, replaced:
		r.endFence(node, report.Leftover, report.Info).Says("The fenced machine of node %s no longer exists.", node.Name)
		return false
	case onItsWay && (machine.State == providers.Stopped || machine.StartedAt.After(record.Since)):
		r.requeueAt(node.Name, plan.Requeue{At: lastArrival})
		return false
	case machine.State == providers.Stopped:
		r.powerOn(node, verdict)
		return false
	case idle && (ranAgain || machine.StartedAt.After(record.Since)):
		f := r.endFence(node, report.FenceRefused, report.Warning)
		f.Says("Something else has started machine %s of node %s since unmoor powered it off, so it is not stopped again.", ref.ID, node.Name)
		f.Remedy = "Find what restarts machines here, such as Cluster API or a watchdog, and keep it from those that unmoor has fenced."
		return false
	case age > safety.FenceCooldown, idle && !r.Silent(node) && age > safety.LateStop:
		f := r.endFence(node, report.FenceRefused, report.Warning)
		f.Says("The power-off of machine %s of node %s has had no effect in %s, and is given up.", ref.ID, node.Name, age)
		f.Remedy = "If the machine stops after all, start it yourself."
		return false
	case idle && record.Phase == state.FenceIntended && age > safety.PermitLife(traits)+safety.ReplyTimeout && r.resumeFence(node, verdict):
		return true
	}
	f := r.aboutFence(report.MachineFenced, report.Info, node, ref)
	f.Transient = true
	f.Says("Machine %s of node %s is being powered off.", ref.ID, node.Name)
	f.Shows(verdict.Fate.Evidence, r.KubeletEvidence(node))
	f.Remedy = "Wait: the volumes are freed once the cloud shows the machine off."
	if r.Silent(node) {
		r.workloadsOn(node).describe(f)
	}
	if age < slowStop {
		r.requeueAt(node.Name, plan.Requeue{At: r.Snapshot.Time.Add(fencePoll)})
		return true
	}
	f.Code, f.Severity = report.FenceRefused, report.Critical
	f.Says("Machine %s of node %s is not off %s after unmoor asked for that, so its volumes stay.", ref.ID, node.Name, age)
	f.Remedy = "The power-off may still land, so no other node is fenced meanwhile. " +
		cmp.Or(findings.Clean(machine.Remedy), "Look at the machine in the cloud's console. Do not detach its disks while it may write.")
	return true
}

// missingFor is how long a fence stays open while nothing bears out that its machine is gone.
func (r *rules) missingFor(node *model.Node) time.Duration {
	// No node waits for that machine to be started.
	if node.Deleted || !r.Silent(node) {
		return safety.LateStop
	}
	return safety.FenceCooldown
}

// resumeFence sends the power-off of an invocation that may have ended before it did.
// All the guards are asked again, since the node may have come back meanwhile.
func (r *rules) resumeFence(node *model.Node, verdict model.Verdict) bool {
	w, record := r.workloadsOn(node), *node.Fence
	asked := record.Request != ""
	if verdict.Machine != node.FencedMachine() || node.Heartbeat.After(record.Since) || r.neverFence(node, verdict) != "" ||
		!asked && (r.controlPlaneWasAway() || r.notUnasked(node, w) != "") || r.machineNotFit(node, verdict.Machine, asked) != "" {
		return false
	}
	r.powerOff(node, verdict, w, asked)
	// It stays the fence that was begun, with the choices that were made then.
	r.findings[len(r.findings)-1].Steps[0].Fence.After = &record
	return true
}

// powerOn ends a fence once the usual repair has taken everything off the machine.
func (r *rules) powerOn(node *model.Node, verdict model.Verdict) {
	record, ref := *node.Fence, node.FencedMachine()
	w := r.workloadsOn(node)
	switch {
	case !r.Silent(node) && verdict.State == model.Contested, node.Object != nil && verdict.Machine.Known() && verdict.Machine != ref:
		f := r.endFence(node, report.MachineFenced, report.Warning)
		f.Says("Another machine has taken over fenced node %s, so its old machine %s stays off.", node.Name, ref.ID)
		f.Remedy = "Delete the old machine. If it were started, two kubelets would share the node's name."
		return
	case verdict.State == model.Dying:
		// A heartbeat that comes meanwhile is another machine's.
		r.requeueAt(node.Name, plan.Requeue{At: verdict.SilentAt, Dying: true})
		return
	case w.canMove() || tainted(node) && len(w.others) > 0:
		return
	case record.KeepOff:
		r.endFence(node, report.MachineFenced, report.Warning).Says("The pods and disks have left fenced node %s. Its machine %s stays off.", node.Name, ref.ID)
		return
	}
	f := r.endFence(node, report.MachineFenced, report.Warning)
	f.Says("The pods and disks have left fenced node %s, so its machine %s is powered on again.", node.Name, ref.ID)
	f.Remedy = "A sweep starts the machine. Then find out why it hung."
	power := safety.Power{Cloud: ref.Cloud, Machine: ref.ID, Incarnation: record.Incarnation, Silence: r.Silence(node), Disks: record.Disks}
	start := plan.Step{Type: report.PowerOnMachine, Target: plan.Target{Object: findings.MachineObject(ref)}, Power: &power, Fence: &plan.Fence{Before: node.Fence}}
	f.Steps = append([]plan.Step{start}, f.Steps...)
}

func (r *rules) endFence(node *model.Node, code report.Code, severity report.Severity) *finding {
	ended := *node.Fence
	ended.Phase, ended.Disks = state.FenceEnded, nil
	f := r.aboutFence(code, severity, node, node.FencedMachine())
	f.Remedy = "A sweep closes the record of the fence."
	f.does(fenceStep(node, &ended))
	return f
}

func fenceStep(node *model.Node, after *state.Fence) plan.Step {
	lease := report.Object{Kind: "Lease", Namespace: wellknown.Namespace, Name: wellknown.FenceLease}
	return plan.Step{Type: report.CloseFence, Target: plan.Target{Object: lease}, Fence: &plan.Fence{Before: node.Fence, After: after}}
}

// endedFence stays with a machine that is booting until its taint is off, and drops
// the record once it can no longer keep the node from another fence.
func (r *rules) endedFence(node *model.Node) {
	switch record := node.Fence; {
	case tainted(node) && !record.KeepOff && r.Age(record.Since) < safety.LateStop:
		r.requeueAt(node.Name, plan.Requeue{At: r.Snapshot.Time.Add(2 * fencePoll)})
	case r.Age(record.Since) >= safety.FenceCooldown && (node.Object == nil || node.Heartbeat.After(record.Since)):
		f := r.found(report.Leftover, report.Info, findings.NodeObject(node))
		f.Says("The record of an old fence of node %s has served its purpose.", node.Name)
		f.Remedy = "A sweep removes it."
		f.does(fenceStep(node, nil))
	}
}
