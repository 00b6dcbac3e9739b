// Package rest sits between an SDK and a JSON API. The SDK sees only replies that
// the API itself wrote, and never sees a bearer token.
package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/unmoor/unmoor/internal/base/sleep"
)

const (
	requestTimeout = 20 * time.Second
	readAttempts   = 3
	// longestRetry is the longest Retry-After to sit out. Past it the caller
	// is better served by an error.
	longestRetry  = 10 * time.Second
	maxReplyBytes = 32 << 20
)

var readBackoff = wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Steps: readAttempts}

// Transport repeats a GET briefly after a 429 or 5xx, and sends anything else
// once. It follows no redirect, since that could repeat a write.
type Transport struct {
	Base http.RoundTripper
	// Token is left empty where the SDK logs in and sets a header of its own.
	Token  Token
	OnCall func()
	// IsAPIError tells the API's own error document from a proxy's JSON.
	IsAPIError func(body []byte) bool
	// BareAccepted is for an API that answers 202 with no document.
	BareAccepted bool
	// Budget, if set, learns from each reply how much of the allowance is left.
	Budget *Budget
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	backoff := readBackoff
	for attempt := 1; ; attempt++ {
		response, body, err := t.send(request)
		if err != nil {
			return nil, err
		}
		pause, retry := retryAfter(response, backoff.Step())
		if !retry || attempt == readAttempts || request.Method != http.MethodGet || !hasTime(ctx, pause) {
			return t.vouch(response, body)
		}
		if err := sleep.For(ctx, pause); err != nil {
			return nil, err
		}
	}
}

func (t *Transport) send(request *http.Request) (*http.Response, []byte, error) {
	if err := request.Context().Err(); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
	defer cancel()
	request = request.Clone(ctx)
	if t.Token != (Token{}) {
		token, err := t.Token.Read()
		if err != nil {
			return nil, nil, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}

	t.OnCall()
	response, err := t.Base.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if t.Budget != nil {
		t.Budget.note(response.Header)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
	return response, body, err
}

// vouch never quotes a foreign body: a proxy's page may echo the request's headers.
func (t *Transport) vouch(response *http.Response, body []byte) (*http.Response, error) {
	switch status := response.StatusCode; {
	case status == http.StatusNoContent, status == http.StatusAccepted && t.BareAccepted,
		status/100 == 2 && json.Valid(body) && !t.IsAPIError(body),
		status >= 400 && t.IsAPIError(body):
		response.Header.Set("Content-Type", "application/json")
		response.Body = io.NopCloser(bytes.NewReader(body))
		return response, nil
	default:
		return nil, fmt.Errorf("status %d with a body that is not the API's: check the endpoint and any proxy", status)
	}
}

// retryAfter lengthens a pause to what the reply asks for, and says whether to try again.
func retryAfter(response *http.Response, pause time.Duration) (time.Duration, bool) {
	switch {
	case response.StatusCode == http.StatusTooManyRequests:
		pause = time.Second
	case response.StatusCode < 500:
		return 0, false
	}
	header := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(header, 10, 32); err == nil {
		pause = max(pause, time.Duration(seconds)*time.Second)
	} else if at, err := http.ParseTime(header); err == nil {
		pause = max(pause, time.Until(at))
	}
	return pause, pause <= longestRetry
}

func hasTime(ctx context.Context, pause time.Duration) bool {
	deadline, ok := ctx.Deadline()
	return !ok || time.Until(deadline) > pause
}

// Refused reports whether the API's own error status means that it did not
// start on the request.
func Refused(status int) bool {
	return status/100 == 4 && status != http.StatusRequestTimeout
}

// Denied reports whether the API's own error status blames the credentials.
func Denied(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}
