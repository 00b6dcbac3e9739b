package contract

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// Serve starts a front over an empty model, for a provider's own tests.
func Serve[F cloud.Front](t *testing.T, start func(*cloud.Model) (F, error)) (*cloud.Model, F) {
	t.Helper()
	model := cloud.New(0)
	front, err := start(model)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(front.Close)
	return model, front
}

// Connect connects, or fails the test.
func Connect(t *testing.T, provider providers.Provider) providers.Client {
	t.Helper()
	client, err := provider.Connect(t.Context(), func() {})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// Setenv applies a front's Env to this process for the rest of the test.
func Setenv(t *testing.T, env ...string) {
	for _, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// Reply is a canned JSON reply.
type Reply struct {
	Status int
	Body   string
}

// Canned serves replies that no front gives, by http.ServeMux pattern, and returns its URL.
func Canned(t *testing.T, replies map[string]Reply) string {
	mux := http.NewServeMux()
	for pattern, reply := range replies {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(reply.Status)
			_, _ = io.WriteString(w, reply.Body)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}
