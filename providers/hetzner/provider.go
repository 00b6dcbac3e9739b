// Package hetzner is the provider for Hetzner Cloud servers and volumes.
package hetzner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
	"github.com/unmoor/unmoor/providers/internal/rest"
)

const tokenSetting = "HCLOUD_TOKEN or HCLOUD_TOKEN_FILE"

// Config says how to reach one project.
type Config struct {
	// Token is the project's API token.
	Token string
	// TokenFile holds the token if Token is empty. It is read for each request.
	TokenFile string
	// Endpoint defaults to https://api.hetzner.cloud/v1.
	Endpoint string
}

// New returns a provider that reads no setting from the environment.
func New(config Config) providers.Provider {
	return provider{config: func() Config { return config }}
}

// FromEnv returns a provider that reads HCLOUD_TOKEN, HCLOUD_TOKEN_FILE and
// HCLOUD_ENDPOINT when it connects.
func FromEnv() providers.Provider {
	return provider{config: func() Config {
		return Config{
			Token:     os.Getenv("HCLOUD_TOKEN"),
			TokenFile: os.Getenv("HCLOUD_TOKEN_FILE"),
			Endpoint:  os.Getenv("HCLOUD_ENDPOINT"),
		}
	}}
}

type provider struct{ config func() Config }

func (provider) Traits() providers.Traits {
	return providers.Traits{
		Name:         "hetzner",
		Drivers:      []string{"csi.hetzner.cloud"},
		LocksMachine: true,
		DriverBusy:   []string{"server is locked"},
		Credentials:  tokenSetting,
	}
}

func (provider) ParseProviderID(providerID string) (providers.MachineID, error) {
	id, ok := strings.CutPrefix(providerID, "hcloud://")
	// "bm-" is the old spelling of a dedicated server, which takes no volumes.
	if !ok || strings.HasPrefix(id, "bm-") {
		return "", providers.ErrNotMine
	}
	return numbered.Canonical[providers.MachineID]("server id in the providerID", id)
}

func (provider) ParseNodeID(nodeID string) (providers.MachineID, error) {
	return numbered.Canonical[providers.MachineID]("CSI node id", nodeID)
}

func (provider) ParseVolumeHandle(handle string) (providers.DiskID, error) {
	return numbered.Canonical[providers.DiskID]("volume handle", handle)
}

func (provider) DetachCommand(disk providers.DiskID, _ providers.MachineID) []string {
	return []string{"hcloud", "volume", "detach", string(disk)}
}

func (p provider) Connect(_ context.Context, onCall func()) (providers.Client, error) {
	config := p.config()
	token := rest.Token{Value: config.Token, File: config.TokenFile, Setting: tokenSetting, FileSetting: "HCLOUD_TOKEN_FILE"}
	if _, err := token.Read(); err != nil {
		return nil, fmt.Errorf("hetzner: %w", err)
	}
	endpoint, err := rest.ParseEndpoint(cmp.Or(config.Endpoint, hcloud.Endpoint), "HCLOUD_ENDPOINT")
	if err != nil {
		return nil, fmt.Errorf("hetzner: %w", err)
	}
	transport := &rest.Transport{Base: http.DefaultTransport, Token: token, OnCall: onCall, IsAPIError: isAPIError, Budget: &rest.Budget{}}
	return &client{budget: transport.Budget, api: hcloud.NewClient(
		hcloud.WithEndpoint(endpoint.String()),
		hcloud.WithApplication("unmoor", ""),
		hcloud.WithHTTPClient(&http.Client{Transport: transport}),
		// The SDK would repeat a detach too. The transport repeats only reads.
		hcloud.WithRetryOpts(hcloud.RetryOpts{MaxRetries: 0}),
	)}, nil
}

func isAPIError(body []byte) bool {
	var reply schema.ErrorResponse
	return json.Unmarshal(body, &reply) == nil && reply.Error.Code != ""
}
