// Package azurefront serves the lab's cloud model as Azure Resource Manager, with
// Entra ID's token service beside it.
package azurefront

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	azcloud "github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"golang.org/x/time/rate"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/azure"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/jsonfront"
)

// The account that the front plays.
const (
	Tenant       = "7e1a4c52-0b6d-4f1e-9a37-5c2d8e6f1b90"
	Subscription = "3f2b8c1e-6a4d-4e7b-b5c9-0d1e2f3a4b5c"
	Group        = "MC_lab_unmoor_eastus2"
	ScaleSet     = "aks-pool_1-vmss"
	Location     = "eastus2"
	ClientID     = "c4d5e6f7-1a2b-4c3d-8e9f-a0b1c2d3e4f5"
	// ClientSecret is accepted as a secret, and as a workload's federated token.
	ClientSecret = "lab~client.secret"
	// AccessToken is what the token service issues and the API accepts.
	AccessToken = "lab-entra-access-token"
	// PageSize is the length of a list's pages. Azure does not state its own.
	PageSize = 50
)

// Front is Azure on loopback.
type Front struct {
	model   *cloud.Model
	account jsonfront.Account
	uniform bool
	server  *httptest.Server
	hangUp  context.CancelFunc
	caFile  string

	mu     sync.Mutex
	quirks Quirks
	// numbers has each name's instance number, which its successors take over.
	numbers map[string]int
	// reads are the VMs' allowances, by name.
	reads map[string]*rate.Limiter
}

// Quirks are the ways of Azure that the model has no word for.
type Quirks struct {
	// CanHibernate enables hibernation on every VM. A suspended one has it anyway.
	CanHibernate bool
	// NoStatusList refuses the subscription's list of power states.
	NoStatusList bool
	// Hidden are the names of VMs and disks that no role covers: lists omit them.
	Hidden []string
	// NotActions are taken out of the caller's role.
	NotActions []string
}

var _ cloud.Front = (*Front)(nil)

// Start serves the machines as a uniform scale set's instances, as AKS has them.
func Start(model *cloud.Model) (*Front, error) { return start(model, true) }

// StartSingle serves the machines as VMs of their own.
func StartSingle(model *cloud.Model) (*Front, error) { return start(model, false) }

func start(model *cloud.Model, uniform bool) (*Front, error) {
	// Where Azure would cancel the earlier of two operations, the model refuses the later.
	model.SetLocksMachine(true)
	ctx, hangUp := context.WithCancel(context.Background())
	f := &Front{
		model: model, account: jsonfront.Account{Model: model}, uniform: uniform, hangUp: hangUp,
		numbers: map[string]int{}, reads: map[string]*rate.Limiter{},
	}
	// The SDK sends no credentials without TLS.
	f.server = httptest.NewUnstartedServer(f.routes())
	f.server.EnableHTTP2 = true
	f.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	f.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	f.server.StartTLS()
	file, err := os.CreateTemp("", "azurefront-*.pem")
	if err == nil {
		f.caFile = file.Name()
		err = pem.Encode(file, &pem.Block{Type: "CERTIFICATE", Bytes: f.server.Certificate().Raw})
		_ = file.Close()
	}
	if err != nil {
		f.Close()
		return nil, fmt.Errorf("write the front's certificate: %w", err)
	}
	return f, nil
}

// Close ends the server and removes its certificate's file.
func (f *Front) Close() {
	f.hangUp()
	f.server.CloseClientConnections()
	f.server.Close()
	_ = os.Remove(f.caFile)
}

type staticToken struct{}

func (staticToken) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: AccessToken, ExpiresOn: time.Now().Add(time.Hour)}, nil
}

// Config is what Provider is made from.
func (f *Front) Config() azure.Config {
	return azure.Config{
		Credential: staticToken{}, Subscription: Subscription, ResourceGroup: Group, Transport: f.server.Client().Transport,
		Cloud: azcloud.Configuration{Services: map[azcloud.ServiceName]azcloud.ServiceConfiguration{
			azcloud.ResourceManager: {Endpoint: f.server.URL, Audience: audience},
		}},
	}
}

// Provider returns the product's provider, pointed at this front.
func (f *Front) Provider() providers.Provider { return azure.New(f.Config()) }

// Env gives a child process a client secret whose token service is this front.
func (f *Front) Env() []string {
	return []string{
		"AZURE_RESOURCE_MANAGER_ENDPOINT=" + f.server.URL, "AZURE_AUTHORITY_HOST=" + f.server.URL, "SSL_CERT_FILE=" + f.caFile,
		"AZURE_TENANT_ID=" + Tenant, "AZURE_CLIENT_ID=" + ClientID, "AZURE_CLIENT_SECRET=" + ClientSecret,
		"AZURE_SUBSCRIPTION_ID=" + Subscription, "AZURE_RESOURCE_GROUP=" + Group,
	}
}

// DriverConfig is the CSI driver's azure.json for this account.
func DriverConfig() string {
	return fmt.Sprintf(`{"cloud": "AzurePublicCloud", "tenantId": %q, "subscriptionId": %q, "resourceGroup": %q, "location": %q, "aadClientId": %q, "aadClientSecret": %q}`,
		Tenant, Subscription, Group, Location, ClientID, ClientSecret)
}

func inGroup(group, path string) string {
	return "/subscriptions/" + Subscription + "/resourceGroups/" + group + "/providers/Microsoft.Compute/" + path
}

// place is the last part of a machine's id.
func (f *Front) place(machine cloud.Machine) string {
	if !f.uniform {
		return machine.Name
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, ok := f.numbers[machine.Name]; !ok {
		f.numbers[machine.Name] = len(f.numbers)
	}
	return strconv.Itoa(f.numbers[machine.Name])
}

func (f *Front) fleetPath() string {
	if f.uniform {
		return "virtualMachineScaleSets/" + ScaleSet + "/virtualMachines/"
	}
	return "virtualMachines/"
}

// ProviderID spells a machine as the cloud controller does, with its group in lower case.
func (f *Front) ProviderID(machine cloud.Machine) string {
	return "azure://" + inGroup(strings.ToLower(Group), f.fleetPath()+f.place(machine))
}

// NodeID spells a machine as the CSI driver does.
func (f *Front) NodeID(machine cloud.Machine) string { return strings.ToLower(machine.Name) }

// VolumeHandle spells a disk as the CSI driver does.
func (f *Front) VolumeHandle(disk cloud.Disk) string {
	return inGroup(strings.ToLower(Group), "disks/"+disk.Name)
}

// SetQuirks applies to requests from now on.
func (f *Front) SetQuirks(quirks Quirks) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.quirks = quirks
}

func (f *Front) currentQuirks() Quirks {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.quirks
}

// SpendReads takes from a VM's allowance of 36 reads, which grows by 12 a minute,
// and reports whether it had so many left.
func (f *Front) SpendReads(machine cloud.Machine, reads int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.reads[machine.Name] == nil {
		f.reads[machine.Name] = rate.NewLimiter(rate.Every(5*time.Second), 36)
	}
	return f.reads[machine.Name].AllowN(time.Now(), reads)
}
