package service

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/app/natsbus"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
)

func TestSameEventTenTimesAndThroughTwoTriggersDetachesOnce(t *testing.T) {
	w := newWorld(t)
	nats := w.newBroker()
	w.start("subscribe", nats.env)
	w.start("subscribe", nats.env)
	w.hetzner.Driver.SetFaults(csi.Faults{Detach: csi.Fault{Error: "the driver is broken"}})
	// While the detach is under way, a second one would still be accepted.
	w.hetzner.Model.SetBehaviour(cloud.Behaviour{DetachTime: 2 * time.Second})
	w.a.Stop()
	w.a.Backdate(time.Minute)

	payload := event("1", "machine.down", 0, w.a)
	cmd := w.Command("handle", "-f", "-")
	cmd.Stdin = bytes.NewReader(payload)
	byHand := w.Launch(cmd)
	for range 10 {
		nats.publish("machine.down", payload)
		time.Sleep(50 * time.Millisecond)
	}
	w.db.WaitRunningOn(w.b)
	nats.waitUntilAllIsAcknowledged()
	if byHand.Finish().ExitCode() != 0 {
		t.Errorf("handle: exit code %d\n%s%s", byHand.ExitCode(), byHand.Stdout(), byHand.Stderr())
	}
	if detaches := w.hetzner.Detaches(); len(detaches) != 1 {
		t.Errorf("detaches: %+v", detaches)
	}
}

func TestStaleAndForgedEventsCauseNoWrite(t *testing.T) {
	w := newWorld(t)
	nats := w.newBroker()
	w.start("subscribe", nats.env)

	w.a.Stop()
	dayOld := event("day-old", "machine.down", 24*time.Hour, w.a)
	w.a.Start()
	w.db.WaitRunningOn(w.a)
	nats.publish("machine.down", dayOld)
	nats.waitForOutcomeOf("day-old")

	// The second machine really is gone, but it is not node-a's.
	gone := w.hetzner.Model.AddMachine(cloud.Machine{Power: cloud.Terminated})
	for _, node := range []*lab.Node{w.a, {Name: w.a.Name, Machine: gone}} {
		for _, kind := range []string{"node.deleted", "node.silent", "machine.down", "attachment.failed"} {
			id := fmt.Sprint(kind, node.Machine.Num)
			nats.publish(kind, event(id, kind, 0, node))
			nats.waitForOutcomeOf(id)
		}
	}
	nats.waitUntilAllIsAcknowledged()
	w.expectNoWrite()
}

func TestAnotherSubscriberFinishesTheRepairOfOneThatIsKilled(t *testing.T) {
	w := newWorld(t)
	nats := w.newBroker()
	first := w.start("subscribe", nats.env)
	w.AfterWrite(func(write lab.Write) {
		if write.Resource == "nodes" {
			first.Kill()
		}
	})
	w.a.Destroy()
	w.a.Backdate(time.Minute)
	nats.publish("node.silent", event("1", "node.silent", 0, w.a))
	w.WaitFor("the first subscriber to taint the node", first.Exited)

	w.start("subscribe", nats.env)
	nats.waitForOutcomeOf("1")
	w.db.WaitRunningOn(w.b)
	nats.waitUntilAllIsAcknowledged()
}

func TestDeadLettersBlockNothingAndAreListedAndReplayed(t *testing.T) {
	w := newWorld(t)
	nats := w.newBroker()
	deadLetters := func(wantExit int, args ...string) string {
		t.Helper()
		cmd := w.Command(append([]string{"dead-letters"}, args...)...)
		cmd.Env = append(cmd.Env, nats.env)
		child := w.Launch(cmd).Finish()
		if child.ExitCode() != wantExit {
			t.Fatalf("dead-letters %v: exit code %d\n%s", args, child.ExitCode(), child.Stderr())
		}
		return child.Stdout() + child.Stderr()
	}
	list := func() (letters []natsbus.DeadLetter) {
		w.Must(json.Unmarshal([]byte(deadLetters(0, "list", "-o", "json")), &letters))
		return letters
	}

	// A message is parked once it has been delivered too often, as if it killed its subscribers.
	w.a.Destroy()
	w.a.Backdate(time.Minute)
	first := w.start("subscribe", nats.env)
	for i, payload := range [][]byte{[]byte("\x1b[2Jnot JSON"), bytes.Repeat([]byte("x"), 200_000)} {
		nats.publish("node.silent", payload)
		first.waitFor("a dead letter", func() bool { return int(first.metric("unmoor_dead_letters_total")) > i })
	}
	first.terminate()
	nats.publish("node.silent", event("1", "node.silent", 0, w.a))
	consumer := value(nats.js.Consumer(t.Context(), "unmoor-default-signals", "subscriber"))
	for range 20 {
		w.Must(value(consumer.Next()).Nak())
	}
	second := w.start("subscribe", nats.env)
	second.waitForMetric("unmoor_dead_letters_total")
	second.terminate()
	if table := deadLetters(0, "list"); !strings.Contains(table, "malformed") || !strings.Contains(table, "no subscriber finished") || strings.Contains(table, "\x1b") {
		t.Errorf("the list is:\n%q", table)
	}
	for args, fault := range map[string]string{"3 9": "no dead letter 9", "3 2": "too large", "x": "no dead letter x", "": "or --all"} {
		if message := deadLetters(1, append([]string{"replay"}, strings.Fields(args)...)...); !strings.Contains(message, fault) {
			t.Errorf("replay %s: %s", args, message)
		}
	}
	if letters := list(); len(letters) != 3 {
		t.Fatalf("refused replays left %d dead letters", len(letters))
	}

	fit := w.start("subscribe", nats.env)
	deadLetters(0, "replay", "--all")
	w.db.WaitRunningOn(w.b)
	fit.waitForMetric("unmoor_dead_letters_total")
	if letters := list(); len(letters) != 2 || !letters[0].Truncated || letters[1].Payload != "\x1b[2Jnot JSON" {
		t.Errorf("dead letters after the replay: %.100v", letters)
	}
}
