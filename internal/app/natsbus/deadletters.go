package natsbus

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	reasonHeader  = "Unmoor-Reason"
	subjectHeader = "Unmoor-Subject"
	sizeHeader    = "Unmoor-Size"
	// maxKept bounds a dead letter's payload, so that it fits in a message
	// beside its headers and a few large ones do not push out the rest.
	maxKept = 64 << 10
)

// ErrTruncated is why a dead letter cannot be replayed.
var ErrTruncated = errors.New("was too large to keep whole, so it cannot be replayed")

// DeadLetter is a message that a subscriber gave up on.
type DeadLetter struct {
	Sequence uint64    `json:"sequence"`
	Parked   time.Time `json:"parked"`
	Subject  string    `json:"subject"`
	Reason   string    `json:"reason"`
	Payload  string    `json:"payload"`
	// Truncated means that Payload is only the start of the message.
	Truncated bool `json:"truncated,omitempty"`
}

// Park moves the message to the dead-letter stream. After an error it is
// delivered again.
func (m *Message) Park(ctx context.Context, reason string) error {
	b, data := m.consumer.bus, m.Data()
	letter := nats.NewMsg(b.deadSubject())
	letter.Data = data[:min(len(data), maxKept, int(b.conn.MaxPayload()/2))]
	letter.Header.Set(jetstream.MsgIDHeader, fmt.Sprint(m.id.sequence, "-", m.id.stored))
	letter.Header.Set(reasonHeader, fmt.Sprintf("%.1000s", strings.Join(strings.Fields(reason), " ")))
	letter.Header.Set(subjectHeader, m.raw.Subject())
	letter.Header.Set(sizeHeader, strconv.Itoa(len(data)))
	if err := b.store(ctx, letter); err != nil {
		m.letGo()
		return err
	}
	m.Ack()
	return nil
}

// DeadLetters lists the cluster's dead letters, oldest first.
func (b *Bus) DeadLetters(ctx context.Context) ([]DeadLetter, error) {
	stream, err := b.openDeadStream(ctx)
	if err != nil {
		return nil, err
	}
	letters := []DeadLetter{}
	for next, last := uint64(1), stream.CachedInfo().State.LastSeq; next <= last; {
		stored, err := stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(b.deadSubject()))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("read the dead letters: %w", err)
		}
		letters = append(letters, DeadLetter{
			Sequence:  stored.Sequence,
			Parked:    stored.Time,
			Subject:   stored.Header.Get(subjectHeader),
			Reason:    stored.Header.Get(reasonHeader),
			Payload:   string(stored.Data),
			Truncated: stored.Header.Get(sizeHeader) != strconv.Itoa(len(stored.Data)),
		})
		next = stored.Sequence + 1
	}
	return letters, nil
}

// Replay publishes a dead letter as a signal again, and then removes it.
func (b *Bus) Replay(ctx context.Context, letter DeadLetter) error {
	if letter.Truncated {
		return fmt.Errorf("dead letter %d %w", letter.Sequence, ErrTruncated)
	}
	if !strings.HasPrefix(letter.Subject, b.signalSubject("")) {
		return fmt.Errorf("dead letter %d did not come from this cluster's signals", letter.Sequence)
	}
	stream, err := b.openDeadStream(ctx)
	if err != nil {
		return err
	}
	if err := b.store(ctx, cloudEventMessage(letter.Subject, []byte(letter.Payload))); err != nil {
		return err
	}
	if err := stream.DeleteMsg(ctx, letter.Sequence); err != nil {
		return fmt.Errorf("dead letter %d was replayed but not removed: %w", letter.Sequence, err)
	}
	return nil
}

func (b *Bus) openDeadStream(ctx context.Context) (jetstream.Stream, error) {
	stream, err := b.js.Stream(ctx, b.deadStream())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, fmt.Errorf("this NATS has no stream %s; check NATS_URL and --cluster-name", b.deadStream())
	}
	if err != nil {
		return nil, fmt.Errorf("read the NATS stream %s: %w", b.deadStream(), withJetStreamAdvice(err))
	}
	return stream, nil
}
