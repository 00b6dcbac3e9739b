package sim

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

// The fencing rules' own figures and names, apart from the engine's.
const (
	fenceLease       = "unmoor-fence"
	fencesAnnotation = "unmoor/fences"
	fenceOptIn       = "unmoor/fence"
	skipLabel        = "unmoor/skip"

	fenceCooldown = time.Hour
	// afterOutage is the kubelets' time to reconnect, less the second to which timestamps are cut.
	afterOutage = time.Minute - time.Second
	// planLife is how old a count of the whole cluster may be, unless answers are slow.
	planLife = 2 * proofLife
)

// intent is a stored fence.
type intent struct{ Node, Machine, Phase, Request string }

func (w *world) intents() []intent {
	var stored struct{ Fences []intent }
	if lease := w.SystemLeases.Get(fenceLease); lease != nil {
		if err := json.Unmarshal([]byte(lease.Annotations[fencesAnnotation]), &stored); err != nil {
			w.violate("fencing: the stored intents cannot be read: %v", err)
		}
	}
	return stored.Fences
}

func (w *world) openIntent(m *machine) (found intent, is bool) {
	all := w.intents()
	if i := slices.IndexFunc(all, func(each intent) bool { return each.Machine == m.id && each.Phase != "ended" }); i >= 0 {
		return all[i], true
	}
	return found, false
}

// offByFence reports a fence that is under way, or that has left the machine off for good.
func (w *world) offByFence(m *machine) bool {
	_, open := w.openIntent(m)
	last := w.lastPowerOff(m.node)
	return open || last != nil && last.machine == m && last.sent.After(w.lastBeat[m.node]) && (w.FenceKeepOff || w.is(m, inGroup))
}

func (w *world) auditPowerOff(in *invocation, wr write) {
	m := wr.power.machine
	w.auditAge(in, wr, m.node)
	stored, isStored := w.openIntent(m)
	why := w.neverFenced(m)
	if why == "" && stored.Request == "" {
		why = w.notFencedUnasked(m, planLife)
	}
	switch {
	case !isStored:
		why = "no intent is stored"
	case why != "" || stored.Request != "":
	case w.FenceAfter == 0:
		why = "nobody asked, and fencing is off"
	case time.Since(w.lastBeat[m.node]) <= w.FenceAfter && time.Since(w.resumed[m.node]) > proofLife:
		why = "it has not been silent for long enough"
	case w.outageEnded(afterOutage):
		why = "the API server has just been away"
	case slices.ContainsFunc(w.powerRequests, func(r *powerRequest) bool { return r.machine != m && r.underWay() }):
		why = "another machine is being powered off"
	}
	if why != "" {
		w.violate("fencing: %s, though "+why, wr)
	}
}

// neverFenced says, from what has been so for longer than a proof lives, why not even a person may fence the machine.
func (w *world) neverFenced(m *machine) string {
	node := w.Nodes.Get(m.node)
	switch {
	case w.is(m, runsUnmoor):
		return "unmoor runs on it"
	case w.is(m, cannotStop):
		return "it can only be terminated"
	case node == nil || time.Since(w.resumed[m.node]) <= proofLife:
		return ""
	case node.Labels[skipLabel] != "":
		return "it is marked to be skipped"
	case time.Since(w.lastBeat[m.node]) <= w.silence():
		return "its kubelet renews"
	case len(w.machinesNamedBy(node)) > 1:
		return "its ids disagree"
	case aliveThroughout(m) && m.since.After(w.lastBeat[m.node]) && !w.HidesStartTime:
		return "it has started since its last heartbeat"
	}
	return ""
}

// notFencedUnasked says why only a person may fence the machine. It ignores what
// has changed in the cluster within that time.
func (w *world) notFencedUnasked(m *machine, ignoring time.Duration) string {
	node, last := w.Nodes.Get(m.node), w.lastPowerOff(m.node)
	if ignoring > 0 && w.wasSlow() {
		ignoring += 6 * slowest
	}
	settled := time.Since(w.nodesChanged) >= ignoring
	silent := 0
	for _, each := range w.Nodes.All() {
		if time.Since(w.lastBeat[each.Name]) > w.silence()+ignoring && time.Since(w.lastBeat[each.Name]) > 2*ignoring {
			silent++
		}
	}
	switch {
	case node == nil && settled:
		return "its Node is deleted"
	case node == nil:
		return ""
	case (w.is(m, controlPlane) || w.is(m, localDisks)) && node.Labels[fenceOptIn] == "":
		return "it has not opted in"
	case 3*silent > len(w.Nodes.All()) && settled:
		return "more than a third of the nodes are silent"
	// Without the time of the last start, a fence that is resumed cannot know that its first request has landed.
	case last != nil && last.tookEffect && time.Since(last.sent) < fenceCooldown && (!w.HidesStartTime || ignoring == 0 || w.fenceClosed.After(last.sent)):
		return "it was fenced within the hour"
	case time.Since(w.podLeft[m.node]) >= ignoring && !slices.ContainsFunc(w.podsOn(m.node), w.couldMove):
		return "it has nothing that could move"
	}
	return ""
}

func (w *world) couldMove(pod *corev1.Pod) bool {
	load := w.workloadOf(pod)
	return load.kind == csiController || load.attaches() && (load.kind != tolerant || !active(pod))
}

func (w *world) wasSlow() bool {
	return slices.ContainsFunc([]faultKind{apiSlow, cloudSlow, watchLags}, func(kind faultKind) bool {
		return time.Since(w.troubles[trouble{kind: kind}]) < 6*slowest
	})
}

// outageEnded reports an absence of the API server that ended within that time,
// and was long enough for the controller manager to lose its Lease.
func (w *world) outageEnded(within time.Duration) bool {
	return w.apiBack.Sub(w.apiGone) > leaderLease+leaderRenews && time.Since(w.apiBack) < within
}

func (w *world) auditPowerOn(in *invocation, wr write) {
	m := wr.power.machine
	w.auditAge(in, wr, m.node)
	_, isStored := w.openIntent(m)
	switch {
	case !isStored:
		w.violate("fencing: %s, which unmoor has not fenced", wr)
	case w.FenceKeepOff || w.is(m, inGroup):
		w.violate("fencing: %s, which is to stay off", wr)
	}
	for _, load := range w.workloads[:len(w.Workloads)] {
		if w.released[load] == m && w.holds(m.num, load.disk) && time.Since(w.podLeft[m.node]) > planLife && w.Attachments.Get(attachmentName(load, m.node)) != nil {
			w.violate("fencing: %s, before the disk of %s has left it", wr, load.name)
		}
	}
}

// leftOff names the machines that unmoor has stopped and owes a start.
func (w *world) leftOff() (names []string) {
	for _, m := range w.machines {
		last := w.lastPowerOff(m.node)
		if m.power != cloud.Stopped || m.retired || last == nil || last.machine != m || !last.tookEffect || last.boots != m.boots || w.FenceKeepOff || w.is(m, inGroup) {
			continue
		}
		if !slices.ContainsFunc(w.workloads, func(load *workload) bool {
			return w.holds(m.num, load.disk) || w.Attachments.Get(attachmentName(load, m.node)) != nil
		}) {
			names = append(names, "fenced machine "+m.id)
		}
	}
	return names
}
