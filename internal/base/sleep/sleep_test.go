package sleep_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/unmoor/unmoor/internal/base/sleep"
)

func TestSleepEndsAtItsTimeOrWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
		defer cancel()
		if err := sleep.For(ctx, time.Minute); err != nil || time.Since(start) != time.Minute {
			t.Errorf("the first sleep gave %v after %s", err, time.Since(start))
		}
		if err := sleep.For(ctx, time.Minute); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != 90*time.Second {
			t.Errorf("the second sleep gave %v after %s", err, time.Since(start))
		}
	})
}
