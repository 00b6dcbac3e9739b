package aws_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
)

// api calls one region of moto, which needs no signature, without an SDK for each service.
type api struct{ endpoint, region string }

func (a api) send(t *testing.T, service, route string, header http.Header, body []byte) []byte {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, a.endpoint+path, bytes.NewReader(body))
	must(t, err)
	request.Header = header
	header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=moto/20260101/"+a.region+"/"+service+"/aws4_request, SignedHeaders=host, Signature=0")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= 300 {
		t.Fatalf("%s %s %s: %s %s %v", service, route, header.Get("X-Amz-Target"), response.Status, reply, err)
	}
	return reply
}

func (a api) exchange(t *testing.T, service, route string, header http.Header, in map[string]any, out any) {
	t.Helper()
	body, err := json.Marshal(in)
	must(t, err)
	if in == nil {
		body = nil
	}
	if reply := a.send(t, service, route, header, body); out != nil {
		must(t, json.Unmarshal(reply, out))
	}
}

func (a api) rest(t *testing.T, service, route string, in map[string]any, out any) {
	t.Helper()
	a.exchange(t, service, route, http.Header{"Content-Type": {"application/json"}}, in, out)
}

func (a api) rpc(t *testing.T, service, action string, in map[string]any, out any) {
	t.Helper()
	target := map[string]string{"events": "AWSEvents.", "sqs": "AmazonSQS."}[service] + action
	a.exchange(t, service, "POST /", http.Header{"Content-Type": {"application/x-amz-json-1.0"}, "X-Amz-Target": {target}}, in, out)
}
