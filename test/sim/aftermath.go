package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

const (
	sweepEvery = time.Minute
	// recoveryLimit allows for Kubernetes' five-minute eviction and the attacher's longest back-off.
	recoveryLimit = 15 * time.Minute
)

// endFaults leaves the dead machines dead, and a driver that cannot detach from them broken.
func (w *world) endFaults() {
	w.do(func() {
		w.log("FAULTS END")
		for each, until := range w.troubles {
			if !due(until) {
				w.troubles[each] = time.Now()
			}
		}
		w.apiBack = w.troubles[trouble{kind: apiAway}]
		for _, m := range w.machines {
			if m.power == cloud.Suspended {
				w.start(m)
			}
			// Somebody restarts the kubelets whose Nodes were deleted wrongly. A
			// placeholder may stand under the name by now.
			if node := w.Nodes.Get(m.node); node == nil || wellknown.IsPlaceholder(node) || m.plugged && w.CSINodes.Get(m.node) == nil {
				m.registered = false
			}
		}
		if w.Peculiar == skipMarked {
			w.Peculiar = ""
			w.Nodes.Edit(nodeName(0), func(node *corev1.Node) { delete(node.Labels, skipLabel) })
		}
		w.addMachine("spare")
	})
	if !w.pausedAt.IsZero() {
		w.await(w.setPaused(false))
	}
}

// unjam leaves only the jams that unmoor can end by force.
func (w *world) unjam() {
	for _, load := range w.workloads {
		if holder := w.holderOf(load); !w.CanForce || holder == nil || holder.power != cloud.Stopped {
			w.model.SetStuck(load.disk, false)
		}
	}
}

// thawUnfenceable ends each hang that unmoor may not end. It has to fence the rest.
func (w *world) thawUnfenceable() {
	for _, m := range w.machines {
		if !m.hung || m.power != cloud.Running {
			continue
		}
		why := cmp.Or(w.neverFenced(m), w.notFencedUnasked(m, 0))
		switch {
		case w.FenceAfter == 0:
			why = "fencing is off"
		case why != "":
		case w.NodeLeases.Get(m.node) == nil || m.since.After(w.lastBeat[m.node].Add(-time.Second)):
			why = "it has no heartbeat since it started"
		case w.csiIDOf(m.node) != m.id || len(w.machinesOf(m.node)) > 1 || !slices.ContainsFunc(w.podsOn(m.node), func(pod *corev1.Pod) bool { return w.couldMove(pod) && active(pod) }):
			why = "its ids or pods are in flux"
		case slices.ContainsFunc(w.intents(), func(each intent) bool { return (each.Node == m.node) == (each.Phase == "ended") }):
			why = "an earlier fence stands in the way"
		default:
			continue
		}
		w.log("machine %s thaws, since %s", m.id, why)
		w.counts["hang not fenced: "+why]++
		m.hung = false
		m.registered = m.registered && w.Nodes.Get(m.node) != nil && w.CSINodes.Get(m.node) != nil
	}
}

// sweepUntil sweeps once a minute, or leaves that to the service, and returns what is still wrong at the limit.
func (w *world) sweepUntil(wrong func() []string) []string {
	for limit := time.Now().Add(recoveryLimit); ; {
		w.do(w.unjam)
		w.do(w.thawUnfenceable)
		if w.service == nil {
			w.sweep()
		}
		if w.reported(report.BrakeEngaged, "") {
			w.liftBrake()
		}
		if w.runUntil(sweepEvery, func() bool { return len(wrong()) == 0 }) || len(w.violations) > 0 || due(limit) {
			return wrong()
		}
	}
}

func (w *world) liftBrake() {
	w.await(w.invoke(crash{}, func(ctx context.Context, engine *shared.Engine) (report.Report, error) {
		return report.Report{}, engine.Resume(ctx, time.Hour)
	}))
}

func (w *world) reported(code report.Code, name string) bool {
	return slices.ContainsFunc(w.lastSweep.Findings, func(f report.Finding) bool {
		return (code == "" || f.Code == code) && (name == "" || slices.ContainsFunc(f.Objects, func(o report.Object) bool { return o.Name == name }))
	})
}

// checkRecovery demands that each pod runs, or that the rules forbid its repair
// and a finding names it.
func (w *world) checkRecovery() {
	w.endFaults()
	down := w.sweepUntil(func() (down []string) {
		for _, load := range w.workloads[:len(w.Workloads)] {
			if m := w.runningOn(load); (m == nil || !w.working(m)) && (w.beyondRepair(load) == "" || !w.reported("", load.name)) {
				down = append(down, load.name)
			}
		}
		return append(down, w.leftOff()...)
	})
	if len(down) > 0 && len(w.violations) == 0 {
		w.violate("liveness: %s does not run", strings.Join(down, ", "))
	}
	for _, load := range w.workloads[:len(w.Workloads)] {
		if w.runningOn(load) != nil {
			w.counts["pod runs"]++
		} else {
			w.counts["pod stays down: "+w.beyondRepair(load)]++
		}
	}
}

// checkLeftovers brings back every machine that can come back, and removes the
// Nodes of the rest. Then sweeps alone must leave no mark but a pause and an
// adopted placeholder, and Cleanup none at all.
func (w *world) checkLeftovers() {
	w.do(func() {
		w.log("MACHINES RETURN")
		for _, load := range w.workloads {
			w.model.SetStuck(load.disk, false)
		}
		w.Peculiar = ""
		for _, m := range w.machines {
			if m.hung = false; m.retired || m.power == cloud.Terminated || m.power == cloud.Stopping {
				w.shutDown(m, cloud.Terminated, 0)
			} else {
				w.strikeMachine(fault{Kind: start}, m)
			}
			if !m.retired && m.power == cloud.Terminated {
				w.Nodes.Delete(m.node, 0)
			}
		}
	})
	left := w.sweepUntil(func() []string {
		return slices.DeleteFunc(w.marksLeft(), func(mark string) bool {
			node, labelled := strings.CutPrefix(mark, "label on ")
			// A fence can land just as its hang ends.
			tainted, _ := strings.CutPrefix(mark, "taint on ")
			keptOff := w.FenceKeepOff && w.lastPowerOff(tainted) != nil && w.machineOf(tainted).power == cloud.Stopped
			return keptOff || mark == "settings" || mark == "ended fences" || labelled && w.reported(report.PlaceholderAdopted, node)
		})
	})
	if len(left) == 0 {
		w.stopService()
		w.cleanUp()
		left = w.marksLeft()
	}
	if len(left) > 0 && len(w.violations) == 0 {
		w.violate("rule 7: left behind: %s", strings.Join(left, ", "))
	}
}

func (w *world) cleanUp() *invocation {
	return w.await(w.invoke(crash{}, func(ctx context.Context, engine *shared.Engine) (report.Report, error) { return engine.Cleanup(ctx) }))
}

func (w *world) marksLeft() []string {
	var left []string
	note := func(is bool, what, on string) {
		if is {
			left = append(left, fmt.Sprint(what, " on ", on))
		}
	}
	for _, node := range w.Nodes.All() {
		note(taintedByUnmoor(node), "taint", node.Name)
		note(node.Labels[wellknown.PlaceholderLabel] != "", "label", node.Name)
	}
	for _, pv := range w.Volumes.All() {
		note(pv.Annotations[wellknown.HolderAnnotation] != "", "note", pv.Name)
	}
	for _, va := range w.Attachments.All() {
		note(va.Annotations[wellknown.RetryAnnotation] != "", "annotation", va.Name)
	}
	for _, lease := range w.SystemLeases.All() {
		switch {
		case lease.Name == fenceLease && openFences(lease) == 0:
			left = append(left, "ended fences")
		case lease.Name != controllerManager:
			left = append(left, "Lease "+lease.Name)
		}
	}
	if len(w.ConfigMaps.All()) > 0 {
		left = append(left, "settings")
	}
	return left
}
