// Package openstack is the provider for Nova's servers and Cinder's volumes.
//
// It takes the login and the requests from gophercloud, but decodes replies itself:
// the SDK's types read a missing field as false, and an empty reply as a free volume.
package openstack

import (
	"context"
	"crypto/tls"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/unmoor/unmoor/providers"
)

const credentialsHint = "OS_CLOUD, OS_AUTH_URL with its OS_* variables, or OPENSTACK_CLOUD_CONFIG"

// Config says how to reach one project in one region.
type Config struct {
	// Auth is a login to Keystone v3 that is scoped to the cluster's project.
	Auth gophercloud.AuthOptions
	// Region may be empty if the catalogue has only one.
	Region string
	// Interface picks the catalogue's endpoints: public (the default), internal or admin.
	Interface string
	// TLS is Go's default if nil.
	TLS *tls.Config
}

// New returns a provider that reads no environment.
func New(config Config) providers.Provider {
	return provider{func() (Config, error) { return config, nil }}
}

// FromEnv returns a provider that uses clouds.yaml, the OS_* variables or the CSI
// driver's cloud.conf. It reads them for each login, so a rotated Secret needs no restart.
func FromEnv() providers.Provider { return provider{configFromEnv} }

type provider struct {
	config func() (Config, error)
}

func (provider) Traits() providers.Traits {
	return providers.Traits{
		Name:               "openstack",
		Drivers:            []string{"cinder.csi.openstack.org"},
		DetachNamesMachine: true,
		FreesDisksUnseen:   true,
		DriverTimeout:      3 * time.Minute,
		Credentials:        credentialsHint,
	}
}

var uuidForm = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func parseUUID[ID ~string](what, text string) (ID, error) {
	if id := strings.ToLower(text); uuidForm.MatchString(id) {
		return ID(id), nil
	}
	return "", fmt.Errorf("%s %q is not a UUID", what, text)
}

// ParseProviderID drops the region, which the CSI node id lacks. A server of
// another region reads as unknown.
func (provider) ParseProviderID(providerID string) (providers.MachineID, error) {
	place, mine := strings.CutPrefix(providerID, "openstack://")
	if !mine {
		return "", providers.ErrNotMine
	}
	_, id, found := strings.Cut(place, "/")
	if !found {
		return "", fmt.Errorf("providerID %q is not of the form openstack://[region]/<server's UUID>", providerID)
	}
	return parseUUID[providers.MachineID]("server id", id)
}

func (provider) ParseNodeID(nodeID string) (providers.MachineID, error) {
	return parseUUID[providers.MachineID]("server id", nodeID)
}

func (provider) ParseVolumeHandle(handle string) (providers.DiskID, error) {
	return parseUUID[providers.DiskID]("volume id", handle)
}

// DetachCommand pins an API version at which Nova refuses a shelved server, from
// which a detach can delete the volume.
func (provider) DetachCommand(disk providers.DiskID, machine providers.MachineID) []string {
	return []string{"openstack", "--os-compute-api-version", refusesShelved, "server", "remove", "volume", string(machine), string(disk)}
}

// Connect leaves the login to the first call, so that the client outlives a
// refused one and can keep from locking the account.
func (p provider) Connect(_ context.Context, onCall func()) (providers.Client, error) {
	if _, err := checked(p.config); err != nil {
		return nil, err
	}
	return &client{logins: newLogins(p.config, onCall)}, nil
}

type client struct {
	logins *logins
	ends   ends
}
