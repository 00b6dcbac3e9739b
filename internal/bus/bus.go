package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/unmoor/unmoor/events"
)

// requestTimeout bounds each exchange with the server.
const requestTimeout = 5 * time.Second

// Bus is a connection to NATS, for one Kubernetes cluster.
type Bus struct {
	names
	conn *nats.Conn
	js   jetstream.JetStream
	log  *slog.Logger
	// stopEmbedded is nil on a real server.
	stopEmbedded func()
}

// Open connects, and from then on reconnects for ever. It writes nothing.
func Open(config Config, log *slog.Logger) (*Bus, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	b := &Bus{names: names{config.Cluster}, log: log}
	access, err := b.access(config)
	if err != nil {
		return nil, err
	}
	if b.conn, err = nats.Connect(config.URL, append(b.connectionOptions(), access...)...); err != nil {
		b.Close()
		return nil, fmt.Errorf("connect to NATS: %w; %s", err, connectAdvice(err))
	}
	if b.js, err = jetstream.New(b.conn, jetstream.WithDefaultTimeout(requestTimeout)); err != nil {
		b.Close()
		return nil, fmt.Errorf("set up JetStream: %w", err)
	}
	return b, nil
}

func (b *Bus) access(config Config) ([]nats.Option, error) {
	if config.URL != "" {
		return config.credentials()
	}
	embedded, stop, err := startEmbedded()
	b.stopEmbedded = stop
	return []nats.Option{nats.InProcessServer(embedded)}, err
}

func (b *Bus) connectionOptions() []nats.Option {
	return []nats.Option{
		nats.Name("unmoor"),
		nats.Timeout(requestTimeout),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(500 * time.Millisecond),
		// A server on a dead machine closes no connection, and by default the
		// client would notice only after minutes.
		nats.PingInterval(2 * time.Second),
		nats.FlusherTimeout(requestTimeout),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { b.log.Warn("lost the connection to NATS", "error", err) }),
		nats.ReconnectHandler(func(conn *nats.Conn) { b.log.Info("reconnected to NATS", "server", conn.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { b.log.Warn("NATS reports an error", "error", err) }),
	}
}

func connectAdvice(err error) string {
	if errors.Is(err, nats.ErrAuthorization) || errors.Is(err, nats.ErrAuthExpired) || errors.Is(err, nats.ErrAuthRevoked) {
		return "check NATS_CREDS, NATS_NKEY, NATS_TOKEN, or NATS_USER and NATS_PASSWORD"
	}
	return "check NATS_URL, and the files that NATS_CREDS, NATS_CA, NATS_CERT and NATS_KEY name"
}

// Close sends what is buffered, and stops the embedded server.
func (b *Bus) Close() {
	if b.conn != nil {
		if b.conn.IsConnected() {
			_ = b.conn.FlushTimeout(time.Second) // A lost ack only means a redelivery.
		}
		b.conn.Close()
	}
	if b.stopEmbedded != nil {
		b.stopEmbedded()
	}
}

// Ready returns an error while the connection is down.
func (b *Bus) Ready() error {
	if !b.conn.IsConnected() {
		return errors.New("not connected to NATS")
	}
	return nil
}

// Publish returns once the stream has the signal. Repeats of one ID are dropped.
func (b *Bus) Publish(ctx context.Context, signal events.Signal) error {
	payload, err := events.EncodeSignal(b.source(), signal)
	if err != nil {
		return fmt.Errorf("encode a signal: %w", err)
	}
	message := cloudEventMessage(b.signalSubject(string(signal.Kind)), payload)
	message.Header.Set(jetstream.MsgIDHeader, signal.ID)
	return b.store(ctx, message)
}

// PublishOutcome tells whoever listens. No stream of unmoor's keeps it.
func (b *Bus) PublishOutcome(outcome any) error {
	payload, err := events.EncodeOutcome(b.source(), rand.Text(), time.Now(), outcome)
	if err != nil {
		return fmt.Errorf("encode an outcome: %w", err)
	}
	if err := b.conn.PublishMsg(cloudEventMessage(b.outcomeSubject(), payload)); err != nil {
		return fmt.Errorf("publish an outcome: %w", err)
	}
	return nil
}

func cloudEventMessage(subject string, payload []byte) *nats.Msg {
	return &nats.Msg{Subject: subject, Data: payload, Header: nats.Header{"Content-Type": {"application/cloudevents+json"}}}
}

// store publishes to a stream, and makes the streams anew if a server has lost them.
func (b *Bus) store(ctx context.Context, message *nats.Msg) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := b.js.PublishMsg(ctx, message)
	if errors.Is(err, jetstream.ErrNoStreamResponse) && b.EnsureStreams(ctx) == nil {
		_, err = b.js.PublishMsg(ctx, message)
	}
	if err != nil {
		return fmt.Errorf("publish to %s: %w", message.Subject, err)
	}
	return nil
}
