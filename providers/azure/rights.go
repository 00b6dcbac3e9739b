package azure

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/providers"
)

const permissionsAPIVersion = "2022-04-01"

// permission is what one role gives the caller.
type permission struct{ Actions, NotActions []string }

func (p permission) allows(action string) bool {
	matches := func(pattern string) bool {
		matched, _ := regexp.MatchString(`(?i)^`+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`)+`$`, action)
		return matched
	}
	return slices.ContainsFunc(p.Actions, matches) && !slices.ContainsFunc(p.NotActions, matches)
}

func (c *client) CheckDetach(ctx context.Context, request providers.Detach) error {
	return c.check(ctx, request.Machine, detachAction)
}

func (c *client) CheckPower(ctx context.Context, request providers.Power) error {
	return c.check(ctx, request.Machine, stopAction, startAction)
}

// check sees the caller's roles, but not a deny assignment or a lock.
func (c *client) check(ctx context.Context, machine providers.Machine, actions ...string) error {
	ref, err := parseVM(string(machine.ID))
	if err != nil {
		return err
	}
	// Roles are assigned to a scale set, and not to its instances.
	scope, kind := ref.path(), "Microsoft.Compute/virtualMachines/"
	if ref.fleet.set != "" {
		scope, kind = strings.TrimSuffix(ref.fleet.path(), "/virtualmachines"), "Microsoft.Compute/virtualMachineScaleSets/virtualMachines/"
	}
	permissions, err := list[permission](ctx, c.api, linkTo(scope+"/providers/microsoft.authorization/permissions", permissionsAPIVersion, nil))
	if err != nil {
		return fmt.Errorf("list the caller's permissions: %w", err)
	}
	for _, action := range actions {
		needed := kind + action + "/action"
		if !slices.ContainsFunc(permissions, func(p permission) bool { return p.allows(needed) }) {
			return fmt.Errorf("%w: no role allows %s on %s", providers.ErrCredentials, needed, scope)
		}
	}
	return nil
}
