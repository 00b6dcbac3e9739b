package gcp

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/api/googleapi"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/providers"
)

const (
	callTimeout  = 20 * time.Second
	firstPause   = 200 * time.Millisecond
	longestPause = 5 * time.Second
)

// connections pings an HTTP/2 connection that has gone quiet. All calls share
// one, so if it died silently they would all time out until TCP gave up on it.
var connections = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	IdleConnTimeout:     90 * time.Second,
	TLSHandshakeTimeout: 10 * time.Second,
	ForceAttemptHTTP2:   true,
	HTTP2:               &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 5 * time.Second},
}

// transport counts requests. It lies beneath the one that fetches a token, which
// can take seconds, so this is also where a write's expiry is checked.
type transport func()

func (count transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if write, ok := request.Context().Value(writeKey{}).(*write); ok {
		if err := providers.BeforeExpiry(write.notAfter); err != nil {
			return nil, err
		}
		write.sent = true
	}
	count()
	return connections.RoundTrip(request)
}

// retryRead bounds a call that changes nothing, and repeats it after throttling
// or a server's error, which the SDK never does. It returns the SDK's error.
func retryRead[T any](ctx context.Context, call func(context.Context) (*T, error)) (result *T, err error) {
	attempts := wait.Backoff{Duration: firstPause, Factor: 2, Jitter: 0.2, Steps: 3}
	var retryAfter time.Duration
	ended := wait.ExponentialBackoffWithContext(ctx, attempts, func(ctx context.Context) (bool, error) {
		if err := sleep.For(ctx, retryAfter); err != nil {
			return false, err
		}
		result, err = once(ctx, call)
		reply, ok := errors.AsType[*googleapi.Error](err)
		if !ok || reply.Code < http.StatusInternalServerError && !throttled(reply) {
			return true, nil
		}
		seconds, _ := strconv.ParseUint(reply.Header.Get("Retry-After"), 10, 16)
		retryAfter = time.Duration(seconds) * time.Second
		return retryAfter > longestPause, nil
	})
	if err == nil && result == nil {
		return nil, ended
	}
	return result, err
}

func once[T any](ctx context.Context, call func(context.Context) (*T, error)) (*T, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	result, err := call(ctx)
	if err == nil && result == nil {
		return nil, errUnexpectedReply
	}
	return result, err
}
