package kube

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

type skewedServer struct {
	kubernetes.Interface
	ahead, latency time.Duration
}

func (s *skewedServer) ServerTime(context.Context) (time.Time, error) {
	time.Sleep(s.latency / 2)
	defer time.Sleep(s.latency / 2)
	return time.Now().Add(s.ahead).Truncate(time.Second), nil
}

func TestTheClockBoundsTheServersAndNarrows(t *testing.T) {
	for _, latency := range []time.Duration{10 * time.Millisecond, 3200 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			server := &skewedServer{latency: latency}
			clock := New(server).Clock
			// The second and third are the server's clock being set.
			for _, server.ahead = range []time.Duration{-time.Minute, time.Hour + 300*time.Millisecond, 0} {
				for range 20 {
					if err := clock.Sync(t.Context()); err != nil {
						t.Fatal(err)
					}
					time.Sleep(1130 * time.Millisecond)
					if truth := time.Now().Add(server.ahead); clock.Now().After(truth) || clock.Latest().Before(truth) {
						t.Fatalf("%s is not between %s and %s", truth, clock.Now(), clock.Latest())
					}
				}
				if _, uncertainty := clock.At(time.Now()); uncertainty > latency+time.Second/2 {
					t.Errorf("after 20 answers in %s each, the clock is uncertain by %s", latency, uncertainty)
				}
			}
		})
	}
}

func TestTheClockReadsTheDateOfAnyReply(t *testing.T) {
	date := time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", date.Format(http.TimeFormat))
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	clock := New(kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL})).Clock
	if err := clock.Sync(t.Context()); err != nil || clock.Now().Sub(date).Abs() > time.Minute {
		t.Errorf("got %s, %v", clock.Now(), err)
	}
}
