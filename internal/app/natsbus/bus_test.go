package natsbus_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/app/natsbus"
	"github.com/unmoor/unmoor/internal/app/natsbus/bustest"
	"github.com/unmoor/unmoor/test/lab/process"
)

var quiet = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url, cluster string) *natsbus.Bus {
	t.Helper()
	b, err := natsbus.Open(natsbus.Config{URL: url, Cluster: cluster}, quiet)
	must(t, err)
	t.Cleanup(b.Close)
	must(t, b.EnsureStreams(t.Context()))
	return b
}

type replica struct {
	t        *testing.T
	messages chan *natsbus.Message
	stop     func()
}

func consume(t *testing.T, b *natsbus.Bus) *replica {
	ctx, cancel := context.WithCancel(context.Background())
	consumer := b.NewConsumer()
	var running sync.WaitGroup
	r := &replica{t: t, messages: make(chan *natsbus.Message, 100), stop: func() { cancel(); running.Wait(); consumer.Close() }}
	running.Go(func() { consumer.Run(ctx, func(m *natsbus.Message) { r.messages <- m }) })
	t.Cleanup(r.stop)
	return r
}

func (r *replica) next() *natsbus.Message {
	r.t.Helper()
	select {
	case m := <-r.messages:
		return m
	case <-time.After(time.Minute):
		r.t.Fatal("no message came")
		return nil
	}
}

func (r *replica) expect(node string) *natsbus.Message {
	r.t.Helper()
	m := r.next()
	if signal, err := events.DecodeSignal(m.Data()); err != nil || signal.Node != node {
		r.t.Fatalf("got %.200s, want a signal about %s", m.Data(), node)
	}
	return m
}

func silent(node string) events.Signal {
	return events.Signal{Kind: events.NodeSilent, ID: node, Node: node}
}

func TestAServersLimitsOnConsumersAreKeptTo(t *testing.T) {
	t.Parallel()
	limited := bustest.Start(t, func(o *server.Options) {
		o.JetStreamLimits.MaxAckPending, o.JetStreamLimits.MaxRequestBatch = 10_000, 10
	})
	b := open(t, limited.ClientURL(), "default")
	must(t, b.Publish(t.Context(), silent("a")))
	consume(t, b).expect("a").Ack()
	must(t, b.Ready())
}

func TestABusWhoseConsumerIsRefusedIsNotReady(t *testing.T) {
	t.Parallel()
	url := bustest.Start(t).ClientURL()
	b := open(t, url, "default")
	js, err := jetstream.New(bustest.Connect(t, url))
	must(t, err)
	// A work queue allows only one consumer of a subject.
	_, err = js.CreateConsumer(t.Context(), "unmoor-default-signals", jetstream.ConsumerConfig{Durable: "other", AckPolicy: jetstream.AckExplicitPolicy})
	must(t, err)
	consume(t, b)
	bustest.WaitFor(t, "the refusal", func() bool { err := b.Ready(); return err != nil && strings.Contains(err.Error(), "cannot receive") })
	must(t, js.DeleteConsumer(t.Context(), "unmoor-default-signals", "other"))
	bustest.WaitFor(t, "readiness", func() bool { return b.Ready() == nil })
}

func TestClustersOnOneServerSeeOnlyTheirOwnSignalsOnce(t *testing.T) {
	t.Parallel()
	url := bustest.Start(t).ClientURL()
	prod, staging := open(t, url, "prod"), open(t, url, "staging")
	must(t, staging.Publish(t.Context(), silent("theirs")))
	for _, node := range []string{"a", "a", "b"} {
		must(t, prod.Publish(t.Context(), silent(node)))
	}
	r := consume(t, prod)
	r.expect("a")
	r.expect("b")
	consume(t, staging).expect("theirs")
}

func TestMessageStaysWithItsReplicaUntilThatStops(t *testing.T) {
	t.Parallel()
	url := bustest.Start(t).ClientURL()
	b := open(t, url, "default")
	first := consume(t, b)
	must(t, b.Publish(t.Context(), silent("done")))
	must(t, b.Publish(t.Context(), silent("open")))
	first.expect("done").Ack()
	first.expect("open")

	second := consume(t, open(t, url, "default"))
	time.Sleep(10 * time.Second) // Past the consumer's AckWait.
	if len(first.messages)+len(second.messages) > 0 {
		t.Fatal("a message was delivered again while it was worked on")
	}
	first.stop()
	if m := second.expect("open"); m.Deliveries() != 2 {
		t.Errorf("%d deliveries", m.Deliveries())
	}
}

func TestServerThatComesBackEmptyGetsItsStreamsAgain(t *testing.T) {
	t.Parallel()
	ports, err := process.FreePorts(1)
	must(t, err)
	samePort := func(o *server.Options) { o.Port = ports[0] }
	first := bustest.Start(t, samePort)
	b := open(t, first.ClientURL(), "default")
	r := consume(t, b)
	must(t, b.Publish(t.Context(), silent("before")))
	r.expect("before")

	first.Shutdown()
	bustest.WaitFor(t, "the loss to be noticed", func() bool { return b.Ready() != nil })
	bustest.Start(t, samePort)
	bustest.WaitFor(t, "a publish", func() bool { return b.Publish(t.Context(), silent("after")) == nil })
	r.expect("after")
}

func TestDeadLettersAreListedAndReplayed(t *testing.T) {
	t.Parallel()
	url := bustest.Start(t).ClientURL()
	b, ctx := open(t, url, "default"), t.Context()
	r := consume(t, b)
	must(t, b.Publish(ctx, silent("a")))
	must(t, r.expect("a").Park(ctx, "two\r\nlines"))
	must(t, bustest.Connect(t, url).Publish("unmoor.default.signals.x", make([]byte, 1<<20)))
	must(t, r.next().Park(ctx, "large"))

	letters, err := b.DeadLetters(ctx)
	must(t, err)
	if len(letters) != 2 || letters[0].Reason != "two lines" || letters[0].Subject != "unmoor.default.signals.node.silent" ||
		letters[0].Truncated || !letters[1].Truncated {
		t.Fatalf("dead letters: %+.100v", letters)
	}
	if err := b.Replay(ctx, letters[1]); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("replaying half a message: %v", err)
	}
	must(t, b.Replay(ctx, letters[0]))
	r.expect("a").Ack()
	bustest.WaitFor(t, "only the large letter to be left", func() bool {
		summary, err := natsbus.Check(ctx, natsbus.Config{URL: url, Cluster: "default"})
		return err == nil && strings.HasSuffix(summary, "open signals: 0, dead letters: 1")
	})
}

func TestMessageThatCannotBeParkedIsNotLost(t *testing.T) {
	t.Parallel()
	url := bustest.Start(t).ClientURL()
	js, err := jetstream.New(bustest.Connect(t, url))
	must(t, err)
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "unmoor-default-dead", Subjects: []string{"unmoor.default.dead"}, MaxMsgSize: 1})
	must(t, err)

	b := open(t, url, "default")
	r := consume(t, b)
	must(t, b.Publish(t.Context(), silent("a")))
	if r.expect("a").Park(t.Context(), "reason") == nil {
		t.Fatal("the operator's stream was changed, or its refusal was ignored")
	}
	r.expect("a")
}
