package gcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/unmoor/unmoor/providers"
)

const statusDone = "DONE"

// readAgain is the last read before a write. The write then goes to the numeric
// id, which unlike the name cannot reach a machine that is recreated meanwhile.
func (c *client) readAgain(ctx context.Context, machine providers.Machine) (none located[compute.Instance], err error) {
	path, err := parseMachine(string(machine.ID))
	if err != nil {
		return none, err
	}
	found := c.instances().getOne(ctx, path)
	switch {
	case found.incomplete() != nil:
		return none, found.incomplete()
	case len(found.matches) == 0:
		return none, fmt.Errorf("instance %s no longer exists", path.name)
	case incarnationOf(found.matches[0].item) != machine.Incarnation:
		return none, fmt.Errorf("instance %s has been recreated", path.name)
	}
	return found.matches[0], nil
}

// write travels to the transport in its request's context.
type (
	write struct {
		notAfter time.Time
		sent     bool
	}
	writeKey struct{}
)

// sendOnce makes a write, and marks with ErrNotDone the errors after which
// nothing can come of it.
func sendOnce(ctx context.Context, notAfter time.Time, call func(context.Context) (*compute.Operation, error)) (*compute.Operation, error) {
	attempt := &write{notAfter: notAfter}
	operation, err := once(context.WithValue(ctx, writeKey{}, attempt), call)
	reply, fromAPI := apiError(err)
	switch {
	case err == nil && operation.Name == "":
		return nil, errUnexpectedReply
	case err == nil:
		return operation, nil
	case errors.Is(err, providers.ErrExpired):
		return nil, providers.ErrExpired
	case fromAPI && hasReason(reply, "resourceNotReady"):
		return nil, fmt.Errorf("%w: %s", providers.ErrBusy, reply.Message)
	case !attempt.sent, fromAPI && reply.Code < http.StatusInternalServerError && reply.Code != http.StatusRequestTimeout:
		return nil, notDone(translate(err))
	default:
		return nil, translate(err)
	}
}

// outcomeOf returns an operation's failure. That it is DONE says nothing of success.
func outcomeOf(operation *compute.Operation) error {
	if operation.Error == nil {
		return nil
	}
	var codes, causes []string
	for _, cause := range operation.Error.Errors {
		codes, causes = append(codes, cause.Code), append(causes, cause.Code+": "+cause.Message)
	}
	err := fmt.Errorf("%s failed: %s", operation.Name, strings.Join(causes, "; "))
	switch {
	case slices.Contains(codes, "RESOURCE_NOT_READY"):
		return fmt.Errorf("%w: %w", providers.ErrBusy, err)
	case slices.Contains(codes, "SERVICE_ACCOUNT_ACCESS_DENIED"):
		// The right to act as the instance's service account is checked only now.
		return fmt.Errorf("%w: %w", providers.ErrCredentials, notDone(err))
	default:
		return notDone(err)
	}
}

// checkPermissions asks IAM whether the caller has them all on the machine.
func (c *client) checkPermissions(ctx context.Context, id providers.MachineID, permissions ...string) error {
	machine, err := parseMachine(string(id))
	if err != nil {
		return err
	}
	reply, err := retryRead(ctx, func(ctx context.Context) (*compute.TestPermissionsResponse, error) {
		return c.api.testPermissions(ctx, machine, permissions)
	})
	if err != nil {
		return fmt.Errorf("test permissions on instance %s: %w", machine.name, translate(err))
	}
	missing := slices.DeleteFunc(permissions, func(permission string) bool { return slices.Contains(reply.Permissions, permission) })
	if len(missing) > 0 {
		return fmt.Errorf("%w: not granted on instance %s: %s", providers.ErrCredentials, machine.name, strings.Join(missing, ", "))
	}
	return nil
}
