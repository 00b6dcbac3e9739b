package scheduling

import (
	"errors"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clienttesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/report"
)

var stopped, stopping = providers.Machine{State: providers.Stopped}, providers.Machine{State: providers.Unknown, Stopping: true}

func TestAMachineThatIsSlowToStopIsRepairedAsSoonAsItIsOff(t *testing.T) {
	for _, takes := range []time.Duration{41 * time.Second, 48 * time.Second, 119 * time.Second} {
		withWorld(t, func(w *world) {
			w.run()
			w.silence(true, "a")
			w.cloud.set("a", stopping)
			time.Sleep(takes)
			w.cloud.set("a", stopped)
			w.within(2500*time.Millisecond, "the eviction", w.evicted("db"))
		})
	}
}

func TestHandleStaysForAStoppingMachineThoughItsKubeletStillRenews(t *testing.T) {
	withWorld(t, func(w *world) {
		w.cloud.set("a", stopping)
		signals := []events.Signal{{Kind: events.MachineDown, ProviderID: "cloud://b"}, {Kind: events.MachineDown, ProviderID: "cloud://a"}}
		result, took := w.handle(signals...)
		if !slices.Equal(result.Unfinished, []report.Unfinished{{Signal: 1}}) || took < 50*time.Second || took > 65*time.Second {
			w.t.Errorf("after %s, unfinished: %v", took, result.Unfinished)
		}
	})
}

func TestAHungMachineThatAPersonPowersOffIsNoticedInSeconds(t *testing.T) {
	for _, hung := range []time.Duration{85 * time.Second, 301 * time.Second, 14*time.Minute + 50*time.Second} {
		withWorld(t, func(w *world) {
			w.run()
			w.silence(true, "a")
			time.Sleep(hung)
			if w.tainted("a")() || len(w.reported(report.Finding.NeedsPerson)) == 0 {
				w.t.Fatal("want no write, and a call for a person")
			}
			w.cloud.set("a", stopped)
			w.within(9500*time.Millisecond, "the eviction", w.evicted("db"))
		})
	}
}

func TestADiskThatIsLostUnderAWaitingPodIsAttachedAgain(t *testing.T) {
	for _, waited := range []time.Duration{0, 100 * time.Second} {
		withWorld(t, func(w *world) {
			w.run()
			w.putPod(newPod("db", "old", "a", false))
			time.Sleep(waited)
			w.cloud.do(func() { delete(w.cloud.holders, "db") })
			w.within(20*time.Second, "the reattach", w.patchedAttachment)
		})
	}
}

func TestADetachThatHangsWithoutAnErrorIsFoundThroughThePodThatWaits(t *testing.T) {
	withWorld(t, func(w *world) {
		w.run()
		w.putPod(newPod("db", "new", "b", false))
		w.must(w.beginDetach())
		w.cloud.do(func() { delete(w.cloud.holders, "db") })
		w.within(40*time.Second, "the finalizer's removal", w.patchedAttachment)
	})
}

func (w *world) patchedAttachment() bool {
	return slices.ContainsFunc(w.Actions(), func(a clienttesting.Action) bool { return a.Matches("patch", "volumeattachments") })
}

func TestAPodThatMovesToAnotherDeadNodeMovesAgain(t *testing.T) {
	withWorld(t, func(w *world) {
		w.run()
		w.silence(true, "a", "b")
		w.cloud.set("a", stopped)
		w.cloud.set("b", stopped)
		w.within(35*time.Second, "the first eviction", w.evicted("db"))
		w.detach("db", "a")
		w.putPod(newPod("db", "second", "b", false))
		w.attach("db", "b")
		w.within(10*time.Second, "the second eviction", w.evicted("db"))
	})
}

func TestADeathBeforeTheFirstLease(t *testing.T) {
	withWorld(t, func(w *world) {
		w.run()
		w.addNode("new")
		w.detach("db", "a")
		w.attach("db", "new")
		w.putPod(newPod("db", "second", "new", true))
		time.Sleep(15 * time.Second) // The cloud is slow to show it.
		w.destroy("new")
		w.within(12*time.Second, "the eviction", w.evicted("db"))
	})
}

func (w *world) forbid(duration time.Duration, verb string) {
	until := time.Now().Add(duration)
	w.do(func() {
		w.refuse = func(action clienttesting.Action) error {
			if time.Now().After(until) || verb != "*" && action.GetVerb() != verb {
				return nil
			}
			return apierrors.NewForbidden(action.GetResource().GroupResource(), "", errors.New("no role is loaded yet"))
		}
	})
}

func TestABriefRefusalIsRetried(t *testing.T) {
	for _, verb := range []string{"*", "patch"} {
		withWorld(t, func(w *world) {
			w.run()
			w.destroy("a")
			time.Sleep(11 * time.Second)
			w.forbid(2500*time.Millisecond, verb)
			w.within(9*time.Second, "the taint", w.tainted("a"))
			w.within(time.Second, "the eviction", w.evicted("db"))
			w.detach("db", "a")

			time.Sleep(time.Until(time.Now().Truncate(w.period).Add(5*w.period - time.Millisecond)))
			w.cloud.set("a", providers.Machine{State: providers.Running})
			w.silence(false, "a")
			w.forbid(2500*time.Millisecond, verb)
			w.within(5*time.Second, "the untaint", func() bool { return !w.tainted("a")() })
		})
	}
}

func TestAnOutageOfTheAPIServerAlarmsNobody(t *testing.T) {
	for _, restart := range []bool{false, true} {
		withWorld(t, func(w *world) {
			if !restart {
				w.run()
			}
			all := []string{"a", "b", "c", "d", "e", "f"}
			w.silence(true, all...)
			w.do(func() { w.refuse = func(clienttesting.Action) error { return errors.New("connection refused") } })
			time.Sleep(51 * time.Second)
			w.do(func() { w.refuse = nil })
			w.silence(false, all...)
			if restart {
				w.run() // Its sweep finds every Lease old.
			}
			time.Sleep(2 * time.Minute)
			if alarms := w.reported(report.Finding.NeedsPerson); len(alarms) > 0 {
				w.t.Errorf("with a restart %t: %+v", restart, alarms[0])
			}
		})
	}
}

func TestKubeletsThatRenewSlowlyCostNoCloudCalls(t *testing.T) {
	withKubelets(t, 30*time.Second, func(w *world) {
		w.run()
		sweep := w.cloud.calls()
		if time.Sleep(10 * time.Minute); sweep == 0 || w.cloud.calls() != sweep {
			w.t.Errorf("%d calls after the sweep's %d", w.cloud.calls()-sweep, sweep)
		}
	})
}

func TestARepairWaitsOutTheCloud(t *testing.T) {
	withWorld(t, func(w *world) {
		w.run()
		w.destroy("a")
		w.must(w.Tracker().Delete(nodes, "", "a"))
		w.cloud.do(func() { w.cloud.err = errors.New("bad gateway") })
		time.Sleep(5 * time.Minute)
		if calls := w.cloud.calls(); calls > 50 {
			w.t.Errorf("%d calls to a cloud that is away", calls)
		}
		w.cloud.do(func() { w.cloud.err = nil })
		w.within(10*time.Second, "the eviction", w.evicted("db"))
	})
}
