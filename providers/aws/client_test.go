package aws_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/aws"
)

func TestLongRetryAfterEndsTheReadWithItsCause(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = io.WriteString(w, "<Response><Errors><Error><Code>RequestLimitExceeded</Code></Error></Errors></Response>")
	}))
	defer server.Close()
	calls := 0
	client, err := aws.New(aws.Config{
		Region: "eu-west-1", Endpoint: server.URL, Credentials: credentials.NewStaticCredentialsProvider("key", "secret", ""),
	}).Connect(t.Context(), func() { calls++ })
	must(t, err)
	_, err = client.Read(t.Context(), providers.Query{Machines: []providers.MachineID{longInstance}})
	if err == nil || !strings.Contains(err.Error(), "RequestLimitExceeded") || calls != 1 {
		t.Errorf("%d calls, error %v", calls, err)
	}
}
