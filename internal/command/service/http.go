package service

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

// serve answers probes and scrapes. Health depends on nothing outside the
// process, since a restart mends neither Kubernetes nor NATS.
func (s *service) serve() (stop func(), err error) {
	if s.Listen == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", s.Listen)
	if err != nil {
		return nil, fmt.Errorf("serve health and metrics: %w; choose another address with --listen", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(func() error { return nil }))
	mux.Handle("GET /readyz", probe(s.ready))
	mux.Handle("GET /metrics", s.Metrics.Handler())
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.Log.Error("stopped serving health and metrics", "error", err)
		}
	}()
	s.Log.Info("serving health and metrics", "address", listener.Addr().String())
	return func() { _ = server.Close() }, nil
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
