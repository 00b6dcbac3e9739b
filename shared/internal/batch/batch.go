// Package batch lets concurrent callers share a read that starts after they ask.
package batch

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/unmoor/unmoor/internal/base/sleep"
)

// linger lets steps that start together share a read.
const linger = 2 * time.Millisecond

// Group never joins a caller to a read under way, whose answer could be older
// than the question.
type Group[Query, Answer any] struct {
	// Merge adds the second query to the first, which starts as the zero value.
	Merge func(Query, Query) Query
	Read  func(context.Context, Query) (Answer, error)
	// Pace, if set, turns a storm of callers into fewer and larger reads.
	Pace *rate.Limiter

	mu   sync.Mutex
	next *call[Query, Answer]
}

type call[Query, Answer any] struct {
	query   Query
	callers int
	cancel  context.CancelFunc
	done    chan struct{}
	answer  Answer
	err     error
}

// Do returns an answer that other callers may hold too, so it must not be changed.
func (g *Group[Query, Answer]) Do(ctx context.Context, query Query) (Answer, error) {
	c := g.join(ctx, query)
	defer g.leave(c)
	select {
	case <-c.done:
		return c.answer, c.err
	case <-ctx.Done():
		var none Answer
		return none, ctx.Err()
	}
}

func (g *Group[Query, Answer]) join(ctx context.Context, query Query) *call[Query, Answer] {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.next == nil {
		shared, cancel := context.WithCancel(context.WithoutCancel(ctx))
		g.next = &call[Query, Answer]{cancel: cancel, done: make(chan struct{})}
		go g.run(shared, g.next)
	}
	if g.Merge != nil {
		g.next.query = g.Merge(g.next.query, query)
	}
	g.next.callers++
	return g.next
}

func (g *Group[Query, Answer]) leave(c *call[Query, Answer]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.callers--; c.callers == 0 {
		c.cancel()
		g.seal(c)
	}
}

func (g *Group[Query, Answer]) seal(c *call[Query, Answer]) {
	if g.next == c {
		g.next = nil
	}
}

func (g *Group[Query, Answer]) run(ctx context.Context, c *call[Query, Answer]) {
	defer close(c.done)
	delay := linger
	if g.Pace != nil {
		delay = max(delay, g.Pace.Reserve().Delay())
	}
	if sleep.For(ctx, delay) != nil {
		return
	}
	g.mu.Lock()
	g.seal(c)
	g.mu.Unlock()
	c.answer, c.err = g.Read(ctx, c.query)
}
