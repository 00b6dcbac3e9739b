package numbered

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/providers"
)

// ConfirmHolder reads the disk again, and returns its number only if the
// request's machine still holds it. It must be the last call before a detach
// that cannot name the machine.
func ConfirmHolder[T any](ctx context.Context, from Collection[T], request providers.Detach, translate func(T) providers.Disk) (int64, error) {
	if slices.ContainsFunc(request.Disk.Holders, func(holder providers.Holder) bool { return holder.Boot }) {
		return 0, errors.New("it is a boot disk")
	}
	number, err := Parse(request.Disk.ID)
	if err != nil {
		return 0, err
	}
	item, exists, err := from.One(ctx, number)
	if err != nil {
		return 0, fmt.Errorf("read its holder: %w", err)
	}
	if !exists {
		return 0, errors.New("it was not found")
	}
	switch holders := translate(item).Holders; {
	case len(holders) == 0:
		return 0, errors.New("it is attached to nothing")
	case holders[0].Machine != request.Machine.ID:
		return 0, fmt.Errorf("it is now attached to machine %s", holders[0].Machine)
	}
	return number, nil
}
