package aws

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/unmoor/unmoor/providers"
)

// errNotAnAnswer stands for status 200 with an empty body or a proxy's page,
// which the SDK returns as a result that lists nothing.
var errNotAnAnswer = errors.New("the reply is not EC2's: check the endpoint and any proxy")

var credentialCodes = []string{
	"AuthFailure", "Blocked", "ExpiredToken", "IncompleteSignature", "InvalidClientTokenId",
	"MissingAuthenticationToken", "OptInRequired", "RequestExpired", "SignatureDoesNotMatch", "UnauthorizedOperation",
}

// errorCode is the code that AWS itself gave, or empty.
func errorCode(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok && api.ErrorCode() != "UnknownError" {
		return api.ErrorCode()
	}
	return ""
}

// httpStatus is zero if no reply came.
func httpStatus(err error) int {
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return reply.HTTPStatusCode()
	}
	return 0
}

func throttled(err error) bool {
	_, ok := retry.DefaultThrottleErrorCodes[errorCode(err)]
	return ok
}

// refused reports whether AWS said that it will not carry out the request.
func refused(err error) bool {
	return throttled(err) || errorCode(err) != "" && httpStatus(err) < http.StatusInternalServerError
}

func unreachable(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

// mayBeOneZone reports whether a failed call may succeed for other instances.
func mayBeOneZone(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || httpStatus(err) >= http.StatusInternalServerError && !throttled(err)
}

// stsIsDown tells an outage during a role's renewal from a role that is wrong.
func stsIsDown(err error) bool {
	op, ok := errors.AsType[*smithy.OperationError](err)
	return ok && op.Service() == "STS" && (throttled(err) || !refused(err))
}

// explain shortens an SDK error and classes it for the engine.
func explain(action string, err error) error {
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok || errorCode(err) == "" || errors.Is(err, providers.ErrCredentials) {
		return fmt.Errorf("ec2:%s: %w", action, err)
	}
	// What follows is a kilobyte that only sts:DecodeAuthorizationMessage reads.
	message, _, _ := strings.Cut(api.ErrorMessage(), " Encoded authorization failure message")
	if slices.Contains(credentialCodes, api.ErrorCode()) {
		return fmt.Errorf("%w: ec2:%s: %s: %s", providers.ErrCredentials, action, api.ErrorCode(), message)
	}
	return fmt.Errorf("ec2:%s: %s: %s", action, api.ErrorCode(), message)
}
