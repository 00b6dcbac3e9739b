package vsphere

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/providers"
)

// CheckDetach asks vCenter for the privileges that CnsDetachVolume needs.
// The datastore's is checked only if the disk is on the machine.
func (c *client) CheckDetach(ctx context.Context, request providers.Detach) error {
	err := c.withSession(ctx, func(s *session) error {
		target, err := s.readTarget(ctx, request.Machine)
		if err != nil {
			return err
		}
		// The API reference asks for the first. The driver's role, which makes the same call, has the second.
		if err := s.requireAny(ctx, target.ref, "VirtualMachine.Config.RemoveDisk", "VirtualMachine.Config.AddRemoveDevice"); err != nil {
			return err
		}
		if device, _ := target.disk(request.Disk.ID); device.datastore != nil {
			return s.requireAny(ctx, *device.datastore, "Datastore.FileManagement")
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("vsphere: %w", err)
	}
	return nil
}

// CheckPower asks for the privileges to stop and start the VM. The driver's role has neither.
func (c *client) CheckPower(ctx context.Context, request providers.Power) error {
	err := c.withSession(ctx, func(s *session) error {
		target, err := s.readTarget(ctx, request.Machine)
		if err != nil {
			return err
		}
		return errors.Join(
			s.requireAny(ctx, target.ref, "VirtualMachine.Interact.PowerOff"), s.requireAny(ctx, target.ref, "VirtualMachine.Interact.PowerOn"))
	})
	if err != nil {
		return fmt.Errorf("vsphere: %w", err)
	}
	return nil
}

func (s *session) requireAny(ctx context.Context, on reference, privileges ...string) error {
	granted, err := methods.HasPrivilegeOnEntity(ctx, s.vim, &types.HasPrivilegeOnEntity{
		This: *s.content.AuthorizationManager, Entity: on, SessionId: s.key, PrivId: privileges,
	})
	if err != nil {
		return err
	}
	if !slices.Contains(granted.Returnval, true) {
		return fmt.Errorf("%w: the vCenter user lacks the privilege %q on %s", providers.ErrCredentials, privileges[0], on)
	}
	return nil
}
