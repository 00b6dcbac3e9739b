package numbered

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/unmoor/unmoor/providers"
)

// holderLife is how long the holder's answer may wait for the other checks. It
// is all that keeps a detach from hitting another machine, so it must be fresh.
const holderLife = time.Second

// ConfirmDetach is the last look before a detach that cannot name its machine.
// It reads the holder beside the other checks, and returns the disk's number only
// if all pass and the request has not expired. Its errors wrap ErrNotDone.
func ConfirmDetach[T any](
	ctx context.Context, from Collection[T], request providers.Detach, translate func(T) providers.Disk, checks ...func() error,
) (int64, error) {
	number, err := Parse(request.Disk.ID)
	if err != nil {
		return 0, notDone(err)
	}
	if slices.ContainsFunc(request.Disk.Holders, func(holder providers.Holder) bool { return holder.Boot }) {
		return 0, notDone(errors.New("it is a boot disk"))
	}
	if err := providers.BeforeExpiry(request.NotAfter); err != nil {
		return 0, err
	}
	var others errgroup.Group
	for _, check := range checks {
		others.Go(check)
	}
	holderErr := confirmHolder(ctx, from, number, request.Machine.ID, translate)
	answered := time.Now()
	if err = others.Wait(); holderErr != nil {
		err = holderErr
	}
	if err == nil && time.Since(answered) > holderLife {
		err = confirmHolder(ctx, from, number, request.Machine.ID, translate)
	}
	if err != nil {
		return 0, notDone(err)
	}
	return number, providers.BeforeExpiry(request.NotAfter)
}

func confirmHolder[T any](ctx context.Context, from Collection[T], disk int64, machine providers.MachineID, translate func(T) providers.Disk) error {
	item, exists, err := from.One(ctx, disk)
	if err != nil {
		return fmt.Errorf("read its holder: %w", err)
	}
	if !exists {
		return errors.New("it was not found")
	}
	switch holders := translate(item).Holders; {
	case len(holders) == 0:
		return errors.New("it is attached to nothing")
	case holders[0].Machine != machine:
		return fmt.Errorf("it is now attached to machine %s", holders[0].Machine)
	}
	return nil
}

// ConfirmDead reads a machine again, and fails unless it is off or, as it was for
// the proof, not found. It returns the machine's record, if there is one.
func ConfirmDead[T any](ctx context.Context, from Collection[T], proven providers.Machine, translate func(T) providers.Machine) (item T, err error) {
	number, err := Parse(proven.ID)
	if err != nil {
		return item, err
	}
	item, exists, err := from.One(ctx, number)
	switch {
	case err != nil:
		return item, fmt.Errorf("read the machine's state: %w", err)
	case !exists && proven.State != providers.NotFound:
		return item, errors.New("the machine is no longer found")
	case exists && translate(item).State != providers.Stopped:
		return item, fmt.Errorf("the machine is not known to be off: it is %s", translate(item).Status)
	}
	return item, nil
}

func notDone(err error) error {
	if errors.Is(err, providers.ErrNotDone) {
		return err
	}
	return fmt.Errorf("%w: %w", providers.ErrNotDone, err)
}

// ConfirmPower returns the number of the machine to stop or start, unless the
// request has expired. These clouds never reuse a number, so it needs no read.
func ConfirmPower(request providers.Power) (int64, error) {
	number, err := Parse(request.Machine.ID)
	if err != nil {
		return 0, notDone(err)
	}
	return number, providers.BeforeExpiry(request.NotAfter)
}
