package rest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func reply(status int, body string, header http.Header) (*http.Response, error) {
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(strings.NewReader(body))}, nil
}

// send goes through an http.Client, as the SDKs do, to a base that opens no connection.
func send(ctx context.Context, method string, token Token, base roundTripper) error {
	client := http.Client{Transport: &Transport{
		Base: base, Token: token, OnCall: func() {},
		IsAPIError: func(body []byte) bool { return string(body) == `"error"` },
	}}
	request, err := http.NewRequestWithContext(ctx, method, "http://127.0.0.1/", nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestWhenRequestsAreRepeated(t *testing.T) {
	const s = time.Second
	for name, test := range map[string]struct {
		method     string
		status     int
		retryAfter string
		want       []time.Duration
	}{
		"5xx":                   {"GET", 503, "", []time.Duration{0, s / 4, 3 * s / 4}},
		"429":                   {"GET", 429, "", []time.Duration{0, s, 2 * s}},
		"Retry-After":           {"GET", 429, "3", []time.Duration{0, 3 * s, 6 * s}},
		"Retry-After as a date": {"GET", 429, "Sat, 01 Jan 2000 00:00:05 GMT", []time.Duration{0, 5 * s, 6 * s}},
		"past the deadline":     {"GET", 429, "9", []time.Duration{0, 9 * s}},
		"too long to wait":      {"GET", 429, "11", []time.Duration{0}},
		"401":                   {"GET", 401, "", []time.Duration{0}},
		"a write's 5xx":         {"POST", 503, "", []time.Duration{0}},
		"a write's 429":         {"POST", 429, "1", []time.Duration{0}},
		"a write's redirect":    {"POST", 307, "", []time.Duration{0}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 15*s)
				defer cancel()
				start := time.Now()
				var got []time.Duration
				_ = send(ctx, test.method, Token{Value: "t"}, func(*http.Request) (*http.Response, error) {
					got = append(got, time.Since(start))
					return reply(test.status, `"error"`, http.Header{"Retry-After": {test.retryAfter}, "Location": {"/again"}})
				})
				if !slices.Equal(got, test.want) {
					t.Errorf("sent at %v, want %v", got, test.want)
				}
			})
		})
	}
}

func TestRequestEndsWithoutADeadlineFromTheCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := send(t.Context(), "GET", Token{Value: "t"}, func(request *http.Request) (*http.Response, error) {
			<-request.Context().Done()
			return nil, request.Context().Err()
		})
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("error is %v", err)
		}
	})
}

func TestOnlyTheAPIsOwnRepliesPass(t *testing.T) {
	for _, test := range []struct {
		status int
		body   string
		passes bool
	}{
		{200, `{}`, true},
		{204, ``, true},
		{404, `"error"`, true},
		{200, ``, false},
		{200, `<html>`, false},
		{200, `{"cut": `, false},
		{200, `"error"`, false},
		{302, `{}`, false},
		{404, `{"message": "no route"}`, false},
		{200, `"` + strings.Repeat("x", maxReplyBytes) + `"`, false},
	} {
		err := send(t.Context(), "GET", Token{Value: "t"}, func(*http.Request) (*http.Response, error) {
			return reply(test.status, test.body, http.Header{})
		})
		if (err == nil) != test.passes {
			t.Errorf("status %d with %.20q: %v", test.status, test.body, err)
		}
	}
}

func TestRotatedTokenFileIsPickedUp(t *testing.T) {
	token := tokenFile(t, "")
	for _, want := range []string{"old", "new"} {
		if err := os.WriteFile(token.File, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
		var got string
		err := send(t.Context(), "GET", token, func(request *http.Request) (*http.Response, error) {
			got = request.Header.Get("Authorization")
			return reply(200, `{}`, http.Header{})
		})
		if err != nil || got != "Bearer "+want {
			t.Errorf("sent %q, %v; want the token %q", got, err, want)
		}
	}
}
