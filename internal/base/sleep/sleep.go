// Package sleep is time.Sleep for code that has a context.
package sleep

import (
	"context"
	"time"
)

// For waits so long, or returns ctx's error if that ends first.
func For(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
