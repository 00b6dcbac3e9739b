package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/sim/memkube"
)

// What is slow or refused may delay a repair, but must not prevent it.

// sweepsRecover sweeps once a minute, and reports whether the first pod runs within the limit.
func (w *world) sweepsRecover(limit time.Duration) bool {
	for end := time.Now().Add(limit); !due(end); {
		if w.sweep(); w.runUntil(sweepEvery, w.podRuns) {
			return true
		}
	}
	return false
}

var slowAnswers = map[string]func(*world){
	"0.8 s a cloud call": func(w *world) { w.readsTake = 800 * time.Millisecond },
	"5 s a cloud call":   func(w *world) { w.readsTake = 5 * time.Second },
	"3.2 s a request":    func(w *world) { w.slowAnswer = func(memkube.Request) time.Duration { return 3200 * time.Millisecond } },
}

func TestARepairOutlastsSlowAnswers(t *testing.T) {
	for name, slowDown := range slowAnswers {
		for _, r := range []route{
			nodeStays, nodeDeleted, stopped,
			{name: "stopped and deleted", setup: plain, faults: stoppedAndDeleted.faults},
			{name: "named detach fails", setup: likeEC2, faults: []faultKind{stop}},
		} {
			t.Run(name+"/"+r.name, func(t *testing.T) {
				r.follow(t, func(t *testing.T, w *world) {
					if slowDown(w); !w.sweepsRecover(5 * time.Minute) {
						t.Error("the pod does not run")
					}
				})
			})
		}
	}
}

func TestARepairGetsPastANodeWebhookThatHangs(t *testing.T) {
	for _, hang := range []faultKind{webhookHangs, webhookHangsOpen} {
		for _, r := range []route{nodeStays, stopped, nodeDeleted} {
			t.Run(string(hang)+"/"+r.name, func(t *testing.T) {
				r.follow(t, func(t *testing.T, w *world) {
					if w.strike(hang); !w.sweepsRecover(3 * time.Minute) {
						t.Error("the pod does not run")
					}
					if told := fmt.Sprint(w.invocations[0].report); r.name != nodeDeleted.name && !strings.Contains(told, webhookName) {
						t.Errorf("the webhook is not named in %s", told)
					}
				})
			})
		}
	}
}

func TestOnlyThePodThatAPolicyProtectsWaits(t *testing.T) {
	for _, r := range []route{nodeStays, detachFails} {
		for _, refused := range []report.ActionType{failPod, report.DeletePod} {
			t.Run(r.name+"/"+string(refused), func(t *testing.T) {
				r.setup.Workloads, r.setup.OneNode = slices.Repeat(plain.Workloads, 3), true
				r.follow(t, func(t *testing.T, w *world) {
					w.intercept = func(wr write) error {
						if wr.kind != refused || wr.target != "statefulset1-0" {
							return nil
						}
						return apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, wr.target, errors.New("a policy protects it"))
					}
					in := w.sweep()
					if !w.runUntil(10*time.Second, func() bool { return w.podRuns() && w.runningOn(w.workloads[2]) != nil }) {
						t.Error("the other pods do not run")
					}
					// A StatefulSet deletes a failed pod itself, unless unmoor's deletion comes first.
					if w.runningOn(w.workloads[1]) == nil && !strings.Contains(in.told(false), "a policy protects it") {
						t.Errorf("the refusal is not in %s", in.told(true))
					}
				})
			})
		}
	}
}

func TestTheServiceRepairsThoughEverythingIsSlow(t *testing.T) {
	for name, slowDown := range slowAnswers {
		t.Run(name, func(t *testing.T) {
			underService(t, plain, func(t *testing.T, w *world) {
				w.do(func() { slowDown(w) })
				w.strike(stop, watchLags)
				w.wantPodWithin(t, 3*time.Minute)
			})
		})
	}
}
