package vsphere

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/providers"
)

// write reads the VM again and, if allow agrees and the proof still lives, starts
// a task on it. Only the read is repeated after an expired login.
func (c *client) write(
	ctx context.Context, machine providers.Machine, notAfter time.Time, allow func(*vm) error, start func(*session, reference) error,
) error {
	var (
		live   *session
		target *vm
	)
	err := c.withSession(ctx, func(s *session) (err error) {
		live = s
		target, err = s.readTarget(ctx, machine)
		return err
	})
	if err == nil {
		err = allow(target)
	}
	if err != nil {
		return notDone(err)
	}
	if err := providers.BeforeExpiry(notAfter); err != nil {
		return err
	}
	if err = start(live, target.ref); wasRefused(err) {
		return notDone(err)
	}
	return err
}

func (s *session) readTarget(ctx context.Context, machine providers.Machine) (*vm, error) {
	ids, err := wellFormed([]providers.MachineID{machine.ID})
	if err != nil {
		return nil, err
	}
	readVMs := s.readAhead(ctx, recall(&s.lastFound, ids))
	found, err := s.find(ctx, ids)
	hits := found[machine.ID]
	vms, vmErr := readVMs(hits)
	if err = errors.Join(err, vmErr); err != nil {
		return nil, err
	}
	switch now := resolve(machine.ID, hits, vms, false); {
	case now.Incarnation == "":
		return nil, fmt.Errorf("the VM cannot be identified: %s", now.Status)
	case machine.Incarnation != "" && machine.Incarnation != now.Incarnation:
		return nil, errors.New("another VM has taken its id")
	}
	return vms[hits[0]], nil
}

func wasRefused(err error) bool {
	if err == nil {
		return false
	}
	var (
		status     statusError
		wrongState types.BaseInvalidState
	)
	_, inWrongState := fault.As(err, &wrongState)
	return errors.Is(err, providers.ErrCredentials) ||
		errors.As(err, &status) && status == http.StatusTooManyRequests ||
		isDeleted(err) || isBusy(err) || inWrongState || fault.Is(err, &types.NotFound{}) || fault.Is(err, &types.InvalidArgument{})
}

func isBusy(err error) bool {
	return fault.Is(err, &types.TaskInProgress{}) || fault.Is(err, &types.ConcurrentAccess{})
}

func notDone(err error) error {
	if isBusy(err) {
		return fmt.Errorf("%w: %w", providers.ErrBusy, err)
	}
	return fmt.Errorf("%w: %w", providers.ErrNotDone, err)
}
