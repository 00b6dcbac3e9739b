package apply

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/unmoor/unmoor/internal/sleep"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/report"
)

// lane is steps that run in order, with what one leaves for the next.
type lane struct {
	*repair
	// claim is the detach claim that this lane has written and not removed.
	claim *coordinationv1.Lease
	// hindered means that the driver alone did not free the disk.
	hindered bool
	// detached means that the cloud has accepted this lane's detach.
	detached bool
	// detachStuck means that a plain detach has been stuck for long enough to force it.
	detachStuck bool
}

func (l *lane) take(ctx context.Context, step plan.Step) error {
	switch step.Type {
	case report.TaintNode:
		return l.taint(ctx, step)
	case report.UntaintNode:
		return l.untaint(ctx, step)
	case report.CreatePlaceholder:
		return l.createPlaceholder(ctx, step)
	case report.DeletePlaceholder:
		return l.deletePlaceholder(ctx, step)
	case report.DeletePod:
		return l.deletePod(ctx, step)
	case report.DeleteAttachment:
		return l.deleteAttachment(ctx, step)
	case report.DetachDisk, report.ForceDetachDisk:
		return l.detach(ctx, step)
	case report.RemoveFinalizer:
		return l.removeFinalizer(ctx, step)
	case report.RetryAttach:
		return l.retryAttach(ctx, step)
	case report.Reattach:
		return l.reattach(ctx, step)
	case report.NoteHolder:
		return l.noteHolder(ctx, step)
	case report.ForgetHolder:
		return l.forgetHolder(ctx, step)
	case report.RemoveAnnotation:
		return l.kube.Attachments().Annotate(ctx, step.Target.Name, step.Target.UID, step.Mark, nil)
	case report.RemoveLabel:
		return l.removeLabel(ctx, step)
	case report.RemoveDetachClaim:
		return l.removeClaim(ctx, step)
	case report.UnpinClaim:
		return l.unpinClaim(ctx, step)
	case report.DeleteRecord:
		return l.deleteRecord(ctx, step)
	}
	return fmt.Errorf("no step is called %s", step.Type)
}

// Polls slow down as a wait grows, from these intervals to eight times as long.
const (
	kubePoll  = 100 * time.Millisecond
	cloudPoll = 250 * time.Millisecond
)

// poll calls check until it is done or fails, or the limit has passed.
func poll(ctx context.Context, interval, limit time.Duration, check func() (done bool, err error)) (bool, error) {
	start, longest := time.Now(), 8*interval
	for {
		done, err := check()
		waited := time.Since(start)
		if done || err != nil || waited >= limit {
			return done, err
		}
		if waited > 8*interval && interval < longest {
			interval *= 2
		}
		// Polls that fall on the same tick share a read.
		if err := sleep.For(ctx, min(time.Until(time.Now().Truncate(interval).Add(interval)), limit-waited)); err != nil {
			return false, err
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
