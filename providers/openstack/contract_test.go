package openstack_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/providers/openstack"
	"github.com/unmoor/unmoor/test/lab/fronts/openstackfront"
)

const uuid = "0f3a9c52-7d41-4b8e-a6c0-5e92d1b7f384"

var uuids = contract.IDForms{
	Good:      map[string]string{uuid: uuid, strings.ToUpper(uuid): uuid},
	Malformed: []string{"", "worker-1", "detail", uuid + "\n", uuid + "/action", uuid[1:], strings.ReplaceAll(uuid, "-", "")},
}

var description = contract.Cloud{
	States: map[string]providers.State{
		"ACTIVE":                 providers.Running,
		"ACTIVE,image_uploading": providers.Running,
		"SHUTOFF":                providers.Stopped,
		"SHELVED":                providers.Stopped,
		"SHELVED_OFFLOADED":      providers.Stopped,
		"SHELVED_OFFLOADED,,0":   providers.Stopped,
		"SOFT_DELETED":           providers.Stopped,

		"ACTIVE,powering-off":          providers.Unknown,
		"ACTIVE,deleting":              providers.Unknown,
		"ACTIVE,shelving":              providers.Unknown,
		"ACTIVE,,4":                    providers.Unknown,
		"SHUTOFF,powering-on":          providers.Unknown,
		"SHUTOFF,reboot_started_hard":  providers.Unknown,
		"SHUTOFF,,1":                   providers.Unknown,
		"SHUTOFF,,0":                   providers.Unknown,
		"SHELVED,unshelving":           providers.Unknown,
		"SHELVED_OFFLOADED,spawning":   providers.Unknown,
		"SHELVED_OFFLOADED,unshelving": providers.Unknown,
		"SOFT_DELETED,restoring":       providers.Unknown,
		"SOFT_DELETED,,1":              providers.Unknown,
		"DELETED":                      providers.Unknown,
		"ERROR,,4":                     providers.Unknown,
		"BUILD":                        providers.Unknown,
		"REBUILD":                      providers.Unknown,
		"REBOOT":                       providers.Unknown,
		"HARD_REBOOT":                  providers.Unknown,
		"PASSWORD":                     providers.Unknown,
		"MIGRATING":                    providers.Unknown,
		"RESIZE":                       providers.Unknown,
		"VERIFY_RESIZE,,4":             providers.Unknown,
		"REVERT_RESIZE":                providers.Unknown,
		"PAUSED":                       providers.Unknown,
		"SUSPENDED":                    providers.Unknown,
		"RESCUE":                       providers.Unknown,
		"UNKNOWN":                      providers.Unknown,
	},
	Terminated:    providers.Gone,
	MissingMayRun: true,
	ProviderIDs: contract.IDForms{
		Good:      map[string]string{"openstack:///" + uuid: uuid, "openstack://RegionOne/" + strings.ToUpper(uuid): uuid},
		Foreign:   []string{"", uuid, "hcloud://42"},
		Malformed: []string{"openstack://", "openstack:///", "openstack://" + uuid, "openstack:///worker-1", "openstack:///a/" + uuid},
	},
	NodeIDs:       uuids,
	VolumeHandles: uuids,
	PageSize:      200,
	Secrets:       []string{openstackfront.CredentialSecret, openstackfront.TokenPrefix},
	SharedDisks:   true,
	OneRoundTrip:  true,
}

func TestContract(t *testing.T) { contract.Run(t, openstackfront.Start, description) }

// An id becomes part of a URL's path, so it may hold none of a URL's syntax.
func FuzzIDs(f *testing.F) {
	contract.FuzzIDs(f, openstack.New(openstack.Config{}), description, func(_, id string) bool {
		return len(id) == len(uuid) && url.PathEscape(id) == id && strings.ToLower(id) == id
	})
}
