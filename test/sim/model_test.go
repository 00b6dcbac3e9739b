package sim

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
)

// The times on a real control plane, without unmoor, that the in-memory
// controllers must match. A range covers the phase of Kubernetes' periodic checks.
func TestTheControllersLetGoWhenKubernetesDoes(t *testing.T) {
	const never, atOnce = 13 * time.Minute, 2 * time.Second
	forceDelete := func(w *world) { w.deletePodsOn("node-0") }
	taint := func(w *world) { w.strikeMachine(fault{Kind: taintByHand}, w.machineOf("node-0")) }
	placeholder := func(w *world) {
		w.Nodes.Add(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node-0"}})
		w.Nodes.Delete("node-0", 0)
	}
	const attachment = "statefulset0-on-node-0"
	deleteAttachment := func(w *world) { w.Attachments.Delete(attachment, 0) }
	markDetached := func(w *world) {
		w.Attachments.Edit(attachment, func(va *storagev1.VolumeAttachment) { va.Status.Attached = false })
	}
	deleted := route{name: "deleted", setup: plain, faults: nodeDeleted.faults}
	type steps = []func(*world)
	for _, c := range []struct {
		name        string
		route       route
		steps       steps
		least, most time.Duration
	}{
		{"nothing", nodeStays, nil, never, never},
		{"taint", nodeStays, steps{taint}, 40 * time.Second, 70 * time.Second},
		{"taint and force-delete", nodeStays, steps{taint, forceDelete}, 0, atOnce},
		{"nothing", deleted, nil, 400 * time.Second, 440 * time.Second},
		{"delete the attachment", deleted, steps{forceDelete, deleteAttachment}, 5 * time.Second, time.Minute},
		{"placeholder", deleted, steps{forceDelete, placeholder}, 0, atOnce},
		{"nothing, with a driver that fails", nodeDeleted, nil, 400 * time.Second, 440 * time.Second},
		{"nothing", drift, nil, never, never},
		{"delete the attachment", drift, steps{deleteAttachment}, 5 * time.Second, time.Minute},
		{"mark it detached", drift, steps{markDetached}, 0, atOnce},
	} {
		t.Run(c.route.name+"/"+c.name, func(t *testing.T) {
			inWorld(t, c.route.setup.with(func(s *setup) { s.ForceDetachOnTimeout = true }), func(t *testing.T, w *world) {
				if w.strike(c.route.faults...); c.route.name == drift.name {
					w.run(2 * shortestBoot)
				}
				for _, step := range c.steps {
					step(w)
				}
				began := time.Now()
				w.runUntil(never, func() bool { return w.podRuns() && w.runningOn(w.workloads[0]).power.Alive() })
				if took := time.Since(began); took < c.least || took > c.most {
					t.Errorf("the pod ran after %s, want %s to %s", took, c.least, c.most)
				}
			})
		})
	}
}

func TestTheAuditSeesKubernetesPullAMountedDisk(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		w := newWorld(plain.with(func(s *setup) { s.ForceDetachOnTimeout = true }), false)
		w.strike(partition, deleteNode)
		if w.run(400 * time.Second); len(w.violations) > 0 {
			t.Errorf("too early: %v", w.violations)
		}
		if w.run(40 * time.Second); len(w.violations) == 0 {
			t.Error("no violation")
		}
	})
}

// On a real control plane, with 30 other pods, the replacement ran after 1.7 s and was evicted 2 s later.
func TestANoExecuteTaintEvictsTheReplacementOnACrowdedNode(t *testing.T) {
	for crowd, want := range map[int]int{0: 2, 12: 3, 30: 3} {
		inWorld(t, plain.with(func(s *setup) { s.Crowd = crowd }), func(t *testing.T, w *world) {
			w.strike(terminate, taintByHand)
			w.run(busyTick)
			w.forceDelete(w.Pods.Get("statefulset0-0"))
			if w.run(time.Minute); w.workloads[0].made != want {
				t.Errorf("with %d other pods the StatefulSet made %d, want %d", crowd, w.workloads[0].made, want)
			}
		})
	}
}

func TestAWriteThatTheAuditDoesNotKnowIsAViolation(t *testing.T) {
	for _, patch := range []string{`{"spec":{"unschedulable":true}}`, `{"metadata":{"labels":{"a":"b"}},"spec":{"taints":[{"key":"a","value":"unmoor"}]}}`} {
		inBubble(t, func(t *testing.T) {
			w := newWorld(plain, false)
			in := w.await(w.invoke(crash{}, func(context.Context, *shared.Engine) (report.Report, error) { return report.Report{}, nil }))
			if _, err := w.Client(in).CoreV1().Nodes().Patch(t.Context(), "node-0", types.MergePatchType, []byte(patch), metav1.PatchOptions{}); err != nil {
				t.Fatal(err)
			}
			if w.made(forbidden) != 1 || len(w.violations) == 0 {
				t.Errorf("%s passes", patch)
			}
		})
	}
}
