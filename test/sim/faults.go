package sim

import (
	"context"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

type faultKind string

// What happens to a node's machine, or to its Node.
const (
	stop      faultKind = "stop"
	terminate faultKind = "terminate"
	start     faultKind = "start"
	suspend   faultKind = "suspend"
	// hang lasts until the power is cut.
	hang faultKind = "hang"
	// stopMany stops all but the last node, as in a planned shutdown.
	stopMany faultKind = "stop all but one"
	// replace gives a dead machine's node name to a new machine, whose kubelet may take a while to start.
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

// Troubles, which last for a while. The first five are one machine's.
const (
	partition      faultKind = "partition"
	machineHidden  faultKind = "machine not visible"
	hiddenInAttach faultKind = "machine not visible during an attach"
	unmountFails   faultKind = "unmounts fail"
	// A watchdog starts the machine again, seconds after each stop.
	watchdog faultKind = "watchdog"
	// partitionMost cuts off all but the last node, and unmoorCutOff only unmoor.
	partitionMost faultKind = "partition all but one"
	unmoorCutOff  faultKind = "unmoor is cut off"
	powerRefused  faultKind = "power calls are refused"
	powerLate     faultKind = "power calls arrive late"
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
	// apiAway cuts off the kubelets too.
	apiAway   faultKind = "API server is away"
	watchLags faultKind = "watches lag"
	// A hanging admission webhook on Nodes fails the write, or with the open policy lets it pass.
	webhookHangs     faultKind = "webhook hangs"
	webhookHangsOpen faultKind = "webhook hangs, and is ignored"
)

// What unmoor is asked to do.
const (
	signal      faultKind = "signal"
	fenceByHand faultKind = "unmoor fence"
	// crashService makes unmoor run die at one of its next writes.
	crashService faultKind = "crash the service"
	pause        faultKind = "pause"
	resume       faultKind = "resume"
)

// fault is one step of a history.
type fault struct {
	At   time.Duration
	Kind faultKind
	// Target is a node's or a workload's number.
	Target int
	// For is how long a trouble lasts, or a shutdown or a new machine's boot takes.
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
	m, load := w.machineOf(nodeName(f.Target%w.NodeCount)), w.workloads[f.Target%len(w.Workloads)]
	switch f.Kind {
	case stop, terminate, start, suspend, hang, replace, deleteNode, restartKubelet, taintByHand, stripByHand:
		w.strikeMachine(f, m)
	case deletePod, loseDisk, destroyDisk, jamDisk:
		w.strikeWorkload(f.Kind, load)
	case stopMany:
		for i := range w.NodeCount - 1 {
			w.shutDown(w.machineOf(nodeName(i)), cloud.Stopped, 0)
		}
	case unmoorCutOff:
		w.troubles[trouble{kind: f.Kind}] = time.Now().Add(f.For)
		w.DropWatches()
	case partitionMost:
		for i := range w.NodeCount - 1 {
			w.troubles[trouble{partition, w.machineOf(nodeName(i)).id}] = time.Now().Add(f.For)
		}
	case fenceByHand:
		w.fence(f.Crash, m.node)
	case webhookHangs, webhookHangsOpen:
		w.installWebhook()
		w.troubles[trouble{kind: f.Kind}] = time.Now().Add(f.For)
	case apiAway:
		if !w.has(apiAway, "") {
			w.apiGone = time.Now()
		}
		w.apiBack = time.Now().Add(f.For)
		w.troubles[trouble{kind: apiAway}] = w.apiBack
		w.DropWatches()
	case partition, machineHidden, hiddenInAttach, unmountFails, watchdog:
		w.troubles[trouble{f.Kind, m.id}] = time.Now().Add(f.For)
	case signal:
		w.handle(f.Crash, signalAbout(f.Signal, m, load))
	case crashService:
		if in := w.service; in != nil && f.Crash.Write > 0 {
			in.crash = crash{Write: in.writes + f.Crash.Write, After: f.Crash.After}
		}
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
	case f.Kind == hang && m.power == cloud.Running:
		m.hung = true
	case f.Kind == replace && dead:
		w.untaintByHand(m.node)
		w.addMachine(m.node).bootIn(w, f.For)
	case f.Kind == deleteNode:
		w.Nodes.Delete(m.node, 0)
	case f.Kind == restartKubelet:
		m.registered = false
	case f.Kind == taintByHand && dead:
		w.Nodes.Edit(m.node, func(node *corev1.Node) {
			if !outOfService(node) {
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

func (w *world) installWebhook() {
	if w.Webhooks.Get(webhookName) != nil {
		return
	}
	w.Webhooks.Add(&admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: webhookName},
		Webhooks: []admissionv1.ValidatingWebhook{{Name: webhookName, Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.OperationAll},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes"}},
		}}}},
	})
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
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return !isUnmoors(t) })
		})
		w.untainted[name] = time.Now()
	}
}

func (w *world) strikeWorkload(kind faultKind, load *workload) {
	_, exists := w.model.Disk(load.disk)
	switch pod := w.podOf(load); {
	case kind == deletePod && pod != nil && pod.Spec.NodeName != "":
		// It is assumed that no pod ends on a node that is back and still tainted.
		if node := w.Nodes.Get(pod.Spec.NodeName); node == nil || !outOfService(node) || w.runningOn(load) == nil {
			w.deletePod(pod)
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
