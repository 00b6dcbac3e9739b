package safety

import (
	"cmp"
	"time"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
)

// This file is the one table of the timings on which safety rests.
// timing_test.go holds the inequalities between them.

// What is assumed of the world.
const (
	// BootTime is the least that a machine needs from power-on to its first mount.
	BootTime = 16 * time.Second
	// DetachShowsWithin is how soon a detach takes effect or shows as pending.
	DetachShowsWithin = 30 * time.Second
	// FirstLeaseDelay is how long after registering a kubelet creates its Lease.
	FirstLeaseDelay = 10 * time.Second
	// TimestampStep is what the API server cuts its timestamps to.
	TimestampStep = time.Second

	defaultReadLag       = 5 * time.Second
	defaultDriverTimeout = 15 * time.Second
)

// How long a kubelet must be silent.
const (
	// MissedHeartbeat is enough when the machine is gone for good.
	MissedHeartbeat = wellknown.MissedHeartbeat
	// StoppedSilence is for a stopped machine, so that a power cycle moves nothing.
	StoppedSilence = 30 * time.Second
	// NewNodeAge is how long a missing Lease counts as a first one that never came.
	// By then the node controller has its own verdict.
	NewNodeAge = 2 * time.Minute
	// NodePollGap bounds the time between two reads of a deleted Node's name. Such
	// a Node has no Lease, so in a longer gap a replacement could come and go unseen.
	NodePollGap = 15 * time.Second
	// NewlyDown is how long a node that holds nothing counts towards the brake.
	NewlyDown = time.Hour
)

// How long the driver and Kubernetes get before unmoor steps in.
const (
	// DriverTurn is the driver's time for a detach that has not failed.
	DriverTurn = 15 * time.Second
	// BusyDriverTurn is its time while it only waits for a locked machine.
	BusyDriverTurn = time.Minute
	// ControllerTurn is Kubernetes' time to delete an attachment by itself. If it
	// does, it attaches elsewhere at once; if not, at its next check, within 60 s.
	ControllerTurn = 5 * time.Second
	// EvictionTurn is the taint manager's time to work off the deletions that
	// somebody's NoExecute taint has queued.
	EvictionTurn = 30 * time.Second
)

// The life of a cloud detach, and of the lock that announces it.
const (
	// LockLife is how long a detach counts as in flight though the cloud does not show it.
	LockLife = time.Minute
	// SendWindow is how long after taking the lock a detach may still be sent.
	SendWindow = 25 * time.Second
	// ReplyTimeout bounds the wait for the cloud's answer to a write.
	ReplyTimeout = 20 * time.Second
	// PendingWait is how long a step waits for a pending operation. It outlasts a lock.
	PendingWait = LockLife + 5*time.Second
	// ForceAfter is how long a plain detach must be stuck before it is forced.
	ForceAfter = time.Minute
	// LockMemory is how long an expired lock can date a detach that is still stuck.
	LockMemory = 15 * time.Minute
)

// Fencing.
const (
	// FenceWatch is how long one process must see a Lease stand still before it fences
	// unasked. A kubelet that could not reach the API server renews within that of its
	// return: a period of 10 s, and a back-off of up to 7 s.
	FenceWatch = 17 * time.Second
	// FenceAfterOutage is how long nothing is fenced unasked after the control plane was away.
	FenceAfterOutage = time.Minute
	// FenceCooldown is how long a node is not fenced again unasked, and how long a
	// power-off that shows no effect keeps the next fence waiting.
	FenceCooldown = time.Hour
	// LateStop is how long such a power-off is still expected once the node is back.
	LateStop = 10 * time.Minute
)

func readLag(cloud providers.Traits) time.Duration { return cmp.Or(cloud.ReadLag, defaultReadLag) }

// PermitLife is how long after asking the cloud a write may rest on its answer.
// A machine that started just too late to show has not mounted anything by then.
func PermitLife(cloud providers.Traits) time.Duration {
	return min(10*time.Second, BootTime-readLag(cloud)-time.Second)
}

// LagWait is how long to wait until a cloud's answers surely show an earlier change.
func LagWait(cloud providers.Traits) time.Duration { return 2 * readLag(cloud) }

// DriverTimeout is how long one of the driver's calls can still reach the cloud.
func DriverTimeout(cloud providers.Traits) time.Duration {
	return cmp.Or(cloud.DriverTimeout, defaultDriverTimeout)
}
