package sim

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/sim/memkube"
)

// change comes between a plan and its write.
type change struct {
	name string
	make func(*world)
	// says is in the reason that the engine gives.
	says string
}

func readsThePause(request memkube.Request) bool {
	return request.Verb == "get" && request.Resource == "configmaps"
}

var (
	paused = change{"a pause", func(w *world) {
		w.ConfigMaps.Add(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: wellknown.SettingsName}, Data: map[string]string{"paused": "true"}})
	}, "repairs are paused"}
	machineStarts = change{"the machine starts", func(w *world) { w.start(w.machineOf("node-0")) }, "the cloud reports machine 101 as"}
	goesBlind     = change{"the credentials go blind", func(w *world) {
		w.troubles[trouble{kind: wrongAccount}] = time.Now().Add(time.Hour)
	}, "the cloud does not find machine 101, but"}
	kubeletComes = change{"a kubelet takes the name", func(w *world) {
		m := w.addMachine("node-0")
		m.readyAt = time.Now().Add(time.Hour) // its CSI id would explain the heartbeat
		w.stepKubelet(m)
	}, "has sent a heartbeat"}
	nodeComes = change{kubeletComes.name, kubeletComes.make, "a new node has registered"}
	skipped   = change{"the Node is marked", func(w *world) {
		w.editNode(func(node *corev1.Node) { node.Labels[wellknown.SkipLabel] = "true" })
	}, wellknown.SkipLabel}
	taintRemoved = change{"the taint is removed", func(w *world) {
		w.editNode(func(node *corev1.Node) { node.Spec.Taints = nil })
		w.intercept = func(wr write) error { // or a later plan would set it again, and rightly go on
			if wr.kind == report.TaintNode {
				return errRefused
			}
			return nil
		}
	}, "DeletePod Pod/default/statefulset0-0 skipped"}
	diskIsBack = change{"the disk is on the machine", func(w *world) {
		w.model.SetHolders(w.workloads[0].disk, w.machineOf("node-0").num)
	}, "disk 103 on machine 101"}
	diskTurnsUp = change{diskIsBack.name, diskIsBack.make, "now shows the disk on the node's machine"}
	diskIsTaken = change{"another machine has the disk", func(w *world) {
		w.model.SetHolders(w.workloads[0].disk, w.model.AddMachine(cloud.Machine{}).Num)
	}, "the disk is"}
	diskIsBusy = change{"an operation is pending", func(w *world) {
		w.model.SetBehaviour(cloud.Behaviour{AttachTime: time.Hour})
		w.send(&request{attach: true, disk: w.workloads[0].disk, machine: w.machineOf("node-1").num, by: cloud.Driver}, 0)
	}, "is still pending"}
	thaws = change{"the kubelet renews", func(w *world) {
		w.machineOf("node-0").hung = false
		w.stepKubelet(w.machineOf("node-0"))
	}, "has sent a heartbeat"}
	reboots = change{"the machine is reset", func(w *world) {
		w.setPower(w.machineOf("node-0"), cloud.Stopped)
		w.setPower(w.machineOf("node-0"), cloud.Running)
	}, "has been started since"}
	goesBlindToo = change{goesBlind.name, goesBlind.make, "not as running"}
	diskReturns  = change{diskIsBack.name, func(w *world) {
		diskIsBack.make(w)
		w.model.SetStuck(w.workloads[0].disk, true) // or a later plan would detach it, and rightly go on
	}, "has not left machine"}
	fenceEnds = change{"the fence is ended", func(w *world) {
		w.SystemLeases.Edit(fenceLease, func(lease *coordinationv1.Lease) {
			lease.Annotations[fencesAnnotation] = strings.Replace(lease.Annotations[fencesAnnotation], `"phase":"off"`, `"phase":"ended"`, 1)
		})
	}, "has ended the fence"}
	podStarts = change{"the pod has started", func(w *world) {
		m, pod := w.machineOf("node-0"), w.podOf(w.workloads[0])
		m.pods[pod.UID] = time.Time{}
		w.reportPod(m, pod)
	}, "no longer waits"}
	homeStops     = change{"the machine stops", func(w *world) { w.setPower(w.machineOf("node-0"), cloud.Stopped) }, "not running any more"}
	homeIsDeleted = change{"the Node is deleted", func(w *world) { w.Nodes.Delete("node-0", 0) }, "has been deleted"}
)

func TestTheEngineRefusesAWriteWhenAWitnessChanges(t *testing.T) {
	deadNode := []change{paused, machineStarts, goesBlind, kubeletComes, skipped}
	for _, c := range []struct {
		write   report.ActionType
		route   route
		changes []change
	}{
		{report.NoteHolder, stopped, []change{paused}},
		{report.TaintNode, stopped, deadNode},
		{failPod, stopped, append(deadNode, taintRemoved)},
		{report.CreatePlaceholder, nodeDeleted, []change{paused, goesBlind, nodeComes}},
		{report.DeleteAttachment, stoppedAndDeleted, []change{paused, machineStarts, goesBlind, nodeComes}},
		{report.DetachDisk, detachFails, append(deadNode, diskIsTaken)},
		{report.DetachDisk, stray, append(deadNode, diskIsTaken)},
		{report.ForceDetachDisk, detachJams, deadNode},
		{report.RemoveFinalizer, detachFails, []change{paused, diskIsBusy}},
		{report.RemoveFinalizer, nodeDeleted, []change{paused, diskIsBack, diskIsBusy}},
		{report.PowerOffMachine, hangs, []change{paused, skipped, thaws, reboots, goesBlindToo}},
		{report.PowerOnMachine, hangs, []change{paused, diskReturns, kubeletComes, fenceEnds}},
		{report.RetryAttach, stray, []change{paused}},
		{report.Reattach, drift, []change{paused, diskTurnsUp, diskIsTaken, homeStops, homeIsDeleted, podStarts}},
	} {
		last := lastProofBefore(t, c.route, c.write)
		for _, each := range c.changes {
			t.Run(string(c.write)+"/"+c.route.name+"/"+each.name, func(t *testing.T) {
				refusedAt(t, c.route, c.write, last, each.says, func(w *world) error { each.make(w); return nil })
			})
		}
		t.Run(string(c.write)+"/"+c.route.name+"/the pause cannot be read", func(t *testing.T) {
			refusedAt(t, c.route, c.write, last, "cannot get configmaps", func(*world) error { return apierrors.NewInternalError(errors.New("etcd is down")) })
		})
	}
}

// lastProofBefore rehearses the route. A proof's reads, among them that of the pause,
// arrive together, so just before them is the last moment for a change that must be seen.
func lastProofBefore(t *testing.T, r route, kind report.ActionType) (last time.Time) {
	r.follow(t, func(t *testing.T, w *world) {
		reads := 0
		w.onRequest = func(request memkube.Request) error {
			if readsThePause(request) && w.made(kind) == 0 {
				reads, last = reads+1, time.Now().Truncate(requestGrid)
			}
			return nil
		}
		if w.sweep(); w.made(kind) == 0 || reads < 2 {
			t.Errorf("%s is not made, or not after a read of its own", kind)
		}
	})
	return last
}

func refusedAt(t *testing.T, r route, kind report.ActionType, at time.Time, says string, change func(*world) error) {
	r.follow(t, func(t *testing.T, w *world) {
		var changed time.Time
		var unreadable error
		time.AfterFunc(time.Until(at), func() { w.do(func() { changed, unreadable = time.Now(), change(w) }) })
		w.onRequest = func(request memkube.Request) error {
			if !readsThePause(request) {
				return nil
			}
			return unreadable
		}
		in := w.startSweep(crash{})
		// A later plan may rightly come to the same write, so the invocation ends here.
		w.runUntil(3*time.Minute, func() bool { return in.done || !changed.IsZero() && time.Since(changed) > 85*time.Second })
		in.cancel()
		w.await(in)
		if changed.IsZero() || slices.ContainsFunc(w.writes, func(wr write) bool { return wr.kind == kind }) {
			t.Errorf("%s was made, or the change was not", kind)
		}
		if told := in.told(true); !strings.Contains(told, says) {
			t.Errorf("want %q in:\n%s", says, told)
		}
	})
}
