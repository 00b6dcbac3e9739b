package subscriber_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/report"
)

func TestUnusableMessagesAreParkedAndBlockNothing(t *testing.T) {
	withSubscriber(t, nothingToDo, func(t *testing.T, h *harness) {
		bad := map[string]*message{
			"not a CloudEvent":   h.deliver([]byte("{"), 1),
			"larger than":        h.deliver(bytes.Repeat([]byte(" "), events.MaxSize+1), 1),
			"delivered 21 times": h.deliver(h.encode(events.NodeSilent, "fatal"), 21),
		}
		good := h.send(events.NodeSilent, "a")
		pass(time.Second)
		for reason, m := range bad {
			if !strings.Contains(m.parked, reason) {
				t.Errorf("parked for %q, want %q", m.parked, reason)
			}
		}
		if !good.acked || h.deadLetters != 3 || len(h.looks) != 1 || len(h.looks[0].nodes) != 1 {
			t.Errorf("acknowledged %v, %d dead letters, looks %v", good.acked, h.deadLetters, h.looks)
		}
	})
}

func TestOnlyTheNodeWhoseRepairKeepsFailingIsParked(t *testing.T) {
	withSubscriber(t, func(_ context.Context, l look) (result report.Report, _ error) {
		if slices.Contains(l.nodes, "silent") {
			result.LookAgain = []string{"silent"}
		}
		if slices.Contains(l.nodes, "broken") {
			result.Retry = true
			result.Findings = []report.Finding{{
				Objects: []report.Object{{Kind: "Node", Name: "broken"}},
				Actions: []report.Action{{Type: report.DetachDisk, Target: "Disk/1", Result: report.Failed, Detail: "locked"}},
			}}
		}
		return result, nil
	}, func(t *testing.T, h *harness) {
		broken, silent, fine := h.send(events.NodeDeleted, "broken"), h.send(events.NodeSilent, "silent"), h.send(events.NodeSilent, "fine")
		if pass(9 * time.Minute); !broken.open() {
			t.Error("gave up too early")
		}
		pass(time.Hour)
		if broken.parked != "DetachDisk on Disk/1 failed: locked" || !silent.open() || !fine.acked || h.deadLetters != 1 {
			t.Errorf("broken %+v, silent %+v, fine %+v", broken, silent, fine)
		}
	})
}

func TestSignalsOutlastAnOutageOfKubernetes(t *testing.T) {
	withSubscriber(t, func(_ context.Context, l look) (report.Report, error) {
		if l.at < 3*time.Minute {
			return report.Report{}, errAway
		}
		return report.Report{}, nil
	}, func(t *testing.T, h *harness) {
		deleted, resumed, sweep := h.send(events.NodeDeleted, "a"), h.send(events.NodeResumed, "b"), h.send(events.Sweep, "")
		if pass(3*time.Minute + 10*time.Second); !resumed.acked {
			t.Error("the taint stayed on after the outage")
		}
		if pass(3 * time.Minute); !deleted.acked || !sweep.acked || h.deadLetters != 0 {
			t.Errorf("deleted %+v, sweep %+v", deleted, sweep)
		}
	})
}

func TestLongOutageParksSignalsButNotWatchedNodes(t *testing.T) {
	withSubscriber(t, func(ctx context.Context, l look) (report.Report, error) {
		if l.at < time.Second {
			return machinesRun(ctx, l)
		}
		return report.Report{}, errAway
	}, func(t *testing.T, h *harness) {
		watched := h.send(events.NodeSilent, "a")
		pass(time.Minute)
		deleted := h.send(events.NodeDeleted, "b")
		if pass(time.Hour); !watched.open() || deleted.parked != errAway.Error() {
			t.Errorf("watched %+v, deleted %+v", watched, deleted)
		}
	})
}

func TestErrorThatNoRetryMendsParksAtOnce(t *testing.T) {
	withSubscriber(t, func(context.Context, look) (report.Report, error) {
		return report.Report{}, errors.New("pods is forbidden")
	}, func(t *testing.T, h *harness) {
		m := h.send(events.NodeSilent, "a")
		if pass(time.Hour); m.parked != "pods is forbidden" || len(h.looks) != 1 {
			t.Errorf("%+v after %d looks", m, len(h.looks))
		}
	})
}

func TestFailingSweepsAreRetriedSoonAndThenLeftToTheSchedule(t *testing.T) {
	withSubscriber(t, func(context.Context, look) (report.Report, error) {
		return report.Report{Retry: true}, nil
	}, func(t *testing.T, h *harness) {
		for range 12 {
			h.send(events.Sweep, "")
			pass(5 * time.Minute)
		}
		if h.looks[1].at > 11*time.Second || len(h.looks) > 12+6 || h.deadLetters != 0 {
			t.Errorf("%d dead letters, looks: %v", h.deadLetters, h.looks)
		}
	})
}

func TestShutdownInMidRepairLeavesTheMessageForAnother(t *testing.T) {
	withSubscriber(t, slowFor("a"), func(t *testing.T, h *harness) {
		m := h.send(events.NodeSilent, "a")
		pass(time.Second)
		h.stop()
		h.Wait()
		if pass(time.Hour); !m.open() || len(h.looks) != 1 {
			t.Errorf("%+v after %d looks", m, len(h.looks))
		}
	})
}
