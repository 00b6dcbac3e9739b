package azure

import (
	"context"
	"net/url"
	"time"

	"github.com/unmoor/unmoor/providers"
)

const (
	stopAction  = "powerOff"
	startAction = "start"

	// longestBoot is how long after an operation the VM may be booting because of it.
	longestBoot = 10 * time.Minute
)

// addPower answers Query.Power. Azure dates only a VM's last operation, and does not say
// whether that was a start or, say, an attach. So each counts as a start until a boot would
// be over. If it counted for ever, one attach after a hang would rule out the fence.
func (v *vm) addPower(machine *providers.Machine, now time.Time) {
	_, last := v.status("provisioningstate")
	if machine.StartedAt = last; now.Sub(last) > longestBoot {
		machine.StartedAt = v.Properties.TimeCreated
	}
	// A restart reads as running throughout, and any operation hides the date of the one before.
	machine.Busy = v.busy() || v.goingDown() || v.power() == "starting" || v.power() == "running" && last.IsZero()
	if v.canHibernate() {
		machine.CannotStop = "it can hibernate, so only a deallocation would prove it dead"
	}
}

// PowerOff leaves the VM on its host, so that it keeps its local disks and can start again.
func (c *client) PowerOff(ctx context.Context, request providers.Power) error {
	ref, found, err := c.lastLook(ctx, request.Machine)
	if err != nil {
		return err
	}
	switch now := found.machine(ref, providers.Query{Power: true}, c.now()); {
	case now.CannotStop != "":
		return notDone("virtual machine %s cannot be stopped: %s", ref.id(), now.CannotStop)
	case now.Busy:
		// Azure would not refuse ours, but cancel the other.
		return providers.ErrBusy
	case now.StartedAt.After(request.Machine.StartedAt):
		return notDone("virtual machine %s has had another operation, which may have been a start", ref.id())
	}
	_, err = c.post(ctx, ref, stopAction, url.Values{"skipShutdown": {"true"}}, nil, request.NotAfter)
	return err
}

func (c *client) PowerOn(ctx context.Context, request providers.Power) error {
	ref, now, err := c.lastLook(ctx, request.Machine)
	if err != nil {
		return err
	}
	// A start would cancel a detach, and the VM would come up with that disk.
	if now.busy() {
		return providers.ErrBusy
	}
	if state, words := now.state(); state != providers.Stopped {
		return notDone("virtual machine %s is now %s", ref.id(), words)
	}
	_, err = c.post(ctx, ref, startAction, nil, nil, request.NotAfter)
	return err
}
