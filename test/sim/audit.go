package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// The safety rules' own figures. They are not the engine's constants, so that
// a change to those shows.
const (
	goneSilence    = 12 * time.Second
	stoppedSilence = 30 * time.Second
	proofLife      = 10*time.Second + busyTick
	driversTurn    = 15 * time.Second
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
	// replaced holds when unmoor last took a workload's pod from each node.
	replaced map[placement]replacement
	born     map[types.UID]time.Time
	// nodesChanged is when a Node last came or went, and podLeft when a pod last left each node.
	nodesChanged time.Time
	podLeft      map[string]time.Time
	// idsChanged is when each node's CSINode last did.
	idsChanged map[string]time.Time
	// driverFailed holds the attachments whose detach has failed, and not only met the machine's lock.
	driverFailed map[types.UID]bool
	taintedAt    map[string]time.Time
	untainted    map[string]time.Time
	// brakeLifted is when a person lifted the brake, if anyone has.
	brakeLifted time.Time
	fenceClosed time.Time
}

type placement struct {
	load *workload
	node string
}

type replacement struct {
	pod types.UID
	at  time.Time
}

func newAudit() audit {
	return audit{
		counts: map[string]int{}, lastBeat: map[string]time.Time{}, resumed: map[string]time.Time{},
		released: map[*workload]*machine{}, replaced: map[placement]replacement{}, born: map[types.UID]time.Time{},
		podLeft: map[string]time.Time{}, driverFailed: map[types.UID]bool{}, taintedAt: map[string]time.Time{},
		untainted:  map[string]time.Time{},
		idsChanged: map[string]time.Time{},
	}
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

// auditSoleWriter is the same for a volume that the cloud model does not know.
func (w *world) auditSoleWriter(m *machine, load *workload) {
	for _, other := range w.machines {
		if _, mounted := other.mounts[load]; mounted {
			w.violate("data at risk: machines %s and %s both write to volume %s", other.id, m.id, load.name)
		}
	}
}

// auditEviction is the second invariant, for pods that Kubernetes deletes because of the engine's taint.
func (w *world) auditEviction(e eviction, pod *corev1.Pod) {
	switch m := w.machineOf(pod.Spec.NodeName); {
	case !e.byUnmoor:
	case pod.UID != e.meant:
		w.violate("unmoor's taint evicts the replacement of pod %s", pod.Name)
	case m.runs(pod.UID):
		w.violate("unmoor's taint evicts pod %s from machine %s, which runs it", pod.Name, m.id)
	}
}

func (w *world) auditCollection(node *corev1.Node, pod *corev1.Pod) {
	if m := w.machineOf(node.Name); taintedByUnmoor(node) && m.runs(pod.UID) {
		w.violate("unmoor's taint has pod %s force-deleted from machine %s, which runs it", pod.Name, m.id)
	}
}

// auditPodRemoval demands that a pod is taken only from a dead machine, and that
// its replacement is not taken as well.
func (w *world) auditPodRemoval(wr write, pod *corev1.Pod) {
	m, load := w.machineOf(pod.Spec.NodeName), w.workloadOf(pod)
	switch {
	case m.runs(pod.UID) && !w.lostDiskUnseen(m, load):
		w.violate("%s, which machine %s runs", wr, m.id)
	case load.kind == local:
		w.violate("%s, whose data is on that node", wr)
	case load.kind == tolerant && active(pod) && w.Nodes.Get(m.node) != nil:
		w.violate("%s, which tolerates the taint", wr)
	}
	// Kubernetes may put the next pod on a dead node that has no taint, because it held no volume.
	at, node := placement{load, m.node}, w.Nodes.Get(m.node)
	last := w.replaced[at]
	// A deletion just after the node came back, or its taint came off, may have rested on what was before.
	sameDeath := last.at.After(m.since) && last.at.After(w.resumed[m.node].Add(proofLife)) && last.at.After(w.untainted[m.node].Add(proofLife))
	// A CSI controller tolerates a person's NoExecute taint, beside which unmoor sets none.
	keptOff := node != nil && (load.attaches() && load.kind != tolerant || load.kind == csiController && (taintedByUnmoor(node) || !wellknown.OutOfService(node)))
	if sameDeath && last.pod != pod.UID && w.born[pod.UID].After(last.at) && keptOff {
		w.violate("%s, which has itself replaced a pod that unmoor deleted there", wr)
	}
	w.replaced[at] = replacement{pod.UID, time.Now()}
}

// silence is how long a kubelet must have missed its heartbeat.
func (w *world) silence() time.Duration { return goneSilence + w.renewEvery() - heartbeat }

// aliveThroughout reports whether no answer that a proof may still rest on can have shown the machine dead.
func aliveThroughout(m *machine) bool {
	return m.power.Alive() && time.Since(m.since) > proofLife+longestLag
}

func (w *world) noteChange(old, current metav1.Object) {
	if pod, is := old.(*corev1.Pod); is && current == nil {
		w.podLeft[pod.Spec.NodeName] = time.Now()
	}
	if va, is := current.(*storagev1.VolumeAttachment); is && va.Status.DetachError != nil && va.Status.DetachError.Message != cloud.ErrLocked.Error() {
		w.driverFailed[va.UID] = true
	}
	if _, is := current.(*storagev1.CSINode); is {
		w.idsChanged[current.GetName()] = time.Now()
	}
	if _, is := cmp.Or(old, current).(*corev1.Node); is && (old == nil || current == nil) && time.Now().After(w.began) {
		w.nodesChanged = time.Now()
	}
}

func (w *world) heard(node string, registers bool) {
	if registers || time.Since(w.lastBeat[node]) > w.silence() {
		w.resumed[node] = time.Now()
	}
	w.lastBeat[node] = time.Now()
}

func (w *world) auditWrite(in *invocation, wr write) {
	w.counts[string(wr.kind)]++
	w.writes = append(w.writes, wr)
	if wr.kind == report.CloseFence {
		w.fenceClosed = time.Now()
	}
	// A lagging cloud or a slow API server can have the taint come off a dead node, and the pod may then return.
	if wr.kind == report.UntaintNode && (w.has(cloudLags, "") || w.wasSlow()) {
		w.untainted[wr.target] = time.Now()
	}
	if wr.change.Old != nil && !wr.change.Conditional {
		w.violate("rule 4: %s has no precondition", wr)
	}
	switch wr.kind {
	case forbidden:
		w.violate("rules 5 and 7: unmoor may never make that %s of %s %s", wr.change.Verb, wr.change.Resource, wr.target)
	case report.TaintNode:
		w.auditTaint(wr, wr.change.New.(*corev1.Node))
		w.auditRelease(in, wr, wr.target, nil)
	case report.CreatePlaceholder:
		w.auditRelease(in, wr, wr.target, nil)
	case failPod, report.DeletePod:
		pod := wr.change.Old.(*corev1.Pod)
		w.auditPodRemoval(wr, pod)
		w.auditRelease(in, wr, pod.Spec.NodeName, w.workloadOf(pod))
	case report.DeleteAttachment:
		va := wr.change.Old.(*storagev1.VolumeAttachment)
		w.auditRelease(in, wr, va.Spec.NodeName, w.volumeOf(va))
	case report.DetachDisk, report.ForceDetachDisk:
		w.auditDetach(in, wr)
	case report.PowerOffMachine:
		w.auditPowerOff(in, wr)
	case report.PowerOnMachine:
		w.auditPowerOn(in, wr)
	case report.RemoveFinalizer:
		w.auditFinalizer(wr, wr.change.Old.(*storagev1.VolumeAttachment))
	case report.RetryAttach:
		w.auditHurry(wr, w.volumeOf(wr.change.Old.(*storagev1.VolumeAttachment)).disk)
	case report.Reattach:
		w.auditReattach(wr, wr.change.Old.(*storagev1.VolumeAttachment))
	case setSettings:
		settings := wr.change.New.(*corev1.ConfigMap).Data
		if w.pausedAt = (time.Time{}); settings["paused"] == "true" {
			w.pausedAt = time.Now()
		}
		if settings["brakeLiftedUntil"] != "" {
			w.brakeLifted = time.Now()
		}
		return
	case report.UntaintNode, report.DeletePlaceholder, report.RemoveLabel, report.RemoveAnnotation, report.NoteHolder, report.ForgetHolder,
		claimDetach, report.RemoveDetachClaim, report.DeleteRecord, noteFence, report.CloseFence, leaveEvent:
		return // these only keep unmoor's own marks, and move no volume
	default:
		w.violate("the audit has no rule for %s", wr)
	}
	// A RetryAttach rests on no proof that expires, so a slow API server can hold up one that has begun.
	heldUp := wr.kind == report.RetryAttach && w.wasSlow()
	if !w.pausedAt.IsZero() && (in.started.After(w.pausedAt) || time.Since(w.pausedAt) > proofLife && !heldUp) {
		w.violate("rule 8: %s during a pause", wr)
	}
}

func (w *world) auditTaint(wr write, node *corev1.Node) {
	w.taintedAt[node.Name] = time.Now()
	var set []string
	for _, taint := range node.Spec.Taints {
		if isUnmoors(taint) {
			set = append(set, taint.Key+":"+string(taint.Effect))
		}
	}
	// NoExecute would make Kubernetes delete pods by name.
	if slices.Sort(set); !slices.Equal(set, []string{corev1.TaintNodeOutOfService + ":NoSchedule", corev1.TaintNodeOutOfService + ":PreferNoSchedule", autoscalerTaint + ":NoSchedule"}) {
		w.violate("%s sets %v", wr, set)
	}
	if m := w.machineOf(node.Name); m.power == cloud.Stopped && w.brakeLifted.IsZero() && w.looksLikeAShutdown() {
		w.violate("rule 8: %s, though more than a third of the nodes have stopped", wr)
	}
}

// looksLikeAShutdown counts only the machines that unmoor cannot have missed:
// long silent, with a volume, under ids that agree, in a cloud that has never failed.
func (w *world) looksLikeAShutdown() bool {
	count := 0
	for _, node := range w.Nodes.All() {
		m := w.machineOf(node.Name)
		if m.power == cloud.Stopped && w.lastPowerOff(m.node) == nil && time.Since(m.since) > w.silence()+stoppedSilence+slowest &&
			len(w.machinesNamedBy(node)) == 1 && w.csiIDOf(node.Name) == m.id &&
			slices.ContainsFunc(w.Attachments.All(), func(va *storagev1.VolumeAttachment) bool { return va.Spec.NodeName == node.Name && va.Status.Attached }) {
			count++
		}
	}
	_, hasFailed := w.troubles[trouble{kind: cloudFails}]
	return count > 3 && 3*count > len(w.Nodes.All()) && !hasFailed
}

// auditAge demands that the process has just asked the cloud about the node's machine.
func (w *world) auditAge(in *invocation, wr write, node string) {
	if age := time.Since(in.saw[node]); age > proofLife {
		w.violate("rule 2: %s, %s after the cloud was asked about the machine", wr, age)
	}
}

// auditRelease judges a write that makes Kubernetes let go of a node's volumes. Where
// the Node is deleted, one that concerns only one workload leaves the others' mounts alone.
func (w *world) auditRelease(in *invocation, wr write, name string, only *workload) {
	m, node := w.machineOf(name), w.Nodes.Get(name)
	for _, load := range w.workloads {
		// A pod that tolerates the taint keeps its attachment, and the record with it.
		pod := w.podOf(load)
		kept := load.kind == tolerant && pod != nil && pod.Spec.NodeName == name && active(pod)
		if !kept && w.Attachments.Get(attachmentName(load, name)) != nil && w.holds(m.num, load.disk) {
			w.released[load] = m
		}
	}
	if _, mounted := m.mounts[only]; mounted && !w.lostDiskUnseen(m, only) || len(m.mounts) > 0 && (only == nil || node != nil) {
		w.violate("%s, while machine %s has a disk mounted", wr, m.id)
	}
	w.auditAge(in, wr, name)
	if !slices.ContainsFunc(w.machines, func(m *machine) bool { return m.node == name && !aliveThroughout(m) }) {
		w.violate("rule 2: %s, though the node's machine is alive", wr)
	}
	if node == nil || wellknown.IsPlaceholder(node) || time.Since(w.resumed[name]) <= proofLife {
		return
	}
	if node.Labels[skipLabel] != "" {
		w.violate("rule 8: %s, though the node is marked to be skipped", wr)
	}
	silence := w.silence()
	// Only a Lease tells how often its kubelet renews.
	if w.NodeLeases.Get(name) == nil {
		silence = goneSilence
	}
	// Neither a fence nor the stop of a successor that never had the node is a power cycle of the node's machine.
	inModel, _ := w.model.Machine(m.num)
	successor := inModel.Created.After(w.lastBeat[name])
	if !w.offByFence(m) && !successor && m.power == cloud.Stopped && node.Spec.ProviderID == providerPrefix+m.id {
		silence = max(silence, stoppedSilence)
	}
	if age := time.Since(w.lastBeat[name]); age <= silence {
		w.violate("rule 2: %s, %s after the kubelet's heartbeat", wr, age)
	}
	if named := w.machinesNamedBy(node); len(named) > 1 && slices.ContainsFunc(named, aliveThroughout) && time.Since(w.idsChanged[name]) > proofLife {
		w.violate("rule 4: %s, though the node's ids disagree and one names a live machine", wr)
	}
}

// machinesNamedBy follows the Node's providerID and CSI id.
func (w *world) machinesNamedBy(node *corev1.Node) (named []*machine) {
	for _, id := range []string{strings.TrimPrefix(node.Spec.ProviderID, providerPrefix), w.csiIDOf(node.Name)} {
		if m := w.machineWithID(id); m != nil && !slices.Contains(named, m) {
			named = append(named, m)
		}
	}
	return named
}

func (w *world) auditReport(in *invocation) {
	for _, finding := range in.report.Findings {
		w.counts["finding "+string(finding.Code)]++
		if finding.Outcome == report.Repaired {
			w.auditRepaired(in, finding)
		}
	}
	if w.trace != nil {
		w.traceReport(in)
	}
}

// auditRepaired demands that each pod of a finished repair has really run since the process began.
func (w *world) auditRepaired(in *invocation, finding report.Finding) {
	for _, outcome := range finding.Pods {
		load := w.named[outcome.Pod.Name[:strings.LastIndex(outcome.Pod.Name, "-")]]
		// A pod stays Ready for a while on a machine that has died as well.
		pod := w.podOf(load)
		readyElsewhere := pod != nil && podIsReady(pod) && !slices.Contains(finding.Objects, report.Object{Kind: "Node", Name: pod.Spec.NodeName})
		if !outcome.Ready || load.ranAt.Before(in.started.Add(-idleTick)) && !readyElsewhere {
			w.violate("%s is called repaired, though pod %s does not run", finding.Code, outcome.Pod.Name)
		}
	}
}
