package linodefront

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/jsonfront"
)

// User is who the token belongs to. The zero value may do everything.
type User struct {
	// Scopes are the token's, such as "volumes:read_only". None means all.
	Scopes []string
	// Grants, if not nil, restricts the user to these machines and disks. The
	// rest answer 404, the more dangerous of the two replies that Linode may give.
	Grants map[int64]linodego.GrantPermissionLevel
}

// SetUser changes what the token may do.
func (f *Front) SetUser(user User) { f.user.Store(&user) }

func (u *User) scopeHeader() string { return cmp.Or(strings.Join(u.Scopes, " "), "*") }

func (u *User) sees(num int64) bool { return u.Grants == nil || u.Grants[num] != "" }

func (u *User) changes(num int64) bool {
	return u.Grants == nil || u.Grants[num] == linodego.AccessLevelReadWrite
}

func (f *Front) scoped(handler jsonfront.Handler, scopes ...string) jsonfront.Handler {
	return func(r *http.Request) (int, any) {
		held := f.user.Load().Scopes
		for _, scope := range scopes {
			if len(held) > 0 && !slices.Contains(held, scope) && !slices.Contains(held, strings.Replace(scope, "read_only", "read_write", 1)) {
				return http.StatusUnauthorized, errorBody("Your OAuth token is not authorized to use this endpoint.")
			}
		}
		return handler(r)
	}
}

func (f *Front) grants(*http.Request) (int, any) {
	user := f.user.Load()
	if user.Grants == nil {
		return http.StatusNoContent, nil
	}
	var grants linodego.UserGrants
	for _, machine := range f.machines() {
		grants.Linode = append(grants.Linode, linodego.GrantedEntity{ID: int(machine.Num), Permissions: user.Grants[machine.Num]})
	}
	for _, disk := range f.disks() {
		grants.Volume = append(grants.Volume, linodego.GrantedEntity{ID: int(disk.Num), Permissions: user.Grants[disk.Num]})
	}
	return http.StatusOK, grants
}

func (f *Front) machines() []cloud.Machine {
	return slices.DeleteFunc(f.account.Machines(), func(machine cloud.Machine) bool { return !f.user.Load().sees(machine.Num) })
}

func (f *Front) disks() []cloud.Disk {
	return slices.DeleteFunc(f.account.Disks(), func(disk cloud.Disk) bool { return !f.user.Load().sees(disk.Num) })
}

func (f *Front) machine(r *http.Request) (cloud.Machine, bool) {
	machine, ok := f.account.Machine(jsonfront.PathID(r))
	return machine, ok && f.user.Load().sees(machine.Num)
}

func (f *Front) disk(r *http.Request) (cloud.Disk, bool) {
	disk, ok := f.account.Disk(jsonfront.PathID(r))
	return disk, ok && f.user.Load().sees(disk.Num)
}
