package azure

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"sigs.k8s.io/yaml"

	"github.com/unmoor/unmoor/internal/base/textio"
	"github.com/unmoor/unmoor/providers"
)

const fileVariable = "AZURE_CREDENTIAL_FILE"

// settings has the keys of the CSI driver's azure.json.
type settings struct {
	Cloud                   string `json:"cloud"`
	ResourceManagerEndpoint string `json:"resourceManagerEndpoint"`
	SubscriptionID          string `json:"subscriptionId"`
	ResourceGroup           string `json:"resourceGroup"`
	TenantID                string `json:"tenantId"`
	ClientID                string `json:"aadClientId"`

	UseWorkloadIdentity bool   `json:"useFederatedWorkloadIdentityExtension"`
	TokenFile           string `json:"aadFederatedTokenFile"`
	UseManagedIdentity  bool   `json:"useManagedIdentityExtension"`
	ManagedIdentity     string `json:"userAssignedIdentityID"`
	Secret              string `json:"aadClientSecret"`
	Certificate         string `json:"aadClientCertPath"`
	CertificatePassword string `json:"aadClientCertPassword"`
}

func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func configFromEnv() (Config, error) {
	config, err := readSettings()
	if err != nil && !errors.Is(err, providers.ErrCredentials) {
		err = fmt.Errorf("%w: %w", providers.ErrCredentials, err)
	}
	return config, err
}

// readSettings lets each variable override the file.
func readSettings() (config Config, err error) {
	var s settings
	if path := env(fileVariable); path != "" {
		content, err := textio.ReadSetting(fileVariable, path)
		if err != nil {
			return config, err
		}
		// The driver reads it as YAML too. The parser's errors quote the text.
		if yaml.Unmarshal(content, &s) != nil {
			return config, errors.New("the file that " + fileVariable + " names is not in the form of azure.json")
		}
	}
	config.Subscription = cmp.Or(env("AZURE_SUBSCRIPTION_ID"), s.SubscriptionID)
	config.ResourceGroup = cmp.Or(env("AZURE_RESOURCE_GROUP"), s.ResourceGroup)
	if config.Cloud, err = s.cloud(); err != nil {
		return config, err
	}
	config.Credential, err = s.credential(config.Cloud)
	return config, err
}

func (s settings) cloud() (cloud.Configuration, error) {
	known, ok := map[string]cloud.Configuration{
		"": cloud.AzurePublic, "azurecloud": cloud.AzurePublic, "azurepubliccloud": cloud.AzurePublic, "azurechinacloud": cloud.AzureChina,
		"azureusgovernment": cloud.AzureGovernment, "azureusgovernmentcloud": cloud.AzureGovernment,
	}[strings.ToLower(cmp.Or(env("AZURE_ENVIRONMENT"), s.Cloud))]
	if !ok {
		return known, errors.New("AZURE_ENVIRONMENT (cloud) must be AzurePublicCloud, AzureChinaCloud or AzureUSGovernmentCloud")
	}
	manager := known.Services[cloud.ResourceManager]
	manager.Endpoint = cmp.Or(env("AZURE_RESOURCE_MANAGER_ENDPOINT"), s.ResourceManagerEndpoint, manager.Endpoint)
	return cloud.Configuration{
		ActiveDirectoryAuthorityHost: cmp.Or(env("AZURE_AUTHORITY_HOST"), known.ActiveDirectoryAuthorityHost),
		Services:                     map[cloud.ServiceName]cloud.ServiceConfiguration{cloud.ResourceManager: manager},
	}, nil
}
