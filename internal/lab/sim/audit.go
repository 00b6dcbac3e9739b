package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/lab/cloud"
	"github.com/unmoor/unmoor/internal/lab/csi"
	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/shared/report"
)

// The safety rules' own figures. They are not the engine's constants, so that
// a change to those shows.
const (
	goneSilence    = 12 * time.Second
	stoppedSilence = 30 * time.Second
	proofLife      = 10*time.Second + busyTick
	forceAfter     = 60 * time.Second
)

// audit judges each step by what is really so, which the engine cannot see.
type audit struct {
	violations []string
	// kinds holds the format of each violation, which shrinking keeps the same.
	kinds  []string
	counts map[string]int
	writes []write

	modelViolations int
	lastBeat        map[string]time.Time
	// resumed is when a kubelet last broke a silence.
	resumed map[string]time.Time
	// pausedAt is zero unless repairs are paused.
	pausedAt time.Time
	// released holds the dead machine whose attachment of a disk the engine set out to remove.
	released map[*workload]*machine
}

func newAudit() audit {
	return audit{counts: map[string]int{}, lastBeat: map[string]time.Time{}, resumed: map[string]time.Time{}, released: map[*workload]*machine{}}
}

func (w *world) violate(format string, args ...any) {
	w.violations, w.kinds = append(w.violations, fmt.Sprintf(format, args...)), append(w.kinds, format)
	w.log("VIOLATION: "+format, args...)
}

// auditMounts is the first invariant: no disk is taken from a machine that has
// it mounted, by anyone, and no two machines write to one.
func (w *world) auditMounts() {
	all := w.model.Violations()
	for _, violation := range all[w.modelViolations:] {
		w.violate("data at risk: %s", violation)
	}
	w.modelViolations = len(all)
}

// auditEviction is the second invariant, for pods that Kubernetes deletes because of the engine's taint.
func (w *world) auditEviction(node *corev1.Node, pod *corev1.Pod) {
	if m := w.machineOf(node.Name); marks.HasOurTaint(node) && m.runs(pod.UID) {
		w.violate("unmoor's taint evicts pod %s from machine %s, which runs it", pod.Name, m.id)
	}
}

func (w *world) heard(node string, registers bool) {
	if registers || time.Since(w.lastBeat[node]) > goneSilence {
		w.resumed[node] = time.Now()
	}
	w.lastBeat[node] = time.Now()
}

func (w *world) auditWrite(in *invocation, wr write) {
	w.counts[string(wr.kind)]++
	w.writes = append(w.writes, wr)
	if wr.change.Old != nil && !wr.change.Conditional {
		w.violate("rule 4: %s has no precondition", wr)
	}
	switch wr.kind {
	case forbidden:
		w.violate("rules 5 and 7: unmoor may never make that %s of %s %s", wr.change.Verb, wr.change.Resource, wr.target)
	case report.TaintNode, report.CreatePlaceholder:
		w.auditRelease(wr, wr.target)
	case failPod, report.DeletePod:
		pod := wr.change.Old.(*corev1.Pod)
		if m := w.machineOf(pod.Spec.NodeName); m.runs(pod.UID) {
			w.violate("%s, which machine %s runs", wr, m.id)
		}
		w.auditRelease(wr, pod.Spec.NodeName)
	case report.DeleteAttachment:
		w.auditRelease(wr, wr.change.Old.(*storagev1.VolumeAttachment).Spec.NodeName)
	case report.DetachDisk, report.ForceDetachDisk:
		w.auditDetach(wr)
	case report.RemoveFinalizer:
		w.auditFinalizer(wr, wr.change.Old.(*storagev1.VolumeAttachment))
	case report.RetryAttach:
		w.auditHurry(wr, w.volumeOf(wr.change.Old.(*storagev1.VolumeAttachment)).disk)
	case report.Reattach:
		w.auditReattach(wr, wr.change.Old.(*storagev1.VolumeAttachment))
	case setSettings:
		if w.pausedAt = (time.Time{}); wr.change.New.(*corev1.ConfigMap).Data["paused"] == "true" {
			w.pausedAt = time.Now()
		}
		return
	default:
		return
	}
	if !w.pausedAt.IsZero() && in.started.After(w.pausedAt) {
		w.violate("rule 8: %s during a pause", wr)
	}
}

// auditRelease judges a write that makes Kubernetes let go of a node's volumes.
func (w *world) auditRelease(wr write, name string) {
	m, node := w.machineOf(name), w.Nodes.Get(name)
	for _, load := range w.workloads {
		// A pod that tolerates the taint keeps its attachment, and the record with it.
		pod := w.podOf(load)
		kept := load.kind == tolerant && pod != nil && pod.Spec.NodeName == name && active(pod)
		if !kept && w.Attachments.Get(attachmentName(load, name)) != nil && w.holds(m.num, load.disk) {
			w.released[load] = m
		}
	}
	if len(m.mounts) > 0 {
		w.violate("%s, while machine %s has a disk mounted", wr, m.id)
	}
	if node == nil || marks.IsPlaceholder(node) || time.Since(w.resumed[name]) <= proofLife {
		return
	}
	silence := goneSilence
	if m.power == cloud.Stopped && node.Spec.ProviderID == providerPrefix+m.id {
		silence = stoppedSilence
	}
	if age := time.Since(w.lastBeat[name]); age <= silence {
		w.violate("rule 2: %s, %s after the kubelet's heartbeat", wr, age)
	}
	if w.idsDisagree(node) {
		w.violate("rule 4: %s, though the node's ids disagree", wr)
	}
}

func (w *world) idsDisagree(node *corev1.Node) bool {
	csiNode := w.CSINodes.Get(node.Name)
	return csiNode != nil && !w.NoProviderID && node.Spec.ProviderID != "" && node.Spec.ProviderID != providerPrefix+csiNode.Spec.Drivers[0].NodeID
}

func (w *world) auditDetach(wr write) {
	r := wr.detach
	m := find(w.machines, func(m *machine) bool { return m.num == r.machine })
	destroyed := m != nil && m.power == cloud.Terminated
	switch {
	case m == nil:
		w.violate("rule 4: %s, from another cluster's machine", wr)
	case m.power.Alive() && due(m.bootedAt):
		w.violate("rule 6: %s, from live machine %s", wr, m.id)
	}
	stuck := false
	for _, earlier := range w.requests {
		if earlier.attach || earlier.disk != r.disk {
			continue
		}
		stuck = stuck || earlier.machine == r.machine && time.Since(earlier.sent) >= forceAfter
		// A machine that is destroyed lets go at once, and a request that names it has nothing left to do.
		moot := w.DetachNamesMachine && earlier.machine == r.machine && destroyed
		if earlier.by == cloud.API && !moot && (!r.force || earlier.force) && errors.Is(w.outcome(earlier), errUnderWay) {
			w.violate("rule 6: %s, while unmoor's last detach is in flight", wr)
		}
	}
	if r.force && !stuck {
		w.violate("rule 6: %s, though no plain detach has been stuck for a minute", wr)
	}
	for _, va := range w.Attachments.All() {
		if w.volumeOf(va).disk == r.disk && number(va.Annotations[csi.NodeIDAnnotation]) == r.machine && w.driverHasItsTurn(va) {
			w.violate("rule 6: %s, before the driver has had its turn", wr)
		}
	}
}

func (w *world) driverHasItsTurn(va *storagev1.VolumeAttachment) bool {
	if csiNode := w.CSINodes.Get(va.Spec.NodeName); csiNode != nil && csiNode.Spec.Drivers[0].NodeID != va.Annotations[csi.NodeIDAnnotation] {
		return false // the driver would ask for the wrong machine
	}
	return va.DeletionTimestamp != nil && va.Status.DetachError == nil && time.Since(va.DeletionTimestamp.Time) < callTimeout
}

func (w *world) auditFinalizer(wr write, va *storagev1.VolumeAttachment) {
	disk, machine := w.volumeOf(va).disk, number(va.Annotations[csi.NodeIDAnnotation])
	if _, exists := w.model.Disk(disk); !exists {
		return
	}
	if w.holds(machine, disk) {
		w.violate("rule 5: %s, while the disk is on machine %d", wr, machine)
	}
	if slices.ContainsFunc(w.model.Pending(), func(op cloud.Operation) bool { return op.Disk == disk && time.Since(op.Started) > proofLife+longestLag }) {
		w.violate("rule 5: %s, while an operation on the disk is pending", wr)
	}
	w.auditHurry(wr, disk)
}

// auditHurry judges a write that brings the disk's next attach forward, where a
// detach on its way would hit that.
func (w *world) auditHurry(wr write, disk int64) {
	if w.DetachNamesMachine {
		return
	}
	onItsWay := func(r *request) bool { return r.disk == disk && r.inTransit() && time.Since(r.sent) > proofLife }
	overtookIt := func(r *request) bool {
		return slices.ContainsFunc(w.requests, func(ours *request) bool {
			return ours.by == cloud.API && ours.disk == disk && !ours.sent.Before(r.sent) && w.outcome(ours) == nil
		})
	}
	if slices.ContainsFunc(w.requests, func(r *request) bool {
		return onItsWay(r) && r.by == cloud.API || r.disk == disk && r.inTransit() && overtookIt(r)
	}) {
		w.violate("rule 6: %s, while a detach that names no machine is on its way", wr)
	}
}

func (w *world) auditReattach(wr write, va *storagev1.VolumeAttachment) {
	load, m := w.volumeOf(va), w.machineOf(va.Spec.NodeName)
	if w.runningOn(load) == m && !w.holds(m.num, load.disk) {
		w.violate("rule 7: %s, for a pod that has started", wr)
	}
	w.auditHurry(wr, load.disk)
}

func (w *world) auditReport(in *invocation) {
	for _, finding := range in.report.Findings {
		w.counts["finding "+string(finding.Code)]++
	}
	if w.trace != nil {
		w.traceReport(in)
	}
}
