package gcp

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestASilentlyDeadConnectionIsGivenUpWithinOneCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport := connections.Clone()
		transport.Proxy, transport.Protocols = nil, new(http.Protocols)
		transport.Protocols.SetUnencryptedHTTP2(true)
		transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, far) }()
			t.Cleanup(func() { _ = far.Close() })
			return near, nil
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1/", nil)
		began := time.Now()
		if _, err := transport.RoundTrip(request); err == nil || time.Since(began) >= callTimeout {
			t.Errorf("after %s: %v", time.Since(began), err)
		}
	})
}
