// Package azure is the provider for Azure's virtual machines and managed disks.
//
// It takes credentials and the request pipeline from the Azure SDK, but not the
// generated compute client: that reads an empty reply as a free disk, and sends
// an API version that is newer than any of which a reply is on record.
package azure

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"

	"github.com/unmoor/unmoor/providers"
)

const credentialsHint = "a workload identity, AZURE_CREDENTIAL_FILE, or AZURE_TOKEN_CREDENTIALS=AzureCLICredential"

// Config says how to reach Azure Resource Manager.
type Config struct {
	Credential azcore.TokenCredential
	// Cloud is Azure's public cloud if left empty.
	Cloud cloud.Configuration
	// Subscription and ResourceGroup are where the nodes' VMs are. The CSI driver
	// knows a VM only by name, so without them that of a deleted Node may not be found.
	Subscription, ResourceGroup string
	// Transport is http.DefaultTransport if nil.
	Transport http.RoundTripper
}

// New returns a provider that reads no environment.
func New(config Config) providers.Provider {
	return provider{func() (Config, error) { return config, nil }}
}

// FromEnv returns a provider that uses the Azure SDK's variables, and the CSI
// driver's configuration file.
func FromEnv() providers.Provider { return provider{configFromEnv} }

type provider struct {
	config func() (Config, error)
}

func (provider) Traits() providers.Traits {
	return providers.Traits{
		Name:               "azure",
		Drivers:            []string{"disk.csi.azure.com"},
		DetachNamesMachine: true,
		AttachTakesDisk:    true,
		// Azure lets a second operation on a VM cancel the first, so they must take turns.
		LocksMachine:  true,
		DriverTimeout: 20 * time.Minute,
		Credentials:   credentialsHint,
	}
}

func (p provider) Connect(_ context.Context, onCall func()) (providers.Client, error) {
	config, err := p.config()
	if err != nil {
		return nil, err
	}
	if config.Credential == nil {
		return nil, fmt.Errorf("%w: set up %s", providers.ErrNoCredentials, credentialsHint)
	}
	c := &client{}
	if config.ResourceGroup != "" {
		if c.home, err = parseGroup(config.Subscription, config.ResourceGroup); err != nil {
			return nil, fmt.Errorf("%w: %w", providers.ErrCredentials, err)
		}
	}
	if c.api, err = newAPI(config, onCall); err != nil {
		return nil, fmt.Errorf("%w: %w", providers.ErrCredentials, err)
	}
	return c, nil
}

type client struct {
	*api
	// home is the configured resource group, if any.
	home   group
	budget budget
}
