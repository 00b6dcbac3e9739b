package subscriber

import (
	"cmp"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/unmoor/unmoor/events"
)

// task is a signal that still needs a look.
type task struct {
	signal events.Signal
	// message is the latest that carried the signal, if any did.
	message Message
	// fresh means that the engine has not seen the signal since it last arrived.
	fresh bool
	// watching means that the engine last asked for another look at the node.
	watching bool

	due          time.Time
	delay        time.Duration
	firstLook    time.Time
	failingSince time.Time
}

func newTask(signal events.Signal) *task { return &task{signal: signal, fresh: true} }

// key is the same for signals that ask for the same look.
func (t *task) key() string {
	s := t.signal
	return fmt.Sprintf("%q %q %q %q %q", s.Kind, s.Node, s.ProviderID, s.CSINodeIDs, s.Attachment)
}

// lane is shared by tasks that must not run at once.
type lane struct {
	class class
	name  string
}

func (t *task) lane() lane {
	switch class := t.class(); class {
	case sweeps:
		return lane{class: class}
	case resumptions:
		// The taint must come off a live node even while its repair still runs.
		return lane{class, t.signal.Node}
	default:
		return nodeLane(cmp.Or(t.signal.Node, t.signal.ProviderID))
	}
}

func nodeLane(name string) lane { return lane{news, name} }

// class says which tasks can share a batch, most urgent first.
type class int

const (
	resumptions class = iota
	news
	attachmentErrors
	repeats
	sweeps
	classCount
)

func (t *task) class() class {
	switch {
	case t.signal.Kind == events.Sweep:
		return sweeps
	case t.signal.Kind == events.NodeResumed:
		return resumptions
	case !t.fresh:
		return repeats
	case t.signal.Kind == events.AttachmentFailed:
		return attachmentErrors
	default:
		return news
	}
}

// newPace limits how often a class starts a batch. A storm of signals thus
// makes batches larger, and a batch costs the cloud pages, not nodes.
func (c class) newPace() *rate.Limiter {
	if c == attachmentErrors {
		return rate.NewLimiter(rate.Every(time.Minute), 5)
	}
	return rate.NewLimiter(rate.Every(time.Second), 5)
}

// backOff waits as long again as the task has been open, within its kind's bounds.
func (t *task) backOff(now time.Time) {
	least, most := 2*time.Second, time.Minute
	switch t.signal.Kind {
	case events.Sweep:
		// Retries of the dearest look soon become rarer than the schedule.
		least, most = 10*time.Second, time.Hour
	case events.NodeResumed:
		least, most = time.Second, 10*time.Second
	case events.AttachmentFailed:
		least = 10 * time.Second
	}
	t.firstLook = cmp.Or(t.firstLook, now)
	t.fresh = false
	t.delay = min(max(now.Sub(t.firstLook), least), most)
	t.due = now.Add(t.delay)
}

func (t *task) ack() {
	if t.message != nil {
		t.message.Ack()
		t.message = nil
	}
}

// absorb takes over an earlier task for the same look, so that one message
// stands for both and repeats neither pile up nor put off giving up.
func (t *task) absorb(earlier *task) {
	if t.message == nil {
		t.message = earlier.message
	} else {
		earlier.ack()
	}
	t.fresh = t.fresh || earlier.fresh
	t.watching, t.failingSince = earlier.watching, earlier.failingSince
	if !earlier.failingSince.IsZero() || t.class() == sweeps {
		t.firstLook = earlier.firstLook
	}
}
