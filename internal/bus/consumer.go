package bus

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/unmoor/unmoor/internal/sleep"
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
	maxUnsettled = 20_000
)

// Consumer is one replica of the cluster's durable consumer. It keeps each
// message from being redelivered until that is settled, or until Close.
type Consumer struct {
	bus       *Bus
	mu        sync.Mutex
	unsettled map[messageID]*Message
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
	return &Consumer{bus: b, unsettled: map[messageID]*Message{}}
}

// Run calls receive, which must not block for long, until ctx ends. It outlasts
// lost connections, elections and lost streams.
func (c *Consumer) Run(ctx context.Context, receive func(*Message)) {
	var holder sync.WaitGroup
	defer holder.Wait()
	holder.Go(func() {
		for sleep.For(ctx, ackWait/4) == nil {
			c.tellUnsettled(jetstream.Msg.InProgress)
		}
	})
	for {
		err := c.consume(ctx, receive)
		if ctx.Err() != nil {
			return
		}
		c.bus.log.Warn("cannot receive from NATS; trying again", "error", err)
		_ = sleep.For(ctx, time.Second)
	}
}

// Close hands the unsettled messages to another replica at once.
func (c *Consumer) Close() { c.tellUnsettled(jetstream.Msg.Nak) }

func (c *Consumer) consume(ctx context.Context, receive func(*Message)) error {
	durable, err := c.bus.ensureConsumer(ctx)
	for err == nil {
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
	durable, err := b.js.CreateOrUpdateConsumer(ctx, b.signalStream(), jetstream.ConsumerConfig{
		Durable:       consumerName,
		AckPolicy:     jetstream.AckExplicitPolicy,
		AckWait:       ackWait,
		MaxAckPending: maxUnsettled,
	})
	if err != nil {
		return nil, fmt.Errorf("set up the consumer of %s: %w", b.signalStream(), withJetStreamAdvice(err))
	}
	return durable, nil
}

func (c *Consumer) pull(ctx context.Context, durable jetstream.Consumer, receive func(*Message)) error {
	ctx, cancel := context.WithTimeout(ctx, pullTime)
	defer cancel()
	batch, err := durable.Fetch(pullBatch, jetstream.FetchContext(ctx))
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
	if c.unsettled[id] != nil {
		return nil
	}
	c.unsettled[id] = &Message{id: id, deliveries: int(meta.NumDelivered), raw: raw, consumer: c}
	return c.unsettled[id]
}

// tellUnsettled ignores errors: the worst that follows is a redelivery.
func (c *Consumer) tellUnsettled(tell func(jetstream.Msg) error) {
	if c.bus.Ready() != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, message := range c.unsettled {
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
	delete(m.consumer.unsettled, m.id)
}
