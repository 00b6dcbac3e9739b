package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/unmoor/unmoor/internal/base/textio"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/rest"
)

const (
	tokenFileVariable   = "AZURE_FEDERATED_TOKEN_FILE"
	certificateVariable = "AZURE_CLIENT_CERTIFICATE_PATH"
)

// credential makes the one credential that the settings ask for. The SDK's default
// chain would go on to act as the node's identity, or as whoever has logged in to az.
func (s settings) credential(where cloud.Configuration) (azcore.TokenCredential, error) {
	options := policy.ClientOptions{Cloud: where, Retry: threeTimes, Transport: &http.Client{}}
	app := application{cmp.Or(env("AZURE_TENANT_ID"), s.TenantID), cmp.Or(env("AZURE_CLIENT_ID"), s.ClientID), options}
	switch chosen := strings.ToLower(env("AZURE_TOKEN_CREDENTIALS")); {
	case chosen == "azureclicredential":
		return azidentity.NewAzureCLICredential(&azidentity.AzureCLICredentialOptions{TenantID: app.tenant})
	case chosen == "managedidentitycredential":
		return managedIdentity(cmp.Or(env("AZURE_CLIENT_ID"), s.ManagedIdentity))
	case env(tokenFileVariable) != "":
		return app.withTokenFile(tokenFileVariable, env(tokenFileVariable))
	case env("AZURE_CLIENT_SECRET") != "":
		return app.withSecret(env("AZURE_CLIENT_SECRET"))
	case env(certificateVariable) != "":
		return app.withCertificate(certificateVariable, env(certificateVariable), os.Getenv("AZURE_CLIENT_CERTIFICATE_PASSWORD"))
	case s.UseWorkloadIdentity && s.TokenFile != "":
		return app.withTokenFile("aadFederatedTokenFile", s.TokenFile)
	case s.UseWorkloadIdentity:
		return nil, errors.New("azure.json asks for a workload identity, and " + tokenFileVariable + " is not set: label the pod azure.workload.identity/use=true")
	case s.UseManagedIdentity:
		return managedIdentity(s.ManagedIdentity)
	case s.Secret != "":
		return app.withSecret(s.Secret)
	case s.Certificate != "":
		return app.withCertificate("aadClientCertPath", s.Certificate, s.CertificatePassword)
	case env(fileVariable) != "":
		return nil, errors.New("the file that " + fileVariable + " names has no secret, certificate or identity")
	}
	return nil, fmt.Errorf("%w: set up %s", providers.ErrNoCredentials, credentialsHint)
}

// managedIdentity keeps the SDK's own retries, which suit the metadata service.
func managedIdentity(id string) (azcore.TokenCredential, error) {
	options := &azidentity.ManagedIdentityCredentialOptions{}
	if strings.HasPrefix(id, "/") {
		options.ID = azidentity.ResourceID(id)
	} else if id != "" {
		options.ID = azidentity.ClientID(id)
	}
	return azidentity.NewManagedIdentityCredential(options)
}

// application is a registration in Entra ID. Its credentials skip instance discovery,
// which would ask the public cloud about an authority that the operator has chosen.
type application struct {
	tenant, client string
	options        policy.ClientOptions
}

func (a application) check() error {
	if a.tenant == "" || a.client == "" {
		return errors.New("AZURE_TENANT_ID (tenantId) and AZURE_CLIENT_ID (aadClientId) must both be set")
	}
	if authority, err := rest.ParseEndpoint(a.options.Cloud.ActiveDirectoryAuthorityHost, ""); err != nil || authority.Scheme != "https" {
		return errors.New("AZURE_AUTHORITY_HOST must be an https URL with no user or query")
	}
	return nil
}

func (a application) withSecret(secret string) (azcore.TokenCredential, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	return azidentity.NewClientSecretCredential(a.tenant, a.client, secret,
		&azidentity.ClientSecretCredentialOptions{ClientOptions: a.options, DisableInstanceDiscovery: true})
}

// withTokenFile reads the file itself, since the SDK's errors quote the path.
func (a application) withTokenFile(setting, path string) (azcore.TokenCredential, error) {
	read := func(context.Context) (string, error) {
		token, err := textio.ReadSetting(setting, path)
		return strings.TrimSpace(string(token)), err
	}
	if _, err := read(context.Background()); err != nil {
		return nil, err
	}
	if err := a.check(); err != nil {
		return nil, err
	}
	return azidentity.NewClientAssertionCredential(a.tenant, a.client, read,
		&azidentity.ClientAssertionCredentialOptions{ClientOptions: a.options, DisableInstanceDiscovery: true})
}

func (a application) withCertificate(setting, path, password string) (azcore.TokenCredential, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	content, err := os.ReadFile(path) // PKCS #12 is not text
	if err != nil {
		return nil, textio.SettingError(setting, err)
	}
	certificates, key, err := azidentity.ParseCertificates(content, []byte(password))
	if err != nil {
		return nil, fmt.Errorf("the file that %s names: %w", setting, err)
	}
	return azidentity.NewClientCertificateCredential(a.tenant, a.client, certificates, key,
		&azidentity.ClientCertificateCredentialOptions{ClientOptions: a.options, DisableInstanceDiscovery: true, SendCertificateChain: true})
}

// explained classes a credential's errors, and keeps the token service's reply
// out of them: the SDK quotes all of it, and a proxy's page may echo the secret.
type explained struct{ azcore.TokenCredential }

func (e explained) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := e.TokenCredential.GetToken(ctx, options)
	failure, failed := errors.AsType[*azidentity.AuthenticationFailedError](err)
	_, isCLI := e.TokenCredential.(*azidentity.AzureCLICredential)
	switch {
	case err == nil:
		return token, nil
	case ctx.Err() != nil:
		return token, ctx.Err()
	case isCLI:
		return token, fmt.Errorf("%w: %w", providers.ErrCredentials, err)
	case !failed || failure.RawResponse == nil:
		return token, fmt.Errorf("get a token: %w", err)
	}
	var reply struct {
		Error       string
		Description string `json:"error_description"`
	}
	status := failure.RawResponse.StatusCode
	if decode(failure.RawResponse, &reply) != nil || reply.Error == "" {
		return token, fmt.Errorf("get a token: %w", foreignReply(status))
	}
	why, _, _ := strings.Cut(reply.Description, "\r\n")
	if status == http.StatusBadRequest || rest.Denied(status) {
		return token, fmt.Errorf("%w: no token was issued: %.80s: %.400s", providers.ErrCredentials, reply.Error, why)
	}
	return token, fmt.Errorf("get a token: %.80s: %.400s", reply.Error, why)
}
