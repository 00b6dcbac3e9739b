package service

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/unmoor/unmoor/internal/app/natsbus/bustest"
)

// broker is another system's view of the NATS that unmoor uses.
type broker struct {
	w        *world
	env      string
	js       jetstream.JetStream
	outcomes *nats.Subscription
}

func (w *world) newBroker() *broker { return w.connect(bustest.Start(w.t).ClientURL()) }

func (w *world) connect(url string) *broker {
	conn := bustest.Connect(w.t, url)
	b := &broker{w: w, env: "NATS_URL=" + url, js: value(jetstream.New(conn)), outcomes: value(conn.SubscribeSync("unmoor.default.outcomes"))}
	w.Must(conn.Flush())
	return b
}

func (b *broker) publish(kind string, payload []byte) {
	b.w.t.Helper()
	_, err := b.js.Publish(b.w.Context(), "unmoor.default.signals."+kind, payload)
	b.w.Must(err)
}

// signals returns nil while the stream has no leader.
func (b *broker) signals() *jetstream.StreamInfo {
	ctx, cancel := context.WithTimeout(b.w.Context(), 2*time.Second)
	defer cancel()
	stream, err := b.js.Stream(ctx, "unmoor-default-signals")
	if err != nil {
		return nil
	}
	return stream.CachedInfo()
}

func (b *broker) waitUntilAllIsAcknowledged() {
	b.w.t.Helper()
	b.w.WaitFor("every signal to be acknowledged", func() bool {
		info := b.signals()
		return info != nil && info.State.Msgs == 0
	})
}

// waitForOutcomeOf passes over the outcomes of other events.
func (b *broker) waitForOutcomeOf(id string) {
	b.w.t.Helper()
	type signal struct{ ID string }
	for {
		message, err := b.outcomes.NextMsg(2 * time.Minute)
		b.w.Must(err)
		var outcome struct {
			Data struct {
				Signals []signal
				Error   string
			}
		}
		b.w.Must(json.Unmarshal(message.Data, &outcome))
		if outcome.Data.Error == "" && slices.Contains(outcome.Data.Signals, signal{id}) {
			return
		}
	}
}
