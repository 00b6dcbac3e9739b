// Package gcpfront serves the lab's cloud model as Compute Engine's REST API,
// with Google's token service beside it.
package gcpfront

import (
	"context"
	"net"
	"net/http/httptest"
	"os"
	"strings"
	"sync"

	"golang.org/x/oauth2"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/gcp"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// The account that the front plays.
const (
	Project       = "unmoor-lab"
	ProjectNumber = "481516234200"
	DefaultZone   = "us-central1-a"
	// AccessToken is what the token service issues and the API accepts.
	AccessToken = "ya29.lab-access-token"
)

// Front is Compute Engine on loopback.
type Front struct {
	model   *cloud.Model
	server  *httptest.Server
	hangUp  context.CancelFunc
	keyFile string

	mu          sync.Mutex
	unreachable []string
	denied      []string
	quirks      Quirks
	// filteredOut is what filtered lists have cost of their quota.
	filteredOut int
}

// Quirks are the ways of Compute Engine that the model has no word for.
type Quirks struct {
	// OldOperations is how many finished operations, a day old, each zone still lists.
	OldOperations int
	// LinksByID makes operations link to their instance by its numeric id.
	LinksByID bool
	// NotFoundMessage replaces the wording of every 404.
	NotFoundMessage string
	// IdentityStatus, if set, is how the metadata server refuses a token.
	IdentityStatus int
}

var _ cloud.Front = (*Front)(nil)

// Start serves the model until Close.
func Start(model *cloud.Model) (*Front, error) {
	ctx, hangUp := context.WithCancel(context.Background())
	f := &Front{model: model, hangUp: hangUp}
	f.server = httptest.NewUnstartedServer(f.routes())
	f.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	f.server.Start()
	if err := f.writeKeyFile(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close ends the server and removes its key file.
func (f *Front) Close() {
	f.hangUp()
	f.server.Close()
	_ = os.Remove(f.keyFile)
}

// Config is what Provider is made from.
func (f *Front) Config() gcp.Config {
	return gcp.Config{
		Endpoint: f.server.URL + apiRoot,
		Project:  Project,
		Tokens:   oauth2.StaticTokenSource(&oauth2.Token{AccessToken: AccessToken}),
	}
}

// Provider returns the product's provider, pointed at this front.
func (f *Front) Provider() providers.Provider { return gcp.New(f.Config()) }

// Env gives a child process a service account's key whose token service is this front.
func (f *Front) Env() []string {
	return []string{
		"GOOGLE_APPLICATION_CREDENTIALS=" + f.keyFile,
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE=" + f.server.URL + apiRoot,
		// Google's libraries cannot switch the metadata look-up off, only redirect it.
		"GCE_METADATA_HOST=" + strings.TrimPrefix(f.server.URL, "http://"),
	}
}

// ProviderID spells a machine as the cloud controller does.
func (f *Front) ProviderID(machine cloud.Machine) string {
	return "gce://" + Project + "/" + zoneOf(machine.Zone) + "/" + machine.Name
}

// NodeID spells a machine as the CSI driver does.
func (f *Front) NodeID(machine cloud.Machine) string { return machinePath(machine) }

// VolumeHandle spells a disk as the CSI driver does.
func (f *Front) VolumeHandle(disk cloud.Disk) string { return diskPath(disk) }

// SetUnreachable makes zones fail: lists leave them out, and other calls get 503.
func (f *Front) SetUnreachable(zones ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unreachable = zones
}

// Deny takes IAM permissions, such as "compute.instances.detachDisk", from the caller.
func (f *Front) Deny(permissions ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.denied = permissions
}

func (f *Front) limits() (unreachable, denied []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.unreachable, f.denied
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
