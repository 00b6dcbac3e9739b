package vsphere

import (
	"context"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/providers"
)

// CheckDetach asks vCenter for the two privileges that CnsDetachVolume needs.
// The datastore's is checked only if the disk is on the machine.
func (c *client) CheckDetach(ctx context.Context, request providers.Detach) error {
	err := c.withSession(ctx, func(s *session) error {
		target, err := s.readTarget(ctx, request.Machine)
		if err != nil {
			return err
		}
		if err := s.require(ctx, "VirtualMachine.Config.RemoveDisk", target.ref); err != nil {
			return err
		}
		if device, _ := target.disk(request.Disk.ID); device.datastore != nil {
			return s.require(ctx, "Datastore.FileManagement", *device.datastore)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("vsphere: %w", err)
	}
	return nil
}

func (s *session) require(ctx context.Context, privilege string, on reference) error {
	granted, err := methods.HasPrivilegeOnEntity(ctx, s.vim, &types.HasPrivilegeOnEntity{
		This: *s.content.AuthorizationManager, Entity: on, SessionId: s.key, PrivId: []string{privilege},
	})
	if err != nil {
		return err
	}
	if !slices.Equal(granted.Returnval, []bool{true}) {
		return fmt.Errorf("%w: the vCenter user lacks the privilege %q on %s", providers.ErrCredentials, privilege, on)
	}
	return nil
}
