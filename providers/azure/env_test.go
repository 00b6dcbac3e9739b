package azure_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/azure"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/test/lab/fronts/azurefront"
)

// No case here may select a managed identity or az, which would leave loopback.
func TestSettings(t *testing.T) {
	const secret = "hunter2"
	file := func(content string) string {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AZURE_") {
			t.Setenv(name, "")
		}
	}
	unset := []string{"AZURE_TENANT_ID=", "AZURE_CLIENT_ID=", "AZURE_CLIENT_SECRET=", "AZURE_SUBSCRIPTION_ID=", "AZURE_RESOURCE_GROUP="}
	only := func(variables ...string) []string { return append(unset[:len(unset):len(unset)], variables...) }
	for name, each := range map[string]struct {
		env []string
		// complaint is part of the error, or empty if the settings work.
		complaint string
	}{
		"client secret":             {},
		"workload identity":         {env: []string{"AZURE_CLIENT_SECRET=", "AZURE_FEDERATED_TOKEN_FILE=" + file(azurefront.ClientSecret+"\n")}},
		"the driver's file":         {env: only("AZURE_CREDENTIAL_FILE=" + file(azurefront.DriverConfig()))},
		"a file saved on Windows":   {env: only("AZURE_CREDENTIAL_FILE=" + file("\ufeff"+azurefront.DriverConfig()+"\r\n"))},
		"variables before the file": {env: []string{"AZURE_CREDENTIAL_FILE=" + file(`{"aadClientSecret": "old", "resourceGroup": "old"}`)}},
		"nothing":                   {only(), "set up a workload identity"},
		"wrong secret":              {[]string{"AZURE_CLIENT_SECRET=" + secret}, "AADSTS7000215"},
		"no tenant":                 {[]string{"AZURE_TENANT_ID="}, "AZURE_TENANT_ID"},
		"no subscription":           {[]string{"AZURE_SUBSCRIPTION_ID="}, "AZURE_SUBSCRIPTION_ID"},
		"unknown cloud":             {[]string{"AZURE_ENVIRONMENT=AzureStackCloud"}, "AZURE_ENVIRONMENT"},
		"endpoint without TLS":      {[]string{"AZURE_RESOURCE_MANAGER_ENDPOINT=http://u:" + secret + "@127.0.0.1"}, "AZURE_RESOURCE_MANAGER_ENDPOINT"},
		"authority with a password": {[]string{"AZURE_AUTHORITY_HOST=https://u:" + secret + "@127.0.0.1"}, "AZURE_AUTHORITY_HOST"},
		"secret for a file":         {[]string{"AZURE_CREDENTIAL_FILE=" + secret}, "AZURE_CREDENTIAL_FILE"},
		"secret for a token file":   {[]string{"AZURE_FEDERATED_TOKEN_FILE=" + secret}, "AZURE_FEDERATED_TOKEN_FILE"},
		"secret for a certificate":  {[]string{"AZURE_CLIENT_SECRET=", "AZURE_CLIENT_CERTIFICATE_PATH=" + secret}, "AZURE_CLIENT_CERTIFICATE_PATH"},
		"broken file":               {only("AZURE_CREDENTIAL_FILE=" + file(`{"useManagedIdentityExtension": "`+secret+`"}`)), "azure.json"},
		"file without credentials":  {only("AZURE_CREDENTIAL_FILE=" + file(`{}`)), "no secret"},
		"pod without its label":     {only("AZURE_CREDENTIAL_FILE=" + file(`{"useFederatedWorkloadIdentityExtension": true}`)), "azure.workload.identity/use"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t, azurefront.Start)
			// A process reads SSL_CERT_FILE only once.
			usual := http.DefaultTransport
			http.DefaultTransport = a.front.Config().Transport
			t.Cleanup(func() { http.DefaultTransport = usual })
			contract.Setenv(t, append(a.front.Env(), each.env...)...)

			name := providers.MachineNamed(a.machine.Name)
			var got providers.Inventory
			client, err := azure.FromEnv().Connect(t.Context(), func() {})
			if err == nil {
				got, err = client.Read(t.Context(), providers.Query{Machines: []providers.MachineID{name}})
			}
			switch {
			case each.complaint == "":
				if err != nil || got.Machines[name].State != providers.Stopped {
					t.Errorf("Read = %+v, %v", got, err)
				}
			case !errors.Is(err, providers.ErrCredentials) || !strings.Contains(err.Error(), each.complaint) || strings.Contains(err.Error(), secret):
				t.Errorf("want ErrCredentials, %q and no secret: %v", each.complaint, err)
			case errors.Is(err, providers.ErrNoCredentials) != strings.HasSuffix(t.Name(), "/nothing"):
				t.Errorf("wrong as to whether anything is configured: %v", err)
			}
		})
	}
}
