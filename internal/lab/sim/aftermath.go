package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/lab/cloud"
	"github.com/unmoor/unmoor/internal/lab/csi"
	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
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
		clear(w.troubles)
		for _, m := range w.machines {
			if m.power == cloud.Suspended {
				w.start(m)
			}
			// Somebody restarts the kubelets whose Nodes were deleted wrongly. A
			// placeholder may stand under the name by now, but with no CSINode.
			if w.Nodes.Get(m.node) == nil || m.plugged && w.CSINodes.Get(m.node) == nil {
				m.registered = false
			}
		}
		for _, load := range w.workloads {
			if holder := w.holderOf(load); !w.CanForce || holder == nil || holder.power != cloud.Stopped {
				w.model.SetStuck(load.disk, false)
			}
		}
		w.addMachine("spare")
	})
	if !w.pausedAt.IsZero() {
		w.await(w.setPaused(false))
	}
}

// sweepUntil sweeps once a minute, and returns what is still wrong at the limit.
func (w *world) sweepUntil(wrong func() []string) []string {
	for limit := time.Now().Add(recoveryLimit); ; {
		w.sweep()
		if w.reported(report.BrakeEngaged, "") {
			w.await(w.invoke(crash{}, func(ctx context.Context, engine *shared.Engine) (report.Report, error) {
				return report.Report{}, engine.Resume(ctx, time.Hour)
			}))
		}
		if w.runUntil(sweepEvery, func() bool { return len(wrong()) == 0 }) || len(w.violations) > 0 || due(limit) {
			return wrong()
		}
	}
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
		for _, load := range w.workloads {
			if m := w.runningOn(load); (m == nil || !w.working(m)) && (w.beyondRepair(load) == "" || !w.reported("", load.name)) {
				down = append(down, load.name)
			}
		}
		return down
	})
	if len(down) > 0 && len(w.violations) == 0 {
		w.violate("liveness: %s does not run", strings.Join(down, ", "))
	}
	for _, load := range w.workloads {
		if w.runningOn(load) != nil {
			w.counts["pod runs"]++
		} else {
			w.counts["pod stays down: "+w.beyondRepair(load)]++
		}
	}
}

// beyondRepair says, from what is really so, why unmoor must leave the pod down.
func (w *world) beyondRepair(load *workload) string {
	disk, exists := w.model.Disk(load.disk)
	if !exists {
		if load.disk == 0 {
			return ""
		}
		return "its disk is destroyed"
	}
	for _, node := range w.Nodes.All() {
		switch m := w.machineOf(node.Name); {
		case m.power.Alive():
		case w.holderOf(load) != m && w.beliefIn(load, node.Name) == nil && !slices.ContainsFunc(w.Pods.All(), func(pod *corev1.Pod) bool { return load.owns(pod) && pod.Spec.NodeName == node.Name }):
		case w.unidentifiable(node, m):
			return "its dead node's ids are in doubt"
		case m.power == cloud.Terminated && !w.ListsTerminated && !w.hasDiskOnRecord(node.Name):
			return "its machine is not found, and no disk bears that out"
		}
	}
	if slices.ContainsFunc(w.Attachments.All(), func(va *storagev1.VolumeAttachment) bool {
		return w.volumeOf(va) == load && w.Nodes.Get(va.Spec.NodeName) == nil && w.namesSeveralMachines(va.Spec.NodeName)
	}) {
		return "its deleted Node's attachments name several machines"
	}
	pod, holder := w.podOf(load), w.holderOf(load)
	switch {
	case load.kind == tolerant && pod != nil && pod.Spec.NodeName != "" && !w.machineOf(pod.Spec.NodeName).power.Alive():
		return "it tolerates the taint"
	case len(disk.Holders) == 0:
		return ""
	case holder == nil:
		return "another cluster has its disk"
	case holder.power.Alive() && w.Attachments.Get(attachmentName(load, holder.node)) == nil:
		return "a live machine has its disk"
	case holder.power.Alive() && w.beliefIn(load, holder.node) == nil && w.reported(report.VolumeInUseElsewhere, load.name):
		return "a live machine has its disk, by an attachment that Kubernetes has forgotten"
	case holder.retired && w.Nodes.Get(holder.node) != nil && w.Nodes.Get(holder.node).Spec.ProviderID == providerPrefix+holder.id:
		return "a Node with a new kubelet still names its disk's holder"
	case !holder.power.Alive() && !w.Tagged && w.released[load] != holder && !w.recorded(holder):
		return "nothing shows its disk's holder to be this cluster's"
	}
	return ""
}

// unidentifiable reports whether the node's ids name several machines, or one that nothing bears out.
func (w *world) unidentifiable(node *corev1.Node, m *machine) bool {
	hasProviderID := strings.HasPrefix(node.Spec.ProviderID, providerPrefix)
	return hasProviderID && node.Spec.ProviderID != providerPrefix+m.id ||
		!hasProviderID && (m.power == cloud.Terminated || w.CSINodes.Get(node.Name) == nil) ||
		slices.ContainsFunc(w.Attachments.All(), func(va *storagev1.VolumeAttachment) bool {
			id := va.Annotations[csi.NodeIDAnnotation]
			return va.Spec.NodeName == node.Name && id != "" && id != m.id
		})
}

func (w *world) namesSeveralMachines(node string) bool {
	ids := map[string]bool{}
	for _, va := range w.Attachments.All() {
		if id := va.Annotations[csi.NodeIDAnnotation]; va.Spec.NodeName == node && id != "" {
			ids[id] = true
		}
	}
	return len(ids) > 1
}

func (w *world) hasDiskOnRecord(node string) bool {
	return slices.ContainsFunc(w.Attachments.All(), func(va *storagev1.VolumeAttachment) bool {
		_, exists := w.model.Disk(w.volumeOf(va).disk)
		return va.Spec.NodeName == node && exists
	})
}

func (w *world) recorded(m *machine) bool {
	return !m.retired && w.Nodes.Get(m.node) != nil ||
		slices.ContainsFunc(w.Attachments.All(), func(va *storagev1.VolumeAttachment) bool { return va.Annotations[csi.NodeIDAnnotation] == m.id })
}

// holderOf returns nil unless one of this cluster's machines has the disk.
func (w *world) holderOf(load *workload) *machine {
	disk, _ := w.model.Disk(load.disk)
	return find(w.machines, func(m *machine) bool { return slices.Contains(disk.Holders, m.num) })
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
		for _, m := range w.machines {
			if m.retired || m.power == cloud.Terminated || m.power == cloud.Stopping {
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
			return mark == "settings" || labelled && w.reported(report.PlaceholderAdopted, node)
		})
	})
	if len(left) == 0 {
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
		note(marks.HasOurTaint(node), "taint", node.Name)
		note(node.Labels[marks.PlaceholderLabel] != "", "label", node.Name)
	}
	for _, pv := range w.Volumes.All() {
		note(pv.Annotations[marks.HolderAnnotation] != "", "note", pv.Name)
	}
	for _, va := range w.Attachments.All() {
		note(va.Annotations[marks.RetryAnnotation] != "", "annotation", va.Name)
	}
	for _, lease := range w.SystemLeases.All() {
		note(true, "claim", lease.Name)
	}
	if len(w.ConfigMaps.All()) > 0 {
		left = append(left, "settings")
	}
	return left
}
