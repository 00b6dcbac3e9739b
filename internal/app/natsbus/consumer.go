package natsbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/unmoor/unmoor/internal/base/sleep"
)

const (
	consumerName = "subscriber"
	// ackWait is how long a killed subscriber's signals wait for another.
	ackWait = 8 * time.Second
	// pullTime is short because the server goes on delivering to a subscriber
	// on a dead machine until its pull expires.
	pullTime  = 3 * time.Second
	pullBatch = 256
	// Every silent node holds a message, so the default of 1,000 would block the rest.
	maxUnacked = 20_000

	errCodeMaxAckPending jetstream.ErrorCode = 10121
)

// Consumer is one replica of the cluster's durable consumer. It keeps each
// message from being redelivered until that is settled, or until Close.
type Consumer struct {
	bus     *Bus
	mu      sync.Mutex
	unacked map[messageID]*Message
}

// The time tells apart messages of a stream that was made anew.
type messageID struct {
	sequence uint64
	stored   int64
}

// Message is a delivery that awaits Ack or Park.
type Message struct {
	id         messageID
	deliveries int
	raw        jetstream.Msg
	consumer   *Consumer
}

// NewConsumer does no I/O.
func (b *Bus) NewConsumer() *Consumer {
	return &Consumer{bus: b, unacked: map[messageID]*Message{}}
}

// Run calls receive, which must not block for long, until ctx ends. It outlasts
// lost connections, elections and lost streams.
func (c *Consumer) Run(ctx context.Context, receive func(*Message)) {
	var holder sync.WaitGroup
	defer holder.Wait()
	holder.Go(func() {
		for sleep.For(ctx, ackWait/4) == nil {
			c.tellUnacked(jetstream.Msg.InProgress)
		}
	})
	c.bus.consumerErr.Store(new(errors.New("the NATS consumer is not set up yet")))
	defer c.bus.consumerErr.Store(nil)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := c.consume(ctx, receive); ctx.Err() == nil {
			c.bus.consumerErr.Store(new(fmt.Errorf("cannot receive from NATS: %w", err)))
			c.bus.log.Warn("cannot receive from NATS; trying again", "error", err)
		}
	}, time.Second)
}

// Observe calls receive with a copy of each signal that is published from now
// on, until ctx ends. It takes none from the stream, so the consumer gets them all.
func (b *Bus) Observe(ctx context.Context, receive func(data []byte)) error {
	subscription, err := b.conn.Subscribe(b.signalSubject(">"), func(message *nats.Msg) { receive(message.Data) })
	if err != nil {
		return fmt.Errorf("subscribe to %s: %w", b.signalSubject(">"), err)
	}
	context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() })
	return nil
}

// Close hands the unacknowledged messages to another replica at once.
func (c *Consumer) Close() { c.tellUnacked(jetstream.Msg.Nak) }

func (c *Consumer) consume(ctx context.Context, receive func(*Message)) error {
	durable, err := c.bus.ensureConsumer(ctx)
	for err == nil {
		c.bus.consumerErr.Store(nil)
		err = c.pull(ctx, durable, receive)
	}
	return err
}

func (b *Bus) ensureConsumer(ctx context.Context) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := b.EnsureStreams(ctx); err != nil {
		return nil, err
	}
	config := jetstream.ConsumerConfig{Durable: consumerName, AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxAckPending: maxUnacked}
	durable, err := b.js.CreateOrUpdateConsumer(ctx, b.signalStream(), config)
	// A server, account or stream with a lower limit refuses the consumer, and names the limit last.
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == errCodeMaxAckPending {
		config.MaxAckPending, _ = strconv.Atoi(refusal.Description[strings.LastIndex(refusal.Description, " ")+1:]) // Zero is the server's default.
		durable, err = b.js.CreateOrUpdateConsumer(ctx, b.signalStream(), config)
	}
	if err != nil {
		return nil, fmt.Errorf("set up the consumer of %s: %w", b.signalStream(), withJetStreamAdvice(err))
	}
	return durable, nil
}

func (c *Consumer) pull(ctx context.Context, durable jetstream.Consumer, receive func(*Message)) error {
	ctx, cancel := context.WithTimeout(ctx, pullTime)
	defer cancel()
	size := min(pullBatch, cmp.Or(durable.CachedInfo().Config.MaxRequestBatch, pullBatch))
	batch, err := durable.Fetch(size, jetstream.FetchContext(ctx))
	if err != nil {
		return err
	}
	for raw := range batch.Messages() {
		if message := c.hold(raw); message != nil {
			receive(message)
		}
	}
	return batch.Error()
}

// hold returns nil for a redelivery of what this replica is working on.
func (c *Consumer) hold(raw jetstream.Msg) *Message {
	meta, err := raw.Metadata()
	if err != nil {
		return nil // The fetch reports it.
	}
	id := messageID{meta.Sequence.Stream, meta.Timestamp.UnixNano()}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unacked[id] != nil {
		return nil
	}
	c.unacked[id] = &Message{id: id, deliveries: int(meta.NumDelivered), raw: raw, consumer: c}
	return c.unacked[id]
}

// tellUnacked ignores errors: the worst that follows is a redelivery.
func (c *Consumer) tellUnacked(tell func(jetstream.Msg) error) {
	if c.bus.Ready() != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, message := range c.unacked {
		_ = tell(message.raw)
	}
}

// Data is the payload.
func (m *Message) Data() []byte { return m.raw.Data() }

// Deliveries counts this delivery and the earlier ones.
func (m *Message) Deliveries() int { return m.deliveries }

// Ack removes the message from the stream.
func (m *Message) Ack() {
	m.letGo()
	_ = m.raw.Ack() // If it is lost, the message comes again and finds nothing to do.
}

func (m *Message) letGo() {
	m.consumer.mu.Lock()
	defer m.consumer.mu.Unlock()
	delete(m.consumer.unacked, m.id)
}
