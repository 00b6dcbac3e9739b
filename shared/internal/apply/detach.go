package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/proof"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

const (
	// pendingPatience is how long a step waits for a pending operation. It outlasts a claim.
	pendingPatience = claimLife + 5*time.Second
	// forceAfter is how long a plain detach must be stuck before it is forced.
	forceAfter = 60 * time.Second
	// claimMemory is how long an old claim can date a detach that is still stuck.
	claimMemory = 15 * time.Minute
)

// detachment is one DetachDisk or ForceDetachDisk step under way.
type detachment struct {
	*lane
	step    plan.Step
	volume  *plan.Volume
	machine providers.MachineID
	force   bool

	// sent means that a request of this step's may have reached the cloud.
	sent bool
	// sendErr is why its fate is unknown.
	sendErr error
	// pendingSince is when this step first saw the cloud at work on a detach, if it still is.
	pendingSince time.Time
	// driverless means that no failing attachment shows the disk to be where it was.
	driverless bool
}

func (l *lane) detach(ctx context.Context, step plan.Step) error {
	d := &detachment{lane: l, step: step, volume: step.Volume, machine: step.Death.Machine, force: step.Type == report.ForceDetachDisk}
	if d.force && !l.detachStuck {
		return needless("no detach is stuck")
	}
	if _, err := l.awaitDriver(ctx, d.volume); err != nil {
		return err
	}
	advance := func() (bool, error) { return d.advance(ctx) }
	patience := pendingPatience
	if d.volume.Traits.CanForce {
		patience += sendWindow
	}
	done, err := poll(ctx, cloudPoll, patience, advance)
	if !done && err == nil && d.claim != nil {
		// The wait for an earlier claim does not count against this one.
		claim, _ := state.DetachClaimFrom(d.claim)
		done, err = poll(ctx, cloudPoll, patience-time.Since(claim.Since), advance)
	}
	switch {
	case done || err != nil:
		return err
	case d.sent:
		return errors.Join(errors.New("the detach was sent and has not finished; no second one is sent while it is pending"), d.sendErr)
	}
	return postponed("an operation on the disk is still pending, and no second one is sent")
}

func (d *detachment) query() providers.Query {
	return providers.Query{Disks: []providers.DiskID{d.volume.Disk}, Near: []providers.MachineID{d.machine}, Operations: true}
}

// advance looks at the disk and its claim, and does what they call for.
func (d *detachment) advance(ctx context.Context) (done bool, err error) {
	inventory, err := d.readCloud(ctx, d.step, d.query())
	if err != nil && d.sent && ctx.Err() == nil {
		return false, nil // the request is out; keep looking for its effect
	}
	if err != nil {
		return false, err
	}
	disk, read := inventory.Disks[d.volume.Disk]
	holder, held := proof.HolderOf(disk, d.machine)
	switch {
	case !read || disk.NotFound || proof.Holds(disk, ""):
		return false, halted(fmt.Sprintf("the cloud no longer says who holds disk %s", d.volume.Disk))
	case !held && d.mayBePending(disk):
		return false, nil
	case !held:
		return true, d.finish(ctx)
	}
	d.hindered = true
	if !holder.Detaching {
		d.pendingSince = time.Time{}
	} else if d.pendingSince.IsZero() {
		d.pendingSince = time.Now()
	}
	lease, claim, err := d.readClaim(ctx, d.volume)
	if err != nil || !claim.Expired(time.Now()) {
		return false, err
	}
	switch {
	case holder.Detaching && d.volume.Traits.CanForce:
		return d.whileStuck(ctx, lease, claim)
	case disk.Busy || holder.Detaching:
		return false, nil
	case d.sent:
		return false, errors.Join(errors.New("the detach had no effect"), d.sendErr)
	case d.force:
		return false, halted("the stuck detach has ended, and the disk is still attached")
	}
	return d.send(ctx, lease)
}

// mayBePending keeps the claim while the cloud may still be at work on this step's request.
// The operation could also be the next attach, so the wait ends with the claim.
func (d *detachment) mayBePending(disk providers.Disk) bool {
	if !d.sent || !disk.Busy {
		return false
	}
	claim, _ := state.DetachClaimFrom(d.claim)
	return !claim.Expired(time.Now())
}

// whileStuck deals with a detach that has begun, and for which no claim is in force.
// Only the cloud dates it: a claim's request may never have gone out.
func (d *detachment) whileStuck(ctx context.Context, lease *coordinationv1.Lease, claim state.DetachClaim) (done bool, err error) {
	since, dated := d.pendingSince, claim.Pending && claim.Machine == d.machine && time.Since(claim.Since) <= claimMemory
	if dated {
		since = claim.Since
	}
	switch {
	case dated && claim.Forced:
		return false, errors.New("even a forced detach has not finished; only the cloud's support can free the disk")
	case d.force:
		return d.send(ctx, lease)
	case time.Since(since) >= forceAfter:
		d.detachStuck = true
		if d.sent {
			return true, underWay("sent, and stuck for a minute")
		}
		return true, needless("a detach has been stuck for a minute")
	case dated || d.sent:
		return false, nil
	}
	// This invocation may end before the minute does.
	if err := d.claimFor(ctx, lease, state.DetachClaim{Since: since, Lasts: claimLife, Pending: true}); !errors.Is(err, errClaimTaken) {
		return false, err
	}
	return false, nil
}

func (d *detachment) claimFor(ctx context.Context, seen *coordinationv1.Lease, claim state.DetachClaim) error {
	claim.Cloud, claim.Disk, claim.Machine = d.volume.Cloud, d.volume.Disk, d.machine
	return d.writeClaim(ctx, seen, claim)
}

// send claims the disk first, so that the proof is younger than any other detach.
func (d *detachment) send(ctx context.Context, seen *coordinationv1.Lease) (done bool, err error) {
	if err := d.unpaused(ctx); err != nil {
		return false, err
	}
	if quiet, err := d.quietElsewhere(ctx); !quiet {
		return false, err
	}
	// However slow the claim and the reads are, the request must go out early in the claim's life.
	claimed, cancel := context.WithTimeoutCause(ctx, sendWindow, errStaleProof)
	defer cancel()
	if err := d.claimFor(ctx, seen, state.DetachClaim{Since: time.Now(), Lasts: claimLife, Pending: d.force}); errors.Is(err, errClaimTaken) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err = d.outlastLag(claimed); err == nil {
		err = d.proven(claimed, d.step, d.query(), func(fresh context.Context, inventory providers.Inventory) error {
			if !d.stillHeld(inventory) {
				return nil
			}
			if quiet, err := d.stillQuiet(fresh); !quiet {
				return err
			}
			return d.request(ctx, inventory)
		})
	}
	switch {
	case !d.sent:
		d.releaseClaim(ctx)
	case d.force && d.sendErr == nil:
		// Not before: a crash would leave a claim that rules out the force for good.
		// If this write fails, it is sent once more, to the same dead machine.
		_ = d.claimFor(ctx, d.claim, state.DetachClaim{Since: time.Now(), Lasts: claimLife, Pending: true, Forced: true})
	}
	if errors.Is(err, providers.ErrNotDone) && d.overtaken(ctx) {
		return false, nil
	}
	if err != nil || !d.sent {
		return false, err
	}
	return d.advance(ctx)
}

// notTheDriversTurn halts a detach that was planned because the driver had none to make, if it has now.
func (d *detachment) notTheDriversTurn(ctx context.Context) error {
	if d.volume.AwaitDriver || d.volume.Attachment.Name == "" {
		return nil
	}
	attachment, err := d.attachments.get(ctx, d.volume.Attachment)
	if attachment != nil && attachment.DeletionTimestamp != nil {
		return halted("the attachment has been deleted meanwhile, so the driver goes first")
	}
	return err
}

func (d *detachment) stillHeld(inventory providers.Inventory) bool {
	disk := inventory.Disks[d.volume.Disk]
	holder, held := proof.HolderOf(disk, d.machine)
	return held && (d.force || !disk.Busy && !holder.Detaching)
}

func (d *detachment) request(ctx context.Context, inventory providers.Inventory) error {
	disk := inventory.Disks[d.volume.Disk]
	switch holder, _ := proof.HolderOf(disk, d.machine); {
	case holder.Boot:
		return halted("it is the machine's boot disk")
	case len(disk.Holders) > 1 && !d.volume.Traits.DetachNamesMachine:
		return halted("the disk has several holders, and this cloud's detach cannot name one")
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	client, err := d.clouds[d.volume.Cloud].Client(ctx)
	if err != nil {
		return err
	}
	err = client.Detach(ctx, providers.Detach{Disk: disk, Machine: inventory.Machines[d.machine], Force: d.force})
	if errors.Is(err, providers.ErrNotDone) {
		return err
	}
	d.sent, d.sendErr, d.detached = true, err, err == nil
	return nil
}

// overtaken reports whether a refusal came from somebody else's detach.
func (d *detachment) overtaken(ctx context.Context) bool {
	inventory, err := d.readCloud(ctx, d.step, d.query())
	return err == nil && !d.stillHeld(inventory)
}

// finish settles the claim once the disk is off the machine.
func (d *detachment) finish(ctx context.Context) error {
	if !d.sent {
		d.releaseClaim(ctx)
		return needless("the disk is off that machine")
	}
	if d.sendErr != nil {
		return nil // the request may still arrive, so its claim has to run out
	}
	if d.volume.Traits.DetachNamesMachine {
		d.releaseClaim(ctx)
		return nil
	}
	driverActs, err := d.awaitDriver(ctx, d.volume)
	switch {
	case err != nil:
	case driverActs:
		// A call of the driver's may be in flight too. If this write fails, the longer claim stands.
		_ = d.claimFor(ctx, d.claim, state.DetachClaim{Since: time.Now(), Lasts: plan.DriverPatience})
	default:
		d.releaseClaim(ctx)
	}
	return nil
}
