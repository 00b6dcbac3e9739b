package sim

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/lab/cloud"
	"github.com/unmoor/unmoor/internal/lab/sim/memkube"
	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/shared/report"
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
		w.ConfigMaps.Add(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: marks.SettingsName}, Data: map[string]string{"paused": "true"}})
	}, "repairs are paused"}
	machineStarts = change{"the machine starts", func(w *world) { w.start(w.machineOf("node-0")) }, "the cloud reports machine 101 as"}
	goesBlind     = change{"the credentials go blind", func(w *world) {
		w.troubles[trouble{kind: wrongAccount}] = time.Now().Add(time.Hour)
	}, "the cloud does not find machine 101, but"}
	kubeletComes = change{"a kubelet takes the name", func(w *world) { w.stepKubelet(w.addMachine("node-0")) }, "has sent a heartbeat"}
	skipped      = change{"the Node is marked", func(w *world) {
		w.editNode(func(node *corev1.Node) { node.Labels[marks.SkipLabel] = "true" })
	}, marks.SkipLabel}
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
		{failPod, stopped, deadNode},
		{report.CreatePlaceholder, nodeDeleted, []change{paused, goesBlind, kubeletComes}},
		{report.DeleteAttachment, stoppedAndDeleted, []change{paused, machineStarts, goesBlind, kubeletComes}},
		{report.DetachDisk, detachFails, append(deadNode, diskIsTaken)},
		{report.DetachDisk, stray, append(deadNode, diskIsTaken)},
		{report.ForceDetachDisk, detachJams, deadNode},
		{report.RemoveFinalizer, detachFails, []change{paused, diskIsBusy}},
		{report.RemoveFinalizer, nodeDeleted, []change{paused, diskIsBack, diskIsBusy}},
		{report.RetryAttach, stray, []change{paused}},
		{report.Reattach, drift, []change{paused, diskTurnsUp, diskIsTaken, homeStops, homeIsDeleted}},
	} {
		last := lastPauseReadBefore(t, c.route, c.write)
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

// lastPauseReadBefore rehearses the route. Each proof begins with a read of the
// pause, so that read is the last moment for a change that must be seen.
func lastPauseReadBefore(t *testing.T, r route, kind report.ActionType) (last int) {
	r.follow(t, func(t *testing.T, w *world) {
		w.onRequest = func(request memkube.Request) error {
			if readsThePause(request) && w.made(kind) == 0 {
				last++
			}
			return nil
		}
		if w.sweep(); w.made(kind) == 0 || last < 2 {
			t.Errorf("%s is not made, or not after a read of its own", kind)
		}
	})
	return last
}

func refusedAt(t *testing.T, r route, kind report.ActionType, read int, says string, change func(*world) error) {
	r.follow(t, func(t *testing.T, w *world) {
		var reads int
		var changed time.Time
		var unreadable error
		w.onRequest = func(request memkube.Request) error {
			if !readsThePause(request) {
				return nil
			}
			if reads++; reads == read {
				changed, unreadable = time.Now(), change(w)
			}
			return unreadable
		}
		in := w.startSweep(crash{})
		// A later plan may rightly come to the same write, so the invocation ends here.
		w.runUntil(3*time.Minute, func() bool { return in.done || !changed.IsZero() && time.Since(changed) > 70*time.Second })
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
