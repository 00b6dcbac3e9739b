package gcp

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"google.golang.org/api/googleapi"

	"github.com/unmoor/unmoor/internal/base/googleauth"
	"github.com/unmoor/unmoor/providers"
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

func notFound(reply *googleapi.Error) bool {
	return reply.Code == http.StatusNotFound && hasReason(reply, "notFound")
}

func notDone(cause error) error { return fmt.Errorf("%w: %w", providers.ErrNotDone, cause) }

// translate classes an SDK error, and keeps reply bodies out of its text.
func translate(err error) error {
	if refusal := googleauth.Refusal(err); refusal != nil {
		return fmt.Errorf("%w: %w", providers.ErrCredentials, refusal)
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

// failures gathers why ids could not be read. One cause often hits many ids,
// so each wording is kept once.
type failures []error

func (f *failures) add(err error) {
	if err != nil && !slices.ContainsFunc(*f, func(seen error) bool { return seen.Error() == err.Error() }) {
		*f = append(*f, err)
	}
}
