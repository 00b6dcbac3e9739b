package subscriber_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/functions/subscriber"
)

type message struct {
	data       []byte
	deliveries int
	acked      bool
	parked     string
}

func (m *message) Data() []byte    { return m.data }
func (m *message) Deliveries() int { return m.deliveries }
func (m *message) Ack()            { m.acked = true }

func (m *message) Park(_ context.Context, reason string) error {
	m.parked = reason
	return nil
}

func TestAMessageIsAcknowledgedOrParked(t *testing.T) {
	good, err := events.EncodeSignal("test", events.Signal{Kind: events.NodeSilent, ID: "1", Node: "a"})
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		message
		settledWith error
		parkedFor   string
	}{
		{message: message{data: good}},
		{message: message{data: good}, settledWith: errors.New("the disk is locked"), parkedFor: "locked"},
		{message: message{data: good, deliveries: 21}, parkedFor: "delivered 21 times"},
		{message: message{data: []byte("{")}, parkedFor: "not a CloudEvent"},
		{message: message{data: bytes.Repeat([]byte(" "), events.MaxSize+1)}, parkedFor: "larger than"},
	} {
		counted := false
		s := &subscriber.Subscriber{
			Submit:       func(_ events.Signal, settled func(error)) { settled(test.settledWith) },
			OnDeadLetter: func() { counted = true },
			Log:          slog.New(slog.DiscardHandler),
		}
		s.Receive(t.Context(), &test.message)
		s.Wait()
		if parks := test.parkedFor != ""; test.acked == parks || counted != parks || !strings.Contains(test.parked, test.parkedFor) {
			t.Errorf("acknowledged %t, counted %t, parked for %q; want %q", test.acked, counted, test.parked, test.parkedFor)
		}
	}
}
