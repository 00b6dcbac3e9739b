package natsbus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	maxStreamBytes = 32 << 20
	// Sweeps have long since covered an older signal.
	signalRetention     = time.Hour
	deadLetterRetention = 14 * 24 * time.Hour
)

// names spells one cluster's subjects and streams.
type names struct{ cluster string }

func (n names) source() string                   { return "/unmoor/" + n.cluster }
func (n names) signalSubject(kind string) string { return "unmoor." + n.cluster + ".signals." + kind }
func (n names) outcomeSubject() string           { return "unmoor." + n.cluster + ".outcomes" }
func (n names) deadSubject() string              { return "unmoor." + n.cluster + ".dead" }
func (n names) signalStream() string             { return "unmoor-" + n.cluster + "-signals" }
func (n names) deadStream() string               { return "unmoor-" + n.cluster + "-dead" }

// EnsureStreams creates the cluster's streams. One that exists is left as it
// is, so an operator can choose its limits and placement.
func (b *Bus) EnsureStreams(ctx context.Context) error {
	for _, config := range []jetstream.StreamConfig{
		{Name: b.signalStream(), Subjects: []string{b.signalSubject(">")}, MaxAge: signalRetention, Retention: jetstream.WorkQueuePolicy},
		{Name: b.deadStream(), Subjects: []string{b.deadSubject()}, MaxAge: deadLetterRetention},
	} {
		_, err := b.js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			err = b.createStream(ctx, config)
		}
		if err != nil {
			return fmt.Errorf("set up the NATS stream %s: %w", config.Name, withJetStreamAdvice(err))
		}
	}
	return nil
}

// The server's refusals to keep three copies of a stream.
const (
	errCodeNoPeers      jetstream.ErrorCode = 10005
	errCodeNotClustered jetstream.ErrorCode = 10074
)

func (b *Bus) createStream(ctx context.Context, config jetstream.StreamConfig) error {
	config.MaxBytes, config.Metadata = maxStreamBytes, b.metadata
	if b.conn.ConnectedClusterName() != "" {
		config.Replicas = 3
	}
	_, err := b.js.CreateStream(ctx, config)
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && config.Replicas > 1 &&
		(refusal.ErrorCode == errCodeNoPeers || refusal.ErrorCode == errCodeNotClustered) {
		b.log.Warn("NATS has no three servers for the stream, so it gets one copy", "stream", config.Name)
		config.Replicas = 1
		_, err = b.js.CreateStream(ctx, config)
	}
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil
	}
	return err
}

func withJetStreamAdvice(err error) error {
	switch {
	case errors.Is(err, nats.ErrNoResponders), errors.Is(err, jetstream.ErrJetStreamNotEnabled),
		errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return fmt.Errorf("%w; enable JetStream on the server and for this account", err)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w; check that JetStream has a quorum, and that this user may publish to $JS.API.> and subscribe to _INBOX.>", err)
	}
	return err
}

// Check connects to a real NATS, writes nothing, and describes what it finds.
func Check(ctx context.Context, config Config) (summary string, err error) {
	if config.URL == "" {
		return "NATS_URL is not set, so `unmoor run` keeps its events to itself", config.Validate()
	}
	b, err := Open(config, slog.New(slog.DiscardHandler))
	if err != nil {
		return "", err
	}
	defer b.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()

	var counts []uint64
	for _, name := range []string{b.signalStream(), b.deadStream()} {
		stream, err := b.js.Stream(ctx, name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			return fmt.Sprintf("JetStream answers at %s; unmoor creates the stream %s when it starts", b.conn.ConnectedAddr(), name), nil
		}
		if err != nil {
			return "", fmt.Errorf("read the NATS stream %s: %w", name, withJetStreamAdvice(err))
		}
		counts = append(counts, stream.CachedInfo().State.Msgs)
	}
	return fmt.Sprintf("JetStream answers at %s; open signals: %d, dead letters: %d", b.conn.ConnectedAddr(), counts[0], counts[1]), nil
}
