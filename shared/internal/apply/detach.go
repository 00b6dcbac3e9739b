package apply

import (
	"context"
	"errors"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/gate"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// A cloud detach moves through these states:
//
//	waitForDriver -> waitForDisk -> takeLock -> outwaitLag -> send -> waitForEffect -> finish
//	                   |   ^                                    |          |
//	                   |   +----- not sent: the lock is freed --+          |
//	                   +------------------> stuck <------------------------+
//
// The lock is a Lease that tells every invocation that a detach may be in flight, so
// it is taken before the proof and kept until the cloud shows the effect. Only a cloud
// that can force a detach reaches stuck, from where a ForceDetachDisk goes to takeLock.
//
// A state returns the next, or nil at the end. With safety.Wait, the next runs after a pause.
type detachState func(context.Context) (detachState, error)

// detachment is one DetachDisk or ForceDetachDisk step under way.
type detachment struct {
	*sequence
	step   plan.Step
	volume *plan.Volume
	force  bool

	// disk, lease and seenLock are as last read.
	disk     providers.Disk
	lease    *coordinationv1.Lease
	seenLock state.DetachLock
	// pendingSince is when this step first saw the cloud at work on a detach, if it still is.
	pendingSince time.Time

	// sendBy is when the lock is too old for a request to go out under it.
	sendBy time.Time
	// driverless means that no failing attachment shows the disk to be where it was.
	driverless bool
	// sent means that a request of this step's may have reached the cloud.
	sent bool
	// sendErr is why the fate of that request is unknown.
	sendErr error
}

var errPending = safety.Wait.Because("an operation on the disk is still pending, and no second one is sent")

func (s *sequence) detach(ctx context.Context, step plan.Step) error {
	d := &detachment{sequence: s, step: step, volume: step.Volume, force: step.Type == report.ForceDetachDisk}
	if d.force && !s.detachStuck {
		return safety.Skip.Because("no detach is stuck")
	}
	next, err := d.waitForDriver(ctx)
	advance := func() (err error) {
		for next != nil && err == nil {
			next, err = next(ctx)
		}
		return err
	}
	if err != nil {
		return err
	}
	limit := safety.PendingWait
	if d.volume.Traits.CanForce {
		limit += safety.SendWindow
	}
	err = whileWaiting(ctx, cloudPoll, limit, advance)
	if safety.Wait.Is(err) && d.lock != nil {
		// The wait for somebody else's lock does not count against our own.
		err = whileWaiting(ctx, cloudPoll, limit-d.now().Sub(d.heldLock().Since), advance)
	}
	if safety.Wait.Is(err) && d.sent {
		return errors.Join(errors.New("the detach was sent and has not finished; no second one is sent while it is pending"), d.sendErr)
	}
	return err
}

func (d *detachment) now() time.Time { return d.cluster.Clock().Now() }

// waitForDriver lets the driver go first.
func (d *detachment) waitForDriver(ctx context.Context) (detachState, error) {
	_, err := d.awaitDriver(ctx, d.volume)
	return d.waitForDisk, err
}

// waitForDisk waits until neither the cloud nor a lock shows a detach in flight.
func (d *detachment) waitForDisk(ctx context.Context) (detachState, error) {
	holder, held, err := d.read(ctx)
	switch {
	case err != nil:
		return nil, err
	case !held:
		d.unlock(ctx)
		return nil, safety.Skip.Because("the disk is off that machine")
	case !d.seenLock.Expired(d.now()):
		return d.waitForDisk, errPending
	case holder.Detaching && d.volume.Traits.CanForce:
		return d.stuck, nil
	case d.disk.Busy || holder.Detaching:
		return d.waitForDisk, errPending
	case d.force:
		return nil, safety.Replan.Because("the stuck detach has ended, and the disk is still attached")
	}
	return d.takeLock, nil
}

// takeLock comes before the proof, so that the proof is younger than any other detach.
func (d *detachment) takeLock(ctx context.Context) (detachState, error) {
	err := d.notMovedOn(ctx)
	if err == nil {
		d.sendBy = time.Now().Add(safety.SendWindow)
		err = d.writeLock(ctx, safety.TakeDetachLock, d.volume, d.lease, state.DetachLock{Lasts: safety.LockLife, Pending: d.force})
	}
	if err != nil {
		return d.waitForDisk, err
	}
	return d.outwaitLag, nil
}

// outwaitLag matters where a detach hits whoever holds the disk. Unless the driver is
// still failing on it, the disk may just have moved on, and the cloud not show that yet.
func (d *detachment) outwaitLag(ctx context.Context) (detachState, error) {
	if d.volume.Traits.DetachNamesMachine {
		return d.send, nil
	}
	attachment, err := d.awaitDriver(ctx, d.volume)
	d.driverless = attachment == nil
	if err == nil && d.driverless {
		err = sleep.For(ctx, safety.LagWait(d.volume.Traits))
	}
	if err != nil {
		d.unlock(ctx)
	}
	return d.send, err
}

// send passes the gate, and makes the one request.
func (d *detachment) send(ctx context.Context) (detachState, error) {
	window, cancel := context.WithDeadlineCause(ctx, d.sendBy, gate.ErrExpired)
	defer cancel()
	err := d.machines.during(window, d.volume, func() error {
		return d.session.Pass(window, d.step, func(permitted context.Context, permit gate.Permit) error {
			if err := d.lastLook(permitted); err != nil {
				return err
			}
			// The reply may come after the permit's end, which bounds only the sending.
			replying, cancel := context.WithTimeout(ctx, safety.ReplyTimeout)
			defer cancel()
			err := permit.Detach(replying, d.volume, d.force)
			if errors.Is(err, providers.ErrNotDone) {
				return err
			}
			d.sent, d.sendErr, d.detached = true, err, err == nil
			return nil
		})
	})
	if !d.sent {
		d.unlock(ctx)
		return d.waitForDisk, d.whyNotSent(ctx, err)
	}
	if d.force && d.sendErr == nil {
		// A lock that says "forced" rules out another force, so it says so only once the
		// request is out. If this write fails, the same dead machine gets one more.
		_ = d.writeLock(ctx, safety.UpdateDetachLock, d.volume, d.lock, state.DetachLock{Lasts: safety.LockLife, Pending: true, Forced: true})
	}
	return d.waitForEffect, nil
}

// whyNotSent turns into a wait each refusal that somebody else's operation explains.
func (d *detachment) whyNotSent(ctx context.Context, err error) error {
	if errors.Is(err, providers.ErrBusy) || errors.Is(err, gate.ErrExpired) && d.volume.Traits.LocksMachine && time.Now().After(d.sendBy) {
		return errPending
	}
	if errors.Is(err, providers.ErrNotDone) {
		if _, _, unread := d.read(ctx); unread == nil && safety.Wait.Is(safety.MayDetach(d.disk, d.volume.Holder, d.volume.Traits, d.force)) {
			return errPending
		}
	}
	return err
}

// waitForEffect reads until the disk is off, and never sends a second request.
func (d *detachment) waitForEffect(ctx context.Context) (detachState, error) {
	holder, held, err := d.read(ctx)
	switch {
	case safety.Replan.Is(err), ctx.Err() != nil && err != nil:
		return nil, err
	case err != nil:
		return d.waitForEffect, errPending
	case !held && d.disk.Busy && !d.heldLock().Expired(d.now()):
		// That operation may be ours. It may also be the next attach, so the wait ends with the lock.
		return d.waitForEffect, errPending
	case !held:
		return d.finish, nil
	case !d.seenLock.Expired(d.now()):
		return d.waitForEffect, errPending
	case holder.Detaching && d.volume.Traits.CanForce:
		return d.stuck, nil
	case d.disk.Busy || holder.Detaching:
		return d.waitForEffect, errPending
	}
	return nil, errors.Join(errors.New("the detach had no effect"), d.sendErr)
}

// stuck deals with a detach that the cloud shows pending, and for which no lock is in
// force. Only the cloud can date it, since a lock's request may never have gone out.
func (d *detachment) stuck(ctx context.Context) (detachState, error) {
	lock, since, again := d.seenLock, d.pendingSince, d.waitForDisk
	dated := lock.Pending && lock.Machine == d.volume.Holder && d.now().Sub(lock.Since) <= safety.LockMemory
	if dated {
		since = lock.Since
	}
	if d.sent {
		again = d.waitForEffect
	}
	switch {
	case dated && lock.Forced:
		return nil, errors.New("even a forced detach has not finished; only the cloud's support can free the disk")
	case d.force && !d.sent:
		return d.takeLock, nil
	case d.force:
		return again, errPending
	case d.now().Sub(since) >= safety.ForceAfter:
		d.detachStuck = true
		if d.sent {
			return nil, underWay("sent, and stuck for a minute")
		}
		return nil, safety.Skip.Because("a detach has been stuck for a minute")
	case dated || d.sent:
		return again, errPending
	}
	// This invocation may end before the minute does, so the date goes on the cluster.
	if err := d.writeLock(ctx, safety.UpdateDetachLock, d.volume, d.lease, state.DetachLock{Since: since, Lasts: safety.LockLife, Pending: true}); err != nil {
		return again, err
	}
	return again, errPending
}

// finish frees the lock once the disk is off, unless some detach may yet arrive.
func (d *detachment) finish(ctx context.Context) (detachState, error) {
	if d.sendErr != nil {
		return nil, nil // our own request may, so its lock has to expire
	}
	if d.volume.Traits.DetachNamesMachine {
		d.unlock(ctx)
		return nil, nil
	}
	// After an error here, the longer lock stands.
	if attachment, err := d.awaitDriver(ctx, d.volume); err == nil && attachment == nil {
		d.unlock(ctx)
	} else if err == nil {
		_ = d.writeLock(ctx, safety.UpdateDetachLock, d.volume, d.lock, state.DetachLock{Lasts: safety.DriverTimeout(d.volume.Traits)})
	}
	return nil, nil
}

// read looks at the disk and, while the machine has it, at its lock.
func (d *detachment) read(ctx context.Context) (holder providers.Holder, held bool, err error) {
	inventory, err := d.session.ReadCloud(ctx, d.volume.Cloud, gate.HolderQuery(d.volume))
	if err != nil {
		return holder, false, err
	}
	disk, read := inventory.Disks[d.volume.Disk]
	if !read || disk.NotFound || safety.Holds(disk, "") {
		return holder, false, safety.Replan.Because("the cloud no longer says who holds disk %s", d.volume.Disk)
	}
	d.disk = disk
	if holder, held = safety.HolderOf(disk, d.volume.Holder); !held {
		return holder, false, nil
	}
	d.hindered = true
	if !holder.Detaching {
		d.pendingSince = time.Time{}
	} else if d.pendingSince.IsZero() {
		d.pendingSince = d.cluster.Clock().Latest()
	}
	d.lease, d.seenLock, err = d.session.ReadLock(ctx, d.volume)
	return holder, true, err
}
