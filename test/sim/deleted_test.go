package sim

import (
	"testing"
	"time"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/sim/memkube"
)

// The attachments of the deleted Node still name the machine that had its name before.
func TestAControllerOnANewMachineIsNotJudgedByTheOldOne(t *testing.T) {
	overSeeds(t, plain.with(func(s *setup) { s.Workloads = []workloadKind{statefulSet, csiController} }),
		fault{Kind: terminate}, fault{Kind: replace},
		fault{At: 40 * time.Second, Kind: deleteNode}, fault{At: 41 * time.Second, Kind: signal, Signal: events.NodeDeleted})
}

// A new machine has the node's name. Between two of a look's lists it starts a
// pod and its Node is deleted, so that the earlier list speaks only of the old machine.
func TestADeletedNodeIsNotJudgedByListsFromBeforeItsDeletion(t *testing.T) {
	t.Run("pods", func(t *testing.T) {
		inWorld(t, plain.with(func(s *setup) { s.Workloads = []workloadKind{statefulSet, csiController} }), func(t *testing.T, w *world) {
			w.strike(stop, replace)
			w.run(time.Until(w.machineOf("node-0").readyAt) - 2*time.Second)
			w.slowOnce("list", "pods", 8*time.Second)
			w.startSweep(crash{})
			if w.run(4 * time.Second); w.runningOn(w.workloads[1]) == nil {
				t.Fatal("the controller has not started")
			}
			w.strike(deleteNode)
		})
	})
	t.Run("attachments", func(t *testing.T) {
		inWorld(t, plain, func(t *testing.T, w *world) {
			w.strike(terminate, replace)
			w.run(2*shortestBoot + time.Second)
			w.slowOnce("list", "volumeattachments", 8*time.Second)
			w.startSweep(crash{})
			w.run(time.Second)
			w.do(func() {
				w.Attachments.Edit("statefulset0-on-node-0", func(va *storagev1.VolumeAttachment) { va.Status.Attached = false })
			})
			if !w.runUntil(5*time.Second, w.podRuns) {
				t.Fatal("the pod has not started")
			}
			w.strike(deleteNode)
		})
	})
}

// After the look, a new machine takes the name, starts a pod, and loses its Node too.
func TestAnOldLookAtADeletedNodeIsNotActedOn(t *testing.T) {
	// The look reads the pause first, and then the repair does.
	for _, slowRead := range []int{1, 2} {
		inWorld(t, plain.with(func(s *setup) { s.Workloads = []workloadKind{statefulSet, csiController} }), func(t *testing.T, w *world) {
			w.strike(terminate, deleteNode)
			reads := 0
			w.slowAnswer = func(request memkube.Request) time.Duration {
				if !readsThePause(request) {
					return 0
				}
				if reads++; reads != slowRead {
					return 0
				}
				return shortestBoot + 8*time.Second
			}
			w.startSweep(crash{})
			w.run(time.Second)
			w.strike(replace)
			w.do(func() { w.machineOf("node-0").readyAt = time.Now().Add(shortestBoot) })
			if w.run(shortestBoot + 2*time.Second); w.runningOn(w.workloads[1]) != w.machineOf("node-0") {
				t.Fatal("the controller has not started")
			}
			w.strike(deleteNode)
		})
	}
}

// The look's reads of the cloud take longer together than a deleted Node's name may go unread.
func TestADeletedNodeIsRepairedThoughTheCloudIsSlow(t *testing.T) {
	route{setup: plain, faults: []faultKind{terminate, deleteNode}}.follow(t, func(t *testing.T, w *world) {
		w.readsTake = 9 * time.Second
		if w.await(w.handle(crash{}, events.Signal{Kind: events.NodeDeleted, Node: "node-0"})); !w.runUntil(5*time.Second, w.podRuns) {
			t.Error("the pod does not run")
		}
	})
}

// Node and pod are deleted just after the write that repairs drift, and that attach is retried before the next pod's.
func TestAnAttachmentThatKubernetesForgetsIsNamed(t *testing.T) {
	drift.follow(t, func(t *testing.T, w *world) {
		w.strike(driverFails)
		w.startSweep(crash{})
		w.runUntil(time.Minute, func() bool { return w.made(report.Reattach) > 0 })
		w.strike(deleteNode)
		w.do(func() { w.Pods.Delete("statefulset0-0", 0) })
		w.run(20 * time.Second)
		w.do(func() { w.tasks["statefulset0-on-node-0"].retry.at = time.Now().Add(time.Second) })
		if w.checkRecovery(); w.made(report.Reattach) != 1 || !w.reported(report.VolumeInUseElsewhere, "statefulset0-on-node-0") {
			t.Errorf("the last sweep reports %v", w.lastSweep.Findings)
		}
	})
}
