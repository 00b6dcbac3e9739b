package vsphere

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/providers"
)

var (
	_ providers.PowerController = (*client)(nil)
	_ providers.PowerChecker    = (*client)(nil)
)

func (c *client) PowerOff(ctx context.Context, request providers.Power) error {
	allow := func(target *vm) error {
		if why := target.cannotStop(); why != "" {
			return errors.New(why)
		}
		if target.bootTime().After(request.Machine.StartedAt) {
			return errors.New("it has been started since it was read")
		}
		return nil
	}
	err := c.write(ctx, request.Machine, request.NotAfter, allow, func(s *session, vm reference) error {
		_, err := methods.PowerOffVM_Task(ctx, s.vim, &types.PowerOffVM_Task{This: vm})
		return err
	})
	if err != nil {
		return fmt.Errorf("vsphere: powering off VM %s: %w", request.Machine.ID, err)
	}
	return nil
}

// PowerOn insists on a VM that is off: the same call would resume a suspended
// one, with its disks still mounted.
func (c *client) PowerOn(ctx context.Context, request providers.Power) error {
	err := c.write(ctx, request.Machine, request.NotAfter, (*vm).requireOff, func(s *session, vm reference) error {
		_, err := methods.PowerOnVM_Task(ctx, s.vim, &types.PowerOnVM_Task{This: vm})
		return err
	})
	if err != nil {
		return fmt.Errorf("vsphere: powering on VM %s: %w", request.Machine.ID, err)
	}
	return nil
}

func (v *vm) requireOff() error {
	if state, status := v.state(); state != providers.Stopped {
		return fmt.Errorf("the VM is not known to be off: %s", status)
	}
	return nil
}

func (v *vm) bootTime() time.Time { return value[time.Time](v.object, "runtime.bootTime") }

func (v *vm) cannotStop() string {
	if doubt := v.outOfReach(); doubt != "" {
		return "vCenter cannot reach the VM: " + doubt
	}
	if v.text("runtime.powerState") == "suspended" {
		return "the VM is suspended"
	}
	return ""
}

func (v *vm) addPower(machine *providers.Machine) {
	machine.StartedAt, machine.CannotStop = v.bootTime(), v.cannotStop()
	machine.Busy = slices.ContainsFunc(v.tasks, func(t task) bool { return t.endsPower() || t.startsPower() })
}
