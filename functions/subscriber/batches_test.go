package subscriber_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/report"
)

func TestSignalsThatArriveTogetherShareOneLook(t *testing.T) {
	withSubscriber(t, nothingToDo, func(t *testing.T, h *harness) {
		messages := []*message{h.send(events.NodeSilent, "b")}
		for range 10 {
			messages = append(messages, h.send(events.NodeDeleted, "a"))
		}
		pass(time.Hour)
		if len(h.looks) != 1 || !slices.Equal(h.looks[0].nodes, []string{"a", "b"}) || h.looks[0].at > 50*time.Millisecond {
			t.Errorf("looks: %v", h.looks)
		}
		if slices.ContainsFunc(messages, func(m *message) bool { return !m.acked }) {
			t.Error("a message was not acknowledged")
		}
	})
}

func TestSlowRepairDelaysNoOtherNodeAndIsAcknowledgedAfterwards(t *testing.T) {
	withSubscriber(t, slowFor("slow"), func(t *testing.T, h *harness) {
		slow := h.send(events.NodeSilent, "slow")
		pass(time.Second)
		quick, sweep := h.send(events.NodeSilent, "quick"), h.send(events.Sweep, "")
		pass(50 * time.Millisecond)
		if !quick.acked || !sweep.acked || !slow.open() {
			t.Errorf("during the repair: quick %v, sweep %v, slow %v", quick.acked, sweep.acked, slow.acked)
		}
		if pass(time.Minute); !slow.acked {
			t.Error("not acknowledged after the repair")
		}
	})
}

func TestNewsOfANodeUnderRepairBecomesOneFollowUp(t *testing.T) {
	withSubscriber(t, slowFor("a"), func(t *testing.T, h *harness) {
		h.send(events.NodeSilent, "a")
		for range 5 {
			pass(time.Second)
			h.send(events.NodeDeleted, "a")
		}
		pass(time.Hour)
		if len(h.looks) != 2 || h.looks[1].at < time.Minute || h.looks[1].signals[0].Kind != events.NodeDeleted {
			t.Errorf("looks: %v", h.looks)
		}
	})
}

func TestNewsDoesNotWaitForASlowNodeInTheSameBatch(t *testing.T) {
	withSubscriber(t, slowFor("slow"), func(t *testing.T, h *harness) {
		h.send(events.NodeSilent, "slow")
		h.send(events.NodeSilent, "b")
		pass(100 * time.Millisecond)
		deleted := h.send(events.NodeDeleted, "b")
		if pass(time.Second); !deleted.acked {
			t.Errorf("looks: %v", h.looks)
		}
	})
}

func TestResumedNodeDoesNotWaitForItsOwnRepair(t *testing.T) {
	withSubscriber(t, slowFor("a"), func(t *testing.T, h *harness) {
		h.send(events.NodeSilent, "a")
		pass(time.Second)
		resumed := h.send(events.NodeResumed, "a")
		if pass(50 * time.Millisecond); !resumed.acked {
			t.Errorf("looks: %v", h.looks)
		}
	})
}

func TestStormsMakeLargerBatchesNotMore(t *testing.T) {
	for _, test := range []struct {
		kind     events.Kind
		gap      time.Duration
		maxLooks int
	}{
		{events.NodeSilent, 20 * time.Millisecond, 16},
		{events.NodeResumed, 20 * time.Millisecond, 16},
		{events.AttachmentFailed, time.Second, 14},
	} {
		withSubscriber(t, nothingToDo, func(t *testing.T, h *harness) {
			var messages []*message
			for i := range 500 {
				messages = append(messages, h.send(test.kind, fmt.Sprint("node-", i)))
				pass(test.gap)
			}
			pass(time.Minute)
			if len(h.looks) > test.maxLooks || slices.ContainsFunc(messages, (*message).open) {
				t.Errorf("%s: %d looks, or a message left open", test.kind, len(h.looks))
			}
		})
	}
}

func TestSilentNodesComeToShareOneLookAMinuteAndAreNeverParked(t *testing.T) {
	withSubscriber(t, machinesRun, func(t *testing.T, h *harness) {
		var messages []*message
		for i := range 5 {
			messages = append(messages, h.send(events.NodeSilent, fmt.Sprint("node-", i)))
			pass(37 * time.Second)
		}
		if h.looks[1].at > 3*time.Second {
			t.Errorf("the second look came after %v", h.looks[1].at)
		}
		pass(10 * time.Minute)
		h.looks = nil
		pass(time.Hour)
		if n := len(h.looks); n < 59 || n > 60 || slices.ContainsFunc(h.looks, func(l look) bool { return len(l.nodes) != 5 }) {
			t.Errorf("%d looks in an hour: %v", n, h.looks)
		}
		// An open message is what lets another replica carry on.
		if slices.ContainsFunc(messages, func(m *message) bool { return !m.open() }) {
			t.Error("a message was settled while its node was still silent")
		}
	})
}

func TestNodeThatASweepFindsSilentIsWatchedUntilItIsDealtWith(t *testing.T) {
	withSubscriber(t, func(_ context.Context, l look) (report.Report, error) {
		if l.at > 5*time.Second {
			return report.Report{}, nil
		}
		return report.Report{LookAgain: []string{"a"}}, nil
	}, func(t *testing.T, h *harness) {
		h.Submit(events.Signal{Kind: events.Sweep})
		pass(time.Hour)
		if len(h.looks) != 4 || slices.ContainsFunc(h.looks[1:], func(l look) bool { return !slices.Equal(l.nodes, []string{"a"}) }) {
			t.Errorf("looks: %v", h.looks)
		}
	})
}
