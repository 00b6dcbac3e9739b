package azure

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/rest"
)

func notDone(format string, args ...any) error {
	return fmt.Errorf("%w: %w", providers.ErrNotDone, fmt.Errorf(format, args...))
}

// lastLook reads a VM again before a write, since a request names only its
// place, and cannot be made to depend on who is in it.
func (c *client) lastLook(ctx context.Context, machine providers.Machine) (vmRef, *vm, error) {
	ref, err := parseVM(string(machine.ID))
	if err != nil {
		return ref, nil, notDone("%w", err)
	}
	reader := c.newVMReader(ctx)
	reader.read(map[vmRef]bool{ref: true})
	switch now := reader.answers[ref]; {
	case now.err != nil:
		return ref, nil, notDone("%w", now.err)
	case now.vm == nil:
		return ref, nil, notDone("virtual machine %s no longer exists", machine.ID)
	case now.vm.Properties.VMID != machine.Incarnation:
		return ref, nil, notDone("virtual machine %s has been created again", machine.ID)
	default:
		return ref, now.vm, nil
	}
}

// post sends one of a VM's actions once, and returns the link to its operation. No
// write is a PUT, which would bring back a VM or a disk that was removed meanwhile.
func (c *client) post(ctx context.Context, ref vmRef, action string, parameters url.Values, body []byte, notAfter time.Time) (*url.URL, error) {
	write := &sending{notAfter: notAfter}
	response, err := c.send(context.WithValue(ctx, sendingKey{}, write), http.MethodPost, linkTo(ref.path()+"/"+action, vmAPIVersion, parameters), body)
	switch reply, answered := errors.AsType[*apiError](err); {
	case errors.Is(err, providers.ErrExpired):
		return nil, providers.ErrExpired
	// Other conflicts, such as a lock on the resource, do not pass by themselves.
	case hasCode(err, http.StatusConflict, "Conflict", "ConflictingConcurrentWriteNotAllowed"):
		return nil, fmt.Errorf("%w: %w", providers.ErrBusy, err)
	case answered && rest.Refused(reply.status), err != nil && !write.sent:
		return nil, notDone("%s: %w", action, err)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", action, err)
	}
	operation, err := url.Parse(response.Header.Get("Azure-AsyncOperation"))
	if err != nil || operation.Path == "" {
		return nil, fmt.Errorf("%s: %w", action, foreignReply(response.StatusCode))
	}
	return operation, nil
}
