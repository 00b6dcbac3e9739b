package linode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/providers"
)

const wantedToken = tokenSetting + " must give an unrestricted user's token with the scopes" +
	" linodes:read_write, volumes:read_write and, for quicker repairs and fencing, events:read_only"

// errRestricted is why something that was not found may yet exist.
var errRestricted = fmt.Errorf("%w: the token's user is restricted, and does not see everything: %s", providers.ErrCredentials, wantedToken)

type access struct {
	// grants is nil for an unrestricted user.
	grants *linodego.UserGrants
	// scopes is empty if the API did not say.
	scopes []string
}

// access goes below the SDK's GrantsList, which hides the status and the headers.
func (c *client) access(ctx context.Context) (access, error) {
	response, err := c.api.R(ctx).Get("profile/grants")
	if err == nil && response.IsError() {
		err = linodego.NewError(response)
	}
	if err != nil {
		return access{}, fmt.Errorf("read the user's grants: %w", classify(ctx, err))
	}
	result := access{scopes: strings.Fields(strings.ReplaceAll(response.Header().Get("X-OAuth-Scopes"), ",", " "))}
	if response.StatusCode() == http.StatusNoContent {
		return result, nil
	}
	result.grants = &linodego.UserGrants{}
	if err := json.Unmarshal(response.Body(), result.grants); err != nil {
		return access{}, fmt.Errorf("read the user's grants: %w", err)
	}
	return result, nil
}

// seesEverything returns nil only if the API vouches for it.
func (c *client) seesEverything(ctx context.Context) error {
	access, err := c.access(ctx)
	if err == nil && access.grants != nil {
		return errRestricted
	}
	return err
}

func (c *client) CheckDetach(ctx context.Context, request providers.Detach) error {
	return c.check(ctx, request.Machine.ID, request.Disk.ID, "linodes:read_write", "volumes:read_write")
}

func (c *client) CheckPower(ctx context.Context, request providers.Power) error {
	return c.check(ctx, request.Machine.ID, "", "linodes:read_write", "events:read_only")
}

// check asks whether the token has the scopes, and may change the machine and any disk.
func (c *client) check(ctx context.Context, machine providers.MachineID, disk providers.DiskID, scopes ...string) error {
	access, err := c.access(ctx)
	if err != nil {
		return fmt.Errorf("linode: %w", err)
	}
	if len(access.scopes) == 0 {
		return errors.New("linode: the API did not tell the token's scopes")
	}
	var missing []string
	for _, scope := range scopes {
		if !access.hasScope(scope) {
			missing = append(missing, "the scope "+scope)
		}
	}
	if access.grants != nil && !mayWrite(access.grants.Linode, string(machine)) {
		missing = append(missing, "a read_write grant on Linode "+string(machine))
	}
	if access.grants != nil && disk != "" && !mayWrite(access.grants.Volume, string(disk)) {
		missing = append(missing, "a read_write grant on volume "+string(disk))
	}
	if len(missing) > 0 {
		return fmt.Errorf("linode: %w: the token lacks %s", providers.ErrCredentials, strings.Join(missing, " and "))
	}
	return nil
}

func (a access) hasScope(scope string) bool {
	area, _, _ := strings.Cut(scope, ":")
	return slices.ContainsFunc(a.scopes, func(held string) bool {
		return held == "*" || held == scope || held == area+":read_write" || held == area+":*"
	})
}

func mayWrite(grants []linodego.GrantedEntity, id string) bool {
	return slices.ContainsFunc(grants, func(grant linodego.GrantedEntity) bool {
		return strconv.Itoa(grant.ID) == id && grant.Permissions == linodego.AccessLevelReadWrite
	})
}
