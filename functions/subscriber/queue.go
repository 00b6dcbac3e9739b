package subscriber

import (
	"slices"
	"time"

	"golang.org/x/time/rate"
)

// patience is how long news of a node waits for a running batch that the node
// shares with others. Past it, another node's repair is the likely cause, and
// the engine's preconditions make the overlap safe.
const patience = time.Second

type batch struct {
	tasks   []*task
	lanes   map[lane]bool
	started time.Time
}

// queue decides what runs when. It has no lock, clock or goroutine.
type queue struct {
	waiting map[string]*task
	running []*batch
	pace    [classCount]*rate.Limiter
}

func newQueue() *queue {
	q := &queue{waiting: map[string]*task{}}
	for c := range classCount {
		q.pace[c] = c.newPace()
	}
	return q
}

// add queues a task that has just arrived.
func (q *queue) add(t *task) {
	key := t.key()
	if earlier := q.waiting[key]; earlier != nil {
		t.absorb(earlier)
	}
	q.waiting[key] = t
}

// putBack queues a task that has run and needs another look.
func (q *queue) putBack(t *task) {
	key := t.key()
	if later := q.waiting[key]; later != nil {
		later.absorb(t)
		return
	}
	q.waiting[key] = t
}

func (q *queue) release(done *batch) {
	q.running = slices.DeleteFunc(q.running, func(b *batch) bool { return b == done })
}

// lanes returns those with a waiting or running task.
func (q *queue) lanes() map[lane]bool {
	lanes := map[lane]bool{}
	for _, t := range q.waiting {
		lanes[t.lane()] = true
	}
	for _, b := range q.running {
		for l := range b.lanes {
			lanes[l] = true
		}
	}
	return lanes
}

// take returns the batches to start now, and when to ask again. That time is
// zero if only a new task or a release can change the answer.
func (q *queue) take(now time.Time) (batches []*batch, next time.Time) {
	for c := range classCount {
		if tasks := q.dueTasks(c, now); len(tasks) > 0 && q.pace[c].AllowN(now, 1) {
			batches = append(batches, q.start(tasks, now))
		}
	}
	for _, t := range q.waiting {
		free, ok := q.freeAt(t)
		if !ok {
			continue
		}
		at := latest(t.due, free, nextToken(q.pace[t.class()], now))
		if next.IsZero() || at.Before(next) {
			next = at
		}
	}
	return batches, next
}

// dueTasks adds to the tasks that are due those that are past half their delay,
// so that nodes that fell silent at different times come to share one look.
func (q *queue) dueTasks(c class, now time.Time) []*task {
	var tasks []*task
	anyDue := false
	for _, t := range q.waiting {
		if t.class() != c || t.due.Sub(now) > t.delay/2 {
			continue
		}
		if free, ok := q.freeAt(t); ok && !free.After(now) {
			tasks = append(tasks, t)
			anyDue = anyDue || !t.due.After(now)
		}
	}
	if !anyDue {
		return nil
	}
	return tasks
}

// freeAt says from when the task's lane lets it run; not ok means after a release.
func (q *queue) freeAt(t *task) (at time.Time, ok bool) {
	own := t.lane()
	for _, b := range q.running {
		if !b.lanes[own] {
			continue
		}
		if len(b.lanes) == 1 || t.class() != news {
			return time.Time{}, false
		}
		at = latest(at, b.started.Add(patience))
	}
	return at, true
}

func (q *queue) start(tasks []*task, now time.Time) *batch {
	b := &batch{tasks: tasks, lanes: map[lane]bool{}, started: now}
	for _, t := range tasks {
		delete(q.waiting, t.key())
		b.lanes[t.lane()] = true
	}
	q.running = append(q.running, b)
	return b
}

func nextToken(pace *rate.Limiter, now time.Time) time.Time {
	missing := 1 - pace.TokensAt(now)
	if missing <= 0 {
		return now
	}
	return now.Add(time.Duration(missing/float64(pace.Limit())*float64(time.Second)) + time.Millisecond)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
