package sim

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/lab/cloud"
	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
)

type faultKind string

// What happens to a node's machine, or to its Node.
const (
	stop      faultKind = "stop"
	terminate faultKind = "terminate"
	start     faultKind = "start"
	suspend   faultKind = "suspend"
	// replace gives a dead machine's node name to a new machine.
	replace        faultKind = "replace"
	deleteNode     faultKind = "delete the Node"
	restartKubelet faultKind = "restart the kubelet"
	// taintByHand is a person's own taint on a dead node. They take it off before they start it.
	taintByHand faultKind = "taint by hand"
	// stripByHand is a person who removes a dead node's pods and attachments, and asks no cloud.
	stripByHand faultKind = "strip by hand"
)

// What happens to a workload.
const (
	deletePod faultKind = "delete the pod"
	// loseDisk detaches the disk behind everyone's back.
	loseDisk    faultKind = "lose the disk"
	destroyDisk faultKind = "destroy the disk"
	// jamDisk keeps the disk's plain detaches pending.
	jamDisk faultKind = "jam the disk"
)

// Troubles, which last for a while. The first two are one machine's.
const (
	partition     faultKind = "partition"
	machineHidden faultKind = "machine not visible"
	driverFails   faultKind = "driver fails"
	driverHangs   faultKind = "driver hangs"
	driverSlow    faultKind = "driver's detaches arrive late"
	cloudLags     faultKind = "cloud lags"
	cloudFails    faultKind = "cloud fails"
	cloudSlow     faultKind = "cloud is slow"
	wrongAccount  faultKind = "wrong account"
	detachLate    faultKind = "unmoor's detaches arrive late"
	apiFails      faultKind = "API server fails"
	apiSlow       faultKind = "API server is slow"
)

// What unmoor is asked to do.
const (
	signal faultKind = "signal"
	pause  faultKind = "pause"
	resume faultKind = "resume"
)

// fault is one step of a history.
type fault struct {
	At   time.Duration
	Kind faultKind
	// Target is a node's or a workload's number.
	Target int
	// For is how long a trouble lasts, or a shutdown takes.
	For    time.Duration
	Signal events.Kind
	Crash  crash
}

type trouble struct {
	kind    faultKind
	machine string
}

func (w *world) has(kind faultKind, machine string) bool {
	until, began := w.troubles[trouble{kind, machine}]
	return began && time.Now().Before(until)
}

// inflict does nothing where the fault cannot happen, so any step can be left out of a history.
func (w *world) inflict(f fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log("FAULT %s", f)
	m, load := w.machineOf(nodeName(f.Target%w.NodeCount)), w.workloads[f.Target%len(w.workloads)]
	switch f.Kind {
	case stop, terminate, start, suspend, replace, deleteNode, restartKubelet, taintByHand, stripByHand:
		w.strikeMachine(f, m)
	case deletePod, loseDisk, destroyDisk, jamDisk:
		w.strikeWorkload(f.Kind, load)
	case partition, machineHidden:
		w.troubles[trouble{f.Kind, m.id}] = time.Now().Add(f.For)
	case signal:
		w.handle(f.Crash, signalAbout(f.Signal, m, load))
	case pause, resume:
		w.setPaused(f.Kind == pause)
	default:
		w.troubles[trouble{kind: f.Kind}] = time.Now().Add(f.For)
	}
}

func (w *world) strikeMachine(f fault, m *machine) {
	dead := !m.power.Alive()
	switch {
	case f.Kind == stop:
		w.shutDown(m, cloud.Stopped, f.For)
	case f.Kind == terminate:
		w.shutDown(m, cloud.Terminated, f.For)
	case f.Kind == start:
		w.untaintByHand(m.node)
		w.start(m)
	case f.Kind == suspend && m.power == cloud.Running:
		w.setPower(m, cloud.Suspended)
	case f.Kind == replace && dead:
		w.untaintByHand(m.node)
		w.addMachine(m.node)
	case f.Kind == deleteNode:
		w.Nodes.Delete(m.node, 0)
	case f.Kind == restartKubelet:
		m.registered = false
	case f.Kind == taintByHand && dead:
		w.Nodes.Edit(m.node, func(node *corev1.Node) {
			if !marks.OutOfService(node) {
				node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute})
			}
		})
	case f.Kind == stripByHand && dead:
		w.deletePodsOn(m.node)
		for _, va := range w.Attachments.All() {
			if va.Spec.NodeName == m.node {
				w.Attachments.Edit(va.Name, func(va *storagev1.VolumeAttachment) { va.Finalizers = nil })
				w.Attachments.Delete(va.Name, 0)
			}
		}
	}
}

func (w *world) deletePodsOn(node string) {
	for _, pod := range w.Pods.All() {
		if pod.Spec.NodeName == node {
			w.forceDelete(pod)
		}
	}
}

func (w *world) untaintByHand(name string) {
	if node := w.Nodes.Get(name); node != nil && len(othersTaints(node)) > 0 {
		w.Nodes.Edit(name, func(node *corev1.Node) {
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Value != marks.TaintValue })
		})
	}
}

func (w *world) strikeWorkload(kind faultKind, load *workload) {
	_, exists := w.model.Disk(load.disk)
	switch pod := w.podOf(load); {
	case kind == deletePod && pod != nil && pod.Spec.NodeName != "":
		// It is assumed that no pod ends on a node that is back and still tainted.
		if node := w.Nodes.Get(pod.Spec.NodeName); node == nil || !marks.OutOfService(node) || w.runningOn(load) == nil {
			w.Pods.Delete(pod.Name, podGrace)
		}
	case kind == loseDisk && exists:
		w.model.SetHolders(load.disk)
	case kind == destroyDisk:
		w.model.DeleteDisk(load.disk)
	case kind == jamDisk:
		w.model.SetStuck(load.disk, true)
	}
}

func signalAbout(kind events.Kind, m *machine, load *workload) events.Signal {
	switch kind {
	case events.MachineDown:
		return events.Signal{Kind: kind, ProviderID: providerPrefix + m.id}
	case events.AttachmentFailed:
		return events.Signal{Kind: kind, Attachment: attachmentName(load, m.node)}
	case events.Sweep:
		return events.Signal{Kind: kind}
	}
	return events.Signal{Kind: kind, Node: m.node}
}

func (w *world) setPaused(paused bool) *invocation {
	return w.invoke(crash{}, func(ctx context.Context, engine *shared.Engine) (report.Report, error) {
		if paused {
			return report.Report{}, engine.Pause(ctx, "simulation")
		}
		return report.Report{}, engine.Resume(ctx, 0)
	})
}
