package safety

import (
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
)

func TestTheInequalitiesThatSafetyRestsOn(t *testing.T) {
	for _, cloud := range []providers.Traits{{}, {ReadLag: 8 * time.Second}, {DriverTimeout: 30 * time.Second}} {
		for why, holds := range map[string]bool{
			"a permit ends before a machine that just started can mount":   readLag(cloud)+PermitLife(cloud) < BootTime,
			"a permit leaves time for a read and a write":                  PermitLife(cloud) >= 5*time.Second,
			"a second read outlasts the cloud's lag":                       LagWait(cloud) > readLag(cloud),
			"a detach can wait out the lag and still be proven and sent":   LagWait(cloud)+PermitLife(cloud) <= SendWindow,
			"the last detach under a lock shows before the lock expires":   SendWindow+DetachShowsWithin+2*TimestampStep <= LockLife,
			"a step outwaits another invocation's lock":                    PendingWait > LockLife+TimestampStep,
			"a lock is remembered for longer than a force waits":           LockMemory > LockLife+ForceAfter,
			"the lock that covers a driver's call is no longer than ours":  DriverTimeout(cloud) <= LockLife,
			"no successor can mount within a gap between reads of a name":  NodePollGap < BootTime,
			"a power cycle is shorter than a stopped machine's silence":    BootTime+MissedHeartbeat <= StoppedSilence,
			"a missing first Lease is judged while the Node counts as new": FirstLeaseDelay+StoppedSilence < NewNodeAge,
			"a silence that was watched from its start delays no fence":    MissedHeartbeat+TimestampStep+FenceWatch <= StoppedSilence,
			"a busy driver gets longer than one that says nothing":         BusyDriverTurn > DriverTurn,
			"a power-off is given up no later than the cooldown ends":      LateStop <= FenceCooldown,
		} {
			if !holds {
				t.Errorf("with %+v it is not so that %s", cloud, why)
			}
		}
	}
}
