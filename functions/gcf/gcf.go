// Package gcf runs the engine as a Cloud Run function, for Compute Engine's log
// entries and for Cloud Scheduler.
package gcf

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/functions/internal/serverless"
	"github.com/unmoor/unmoor/providers"
)

// Handler returns the function. Settings come from the environment.
//
// Register it as an HTTP function, although it takes CloudEvents. The framework's
// CloudEvent wrapper reads a body of any size, has an unreadable one delivered
// again for a day, and gives concurrent events each other's contexts.
func Handler(clouds ...providers.Provider) http.HandlerFunc {
	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{ReplaceAttr: forCloudLogging}))
	return function{log, &serverless.Cluster{Clouds: clouds, Log: log, Kube: kubeConfig}}.serve
}

type function struct {
	log     *slog.Logger
	cluster *serverless.Cluster
}

// serve acknowledges every event that it could read. After any failure, a 4xx
// too, Pub/Sub slows the whole subscription, and so the other machines' events.
func (f function) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "POST an event", http.StatusMethodNotAllowed)
		return
	}
	log := f.log
	if id := r.Header.Get("Ce-Id"); id != "" {
		log = log.With("event", fmt.Sprintf("%.80s", id))
	}
	answer, err := f.answer(r, log)
	if err != nil {
		log.Warn("left an event to be delivered again", "error", err)
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // A caller that has gone delivers again.
}

func (f function) answer(r *http.Request, log *slog.Logger) (serverless.Answer, error) {
	signals, err := decode(r)
	if errors.Is(err, events.ErrMalformed) {
		return serverless.GiveUp(log, err), nil
	}
	if err != nil {
		return serverless.Answer{}, fmt.Errorf("read the event: %w", err)
	}
	ctx, cancel := outlastCaller(r.Context())
	defer cancel()
	return f.lookUntilDone(ctx, log, signals), nil
}

// lookUntilDone retries within the request, and then leaves the rest to the
// sweeps. A sweep is not retried, since the next is about to come.
func (f function) lookUntilDone(ctx context.Context, log *slog.Logger, signals []events.Signal) serverless.Answer {
	looks := wait.Backoff{Duration: time.Second, Factor: 2, Steps: 6}
	var answer serverless.Answer
	var unfinished error
	ended := wait.ExponentialBackoffWithContext(ctx, looks, func(ctx context.Context) (bool, error) {
		answer, unfinished = f.cluster.Look(ctx, log, signals)
		return unfinished == nil || signals[0].Kind == events.Sweep, nil
	})
	if cause := cmp.Or(unfinished, ended); cause != nil {
		log.Warn("left an event to the next sweep", "error", cause)
		answer.Error = cause.Error()
	}
	return answer
}

// decode reads a CloudEvent in binary mode, as Google sends it, or any payload
// that describes itself, such as a structured CloudEvent or a Pub/Sub push.
func decode(r *http.Request) ([]events.Signal, error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, events.MaxSize+1))
	if err != nil {
		return nil, err
	}
	// Hanging up on an oversized event would count as a failure.
	_, _ = io.Copy(io.Discard, r.Body)
	if eventType := r.Header.Get("Ce-Type"); strings.HasPrefix(eventType, "google.") {
		return events.DecodeGoogleData(eventType, body)
	}
	return events.Decode(body)
}

// outlastCaller keeps the request's deadline but not its cancellation: a push
// subscription may hang up after 10 s, and a repair can take longer.
func outlastCaller(request context.Context) (context.Context, context.CancelFunc) {
	bounded, release := serverless.BeforeDeadline(request)
	defer release()
	if deadline, ok := bounded.Deadline(); ok {
		return context.WithDeadline(context.WithoutCancel(request), deadline)
	}
	return context.WithCancel(context.WithoutCancel(request))
}

// forCloudLogging renames what Cloud Logging would otherwise not recognise.
func forCloudLogging(groups []string, attr slog.Attr) slog.Attr {
	switch {
	case len(groups) > 0:
	case attr.Key == slog.MessageKey:
		attr.Key = "message"
	case attr.Key == slog.LevelKey && attr.Value.String() == slog.LevelWarn.String():
		return slog.String("severity", "WARNING")
	case attr.Key == slog.LevelKey:
		attr.Key = "severity"
	}
	return attr
}
