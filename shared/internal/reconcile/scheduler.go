package reconcile

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// Timeout bounds one pass or repair. It fits a forced detach, the slowest.
const Timeout = 3 * time.Minute

// Update is news from a pass, or of one repair.
type Update struct {
	// Signals are those that led to it. A poll may have none.
	Signals []events.Signal
	Report  report.Report
	// Err says why Kubernetes could not be read. Report has what was found before that.
	Err error
	// Sweep means that Report covers the whole cluster, so that a finding which it lacks has gone.
	Sweep bool
	// Nodes are, for any other pass, those of which the same is true.
	Nodes []string
	// Repeat means that the pass had no new signal.
	Repeat bool
	// Actions are those of Report that no earlier Update had.
	Actions []report.Action

	// result is set for a pass.
	result *Result
}

// target is what a pass is asked about: one field is set or, for a sweep, none.
type target struct {
	node       string
	machine    model.MachineRef
	attachment string
}

var wholeCluster target

// urgency says how a due pass is paced, and whether Handle stays for it.
type urgency int

const (
	// symptom is a failed attach or a waiting pod, of which a busy cluster has many.
	symptom urgency = iota + 1
	poll
	urgent
)

// work is what the scheduler knows of a target that is not settled.
type work struct {
	NodeResult
	due     time.Time
	urgency urgency
	// passes counts those under way, and done is the number of the latest that has ended.
	passes, done int
	// fault is why the latest pass could not read Kubernetes or a cloud.
	fault      error
	faultSince time.Time
	backoff    wait.Backoff
}

// Scheduler runs passes and repairs side by side. An event only makes a node's
// next pass sooner: each pass says when the one after it is due.
type Scheduler struct {
	*Reconciler
	// forever is false under Handle, which neither retries a failure nor stays for a poll.
	forever bool
	// ctx is that of run. Repairs outlive the pass that starts them.
	ctx        context.Context
	goroutines sync.WaitGroup
	changed    chan struct{}
	// In a storm of signals these make passes larger, not more frequent.
	pace, symptomPace *rate.Limiter
	// podPace keeps a lost fleet's followers from flooding the API server.
	podPace *rate.Limiter

	mu        sync.Mutex
	work      map[target]*work
	requests  map[string]*request
	incidents map[string]*incident
	locks     map[string]*lock
	updates   []Update
	// sequence counts the passes begun and the repairs ended.
	sequence, passes int
	// lingerUntil lets signals that arrive together share a pass.
	lingerUntil time.Time
	// lastOutage is when a pass last failed to read Kubernetes.
	lastOutage time.Time
}

// NewScheduler returns a Scheduler that does nothing until Run.
func (r *Reconciler) NewScheduler() *Scheduler {
	return &Scheduler{
		Reconciler: r, forever: true, changed: make(chan struct{}, 1),
		pace:        rate.NewLimiter(rate.Every(500*time.Millisecond), 5),
		symptomPace: rate.NewLimiter(rate.Every(20*time.Second), 5),
		podPace:     rate.NewLimiter(100, 100),
		work:        map[target]*work{}, requests: map[string]*request{},
		incidents: map[string]*incident{}, locks: map[string]*lock{},
	}
}

// Run works until ctx ends, and returns when the repairs have stopped. It calls
// onUpdate from its own goroutine, and before it settles the signals concerned.
func (s *Scheduler) Run(ctx context.Context, onUpdate func(Update)) {
	ctx, stop := context.WithCancel(ctx)
	s.ctx = ctx
	for ctx.Err() == nil {
		s.mu.Lock()
		s.forgetSettled()
		updates, settled, over := s.takeUpdates(), s.takeSettled(), !s.forever && s.passes == 0 && !s.awaiting()
		var timer <-chan time.Time
		if !over {
			timer = s.startDuePasses()
		}
		s.mu.Unlock()

		for _, update := range updates {
			onUpdate(update)
		}
		for _, settle := range settled {
			settle()
		}
		if over {
			break
		}
		select {
		case <-s.changed:
		case <-timer:
		case <-ctx.Done():
		}
	}
	stop()
	s.goroutines.Wait()
	for _, update := range s.takeUpdates() {
		onUpdate(update)
	}
}

// edit changes the scheduler's state, and has Run look at it.
func (s *Scheduler) edit(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *Scheduler) takeUpdates() (updates []Update) {
	updates, s.updates = s.updates, nil
	return updates
}

func (s *Scheduler) workOn(t target) *work {
	if s.work[t] == nil {
		s.work[t] = &work{}
	}
	return s.work[t]
}

// requeue asks for a pass at that time, unless one is due sooner.
func (s *Scheduler) requeue(t target, at time.Time, u urgency) {
	w := s.workOn(t)
	if w.due.IsZero() || at.Before(w.due) {
		w.due = at
	}
	w.urgency = max(w.urgency, u)
}

func (s *Scheduler) forgetSettled() {
	maps.DeleteFunc(s.work, func(_ target, w *work) bool {
		return w.due.IsZero() && w.passes == 0 && w.fault == nil && w.State == Settled
	})
	if s.passes == 0 && s.forever {
		maps.DeleteFunc(s.locks, func(_ string, l *lock) bool { return l.running == 0 })
	}
}

// startDuePasses starts a sweep and one pass for all other due targets. It
// returns a channel that fires when the next is due, or nil if none is.
func (s *Scheduler) startDuePasses() <-chan time.Time {
	if !s.forever && !s.awaiting() {
		return nil // Polls that overlap would keep Handle from ever returning.
	}
	now := time.Now()
	var due []target
	var wakes []time.Time
	pace := s.symptomPace
	for t, w := range s.work {
		switch {
		case w.due.IsZero(), t == wholeCluster && w.passes > 0:
		case w.due.After(now):
			wakes = append(wakes, w.due)
		case t == wholeCluster:
			s.startPass([]target{t})
		default:
			if due = append(due, t); w.urgency > symptom {
				pace = s.pace
			}
		}
	}
	switch {
	case len(due) == 0:
	case now.Before(s.lingerUntil):
		wakes = append(wakes, s.lingerUntil)
	default:
		turn := pace.ReserveN(now, 1)
		if delay := turn.DelayFrom(now); delay > 0 {
			turn.CancelAt(now)
			wakes = append(wakes, now.Add(delay+time.Millisecond))
		} else {
			s.startPass(due)
		}
	}
	if len(wakes) == 0 {
		return nil
	}
	return time.After(time.Until(slices.MinFunc(wakes, time.Time.Compare)))
}

func backoff(first, longest time.Duration) wait.Backoff {
	return wait.Backoff{Duration: first, Factor: 2, Cap: longest, Steps: math.MaxInt}
}

// Retries of the dearest pass soon become rarer than the scheduled ones.
func sweepBackoff() wait.Backoff { return backoff(10*time.Second, time.Hour) }

// An untaint may be waiting, and our taint on a live node lets Kubernetes pull mounted disks.
func quickBackoff() wait.Backoff { return backoff(time.Second, 10*time.Second) }
