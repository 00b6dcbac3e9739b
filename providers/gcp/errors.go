package gcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/api/googleapi"

	"github.com/unmoor/unmoor/internal/googleauth"
	"github.com/unmoor/unmoor/internal/sleep"
	"github.com/unmoor/unmoor/providers"
)

const (
	callTimeout  = 20 * time.Second
	readAttempts = 3
	firstPause   = 200 * time.Millisecond
	longestPause = 5 * time.Second
)

var errUnexpectedReply = errors.New("the reply is not Compute Engine's answer to the request")

// apiError returns an error that the API itself worded. A proxy's page is none.
func apiError(err error) (*googleapi.Error, bool) {
	var reply *googleapi.Error
	return reply, errors.As(err, &reply) && reply.Message != ""
}

func hasReason(reply *googleapi.Error, reasons ...string) bool {
	return slices.ContainsFunc(reply.Errors, func(item googleapi.ErrorItem) bool { return slices.Contains(reasons, item.Reason) })
}

// throttled also covers quotas, which Compute Engine reports with status 403.
func throttled(reply *googleapi.Error) bool {
	return reply.Code == http.StatusTooManyRequests ||
		hasReason(reply, "rateLimitExceeded", "userRateLimitExceeded", "dailyLimitExceeded", "quotaExceeded")
}

// isMissing reports whether the API says that this very resource does not
// exist. It gives the same status and reason for a project that does not.
func isMissing(err error, r resource) bool {
	reply, ok := apiError(err)
	return ok && reply.Code == http.StatusNotFound && hasReason(reply, "notFound") &&
		strings.Contains(reply.Message, "/"+r.collection+"/"+r.name)
}

// translate classes an SDK error, and keeps reply bodies out of its text.
func translate(err error) error {
	if googleauth.Refused(err) {
		return fmt.Errorf("%w: %w", providers.ErrCredentials, err)
	}
	reply, fromAPI := apiError(err)
	switch {
	case reply == nil:
		return err
	case !fromAPI:
		return fmt.Errorf("status %d, and %w", reply.Code, errUnexpectedReply)
	case reply.Code == http.StatusUnauthorized, reply.Code == http.StatusForbidden && !throttled(reply):
		return fmt.Errorf("%w: status %d: %s", providers.ErrCredentials, reply.Code, reply.Message)
	default:
		return fmt.Errorf("status %d: %s", reply.Code, reply.Message)
	}
}

// retryRead bounds a call that changes nothing, and repeats it after throttling
// or a server's error, which the SDK never does. It returns the SDK's error.
func retryRead[T any](ctx context.Context, call func(context.Context) (*T, error)) (*T, error) {
	for attempt := 1; ; attempt++ {
		result, err := once(ctx, call)
		var reply *googleapi.Error
		if attempt == readAttempts || !errors.As(err, &reply) || reply.Code < http.StatusInternalServerError && !throttled(reply) {
			return result, err
		}
		pause := firstPause * time.Duration(attempt)
		if seconds, badHeader := strconv.Atoi(reply.Header.Get("Retry-After")); badHeader == nil {
			pause = time.Duration(seconds) * time.Second
		}
		if pause > longestPause || sleep.For(ctx, pause) != nil {
			return nil, err
		}
	}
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

// failures gathers why ids could not be read. One cause often hits many ids,
// so each wording is kept once.
type failures []error

func (f *failures) add(err error) {
	if err != nil && !slices.ContainsFunc(*f, func(seen error) bool { return seen.Error() == err.Error() }) {
		*f = append(*f, err)
	}
}
