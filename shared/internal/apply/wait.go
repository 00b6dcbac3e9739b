package apply

import (
	"context"
	"time"

	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/shared/internal/safety"
)

// Polls slow down as a wait grows, from these intervals to eight times as long.
const (
	kubePoll  = 100 * time.Millisecond
	cloudPoll = 250 * time.Millisecond
)

// pause waits between two polls of a wait that has lasted so long. It ends on a
// multiple of its interval, so that the polls of many volumes share a read.
func pause(ctx context.Context, shortest, waited, left time.Duration) error {
	interval := shortest
	for interval < 8*shortest && waited > 8*interval {
		interval *= 2
	}
	return sleep.For(ctx, min(time.Until(time.Now().Truncate(interval).Add(interval)), left))
}

// whileWaiting repeats try for as long as it answers with safety.Wait, within the limit.
func whileWaiting(ctx context.Context, interval, limit time.Duration, try func() error) error {
	for start := time.Now(); ; {
		err := try()
		waited := time.Since(start)
		if !safety.Wait.Is(err) || waited >= limit {
			return err
		}
		if err := pause(ctx, interval, waited, limit-waited); err != nil {
			return err
		}
	}
}

// lastWrite outlives a cancelled invocation by a moment, for what must not be left.
func lastWrite(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 2 * time.Second
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		_ = sleep.For(lasting, grace)
		cancel()
	})
	return lasting, func() { stop(); cancel() }
}
