// Package subscriber delivers messages to the scheduler. It acknowledges one when
// nothing is left to do about it, and parks what cannot be processed.
package subscriber

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/unmoor/unmoor/events"
)

// maxDeliveries stops a message that kills each subscriber that takes it.
const maxDeliveries = 20

// Message is one delivery of an unmoor CloudEvent. It stays with this
// subscriber until Ack or Park is called.
type Message interface {
	Data() []byte
	Deliveries() int
	Ack()
	Park(ctx context.Context, reason string) error
}

// Subscriber is safe for concurrent use. Every field is required.
type Subscriber struct {
	// Submit is that of a shared.Scheduler.
	Submit       func(signal events.Signal, settled func(error))
	OnDeadLetter func()
	Log          *slog.Logger

	parking sync.WaitGroup
}

// Receive takes a message. It does not block.
func (s *Subscriber) Receive(ctx context.Context, message Message) {
	signal, err := events.DecodeSignal(message.Data())
	switch {
	case err != nil:
		s.park(ctx, message, err.Error())
	case message.Deliveries() > maxDeliveries:
		s.park(ctx, message, fmt.Sprintf("delivered %d times, and no subscriber finished it", message.Deliveries()))
	default:
		s.Submit(signal, func(err error) {
			if err != nil {
				s.park(ctx, message, err.Error())
			} else {
				message.Ack()
			}
		})
	}
}

// Wait returns when no message is being parked. Call it once the scheduler has stopped.
func (s *Subscriber) Wait() { s.parking.Wait() }

func (s *Subscriber) park(ctx context.Context, message Message, reason string) {
	s.parking.Go(func() {
		if err := message.Park(ctx, reason); err != nil {
			s.Log.Warn("cannot park a message, so it will come again", "reason", reason, "error", err)
			return
		}
		s.Log.Error("parked a message as a dead letter", "reason", reason)
		s.OnDeadLetter()
	})
}
