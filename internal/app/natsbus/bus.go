package natsbus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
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
	// metadata is for the streams that this process makes.
	metadata map[string]string
	// consumerErr is why this process cannot receive, while it is trying to.
	consumerErr atomic.Pointer[error]
}

// Open connects, and from then on reconnects for ever. It writes nothing.
func Open(config Config, log *slog.Logger) (*Bus, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	if config.URL == "" {
		return nil, errors.New("NATS_URL is not set")
	}
	b := &Bus{names: names{config.Cluster}, log: log}
	access, err := config.credentials()
	if err != nil {
		return nil, err
	}
	if b.conn, err = nats.Connect(config.URL, append(b.connectionOptions(), access...)...); err != nil {
		return nil, fmt.Errorf("connect to NATS: %w; %s", err, connectAdvice(err))
	}
	if b.js, err = jetstream.New(b.conn, jetstream.WithDefaultTimeout(requestTimeout)); err != nil {
		b.Close()
		return nil, fmt.Errorf("set up JetStream: %w", err)
	}
	return b, nil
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

// Close sends what is buffered.
func (b *Bus) Close() {
	if b.conn.IsConnected() {
		_ = b.conn.FlushTimeout(time.Second) // A lost ack only means a redelivery.
	}
	b.conn.Close()
}

// Ready returns an error while the connection is down, or a running Consumer cannot receive.
func (b *Bus) Ready() error {
	if !b.conn.IsConnected() {
		return errors.New("not connected to NATS")
	}
	if err := b.consumerErr.Load(); err != nil {
		return *err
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
