// Package linode is the provider for Linode instances and Block Storage volumes.
package linode

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
)

const tokenSetting = "LINODE_TOKEN or LINODE_API_TOKEN_FILE"

// Config says how to reach one account.
type Config struct {
	// Token is a personal access token.
	Token string
	// TokenFile holds the token if Token is empty. It is read for each request.
	TokenFile string
	// Endpoint defaults to https://api.linode.com. It may end in the API's version.
	Endpoint string
	// APIVersion applies if Endpoint has none, and defaults to v4.
	APIVersion string
	// CAFile holds the PEM certificates to trust instead of the system's.
	CAFile string
}

// New returns a provider that takes no setting from the environment.
func New(config Config) providers.Provider {
	return provider{config: func() Config { return config }}
}

// FromEnv returns a provider that reads LINODE_TOKEN, LINODE_API_TOKEN_FILE,
// LINODE_URL, LINODE_API_VERSION and LINODE_CA when it connects.
func FromEnv() providers.Provider {
	return provider{config: func() Config {
		return Config{
			Token:      os.Getenv(linodego.APIEnvVar),
			TokenFile:  os.Getenv("LINODE_API_TOKEN_FILE"),
			Endpoint:   os.Getenv(linodego.APIHostVar),
			APIVersion: os.Getenv(linodego.APIVersionVar),
			CAFile:     os.Getenv(linodego.APIHostCert),
		}
	}}
}

type provider struct{ config func() Config }

func (provider) Traits() providers.Traits {
	return providers.Traits{
		Name:         "linode",
		Drivers:      []string{"linodebs.csi.linode.com"},
		LocksMachine: true,
		// Until then the driver repeats a refused detach, without looking at the holder again.
		DriverTimeout:         30 * time.Second,
		DriverDetachesBlindly: true,
		DriverBusy:            []string{busyReason},
		Credentials:           tokenSetting,
	}
}

func (provider) ParseProviderID(providerID string) (providers.MachineID, error) {
	id, ok := strings.CutPrefix(providerID, "linode://")
	if !ok {
		return "", providers.ErrNotMine
	}
	return numbered.Canonical[providers.MachineID]("Linode id in the providerID", id)
}

func (provider) ParseNodeID(nodeID string) (providers.MachineID, error) {
	return numbered.Canonical[providers.MachineID]("CSI node id", nodeID)
}

// ParseVolumeHandle refuses a bare number too: the driver hashes any handle
// without a dash into an unrelated id, so the two would mean different volumes.
func (provider) ParseVolumeHandle(handle string) (providers.DiskID, error) {
	id, _, ok := strings.Cut(handle, "-")
	if !ok {
		return "", fmt.Errorf("volume handle: %.64q is not of the form <id>-<label>", handle)
	}
	return numbered.Canonical[providers.DiskID]("id in the volume handle", id)
}

func (provider) DetachCommand(disk providers.DiskID, _ providers.MachineID) []string {
	return []string{"linode-cli", "volumes", "detach", string(disk)}
}

func (p provider) Connect(_ context.Context, onCall func()) (providers.Client, error) {
	api, err := newAPI(p.config(), onCall)
	if err != nil {
		return nil, fmt.Errorf("linode: %w", err)
	}
	return &client{api: api}, nil
}
