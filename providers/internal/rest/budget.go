package rest

import (
	"context"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	// Reads slow down once less than this share of the allowance is left.
	lowShare     = 0.25
	longestPause = 8 * time.Second
	// spareTime is the end of a caller's time, in which it is never paused. It is
	// longer than a proof lives, so a repair is not starved by the saving.
	spareTime = 12 * time.Second
)

// Budget follows the RateLimit headers of an API whose allowance the CSI driver
// and the cloud controller need too. The zero value knows of no limit.
type Budget struct{ pause atomic.Int64 }

func (b *Budget) note(header http.Header) {
	limit, limitErr := strconv.ParseUint(header.Get("RateLimit-Limit"), 10, 32)
	left, leftErr := strconv.ParseUint(header.Get("RateLimit-Remaining"), 10, 32)
	if limitErr == nil && leftErr == nil && limit > 0 {
		shortage := max(0, 1-float64(left)/float64(limit)/lowShare)
		b.pause.Store(int64(shortage * float64(longestPause)))
	}
}

// Pause is how long to wait before a read: the longer, the less is left.
func (b *Budget) Pause(ctx context.Context) time.Duration {
	pause := time.Duration(b.pause.Load())
	if deadline, ok := ctx.Deadline(); ok {
		return max(0, min(pause, time.Until(deadline)-spareTime))
	}
	return pause
}
