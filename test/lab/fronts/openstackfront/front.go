// Package openstackfront serves the lab's cloud model as Keystone, Nova and Cinder,
// as a plain member of a project sees them.
//
// A machine's VendorState is "STATUS", "STATUS,task" or "STATUS,task,power state".
// StopProtected is a lock.
package openstackfront

import (
	"context"
	"fmt"
	"net/http/httptest"
	"sync"
	"sync/atomic"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/openstack"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/jsonfront"
)

// The one user, and what it may log in with. The two domains differ on purpose.
const (
	Region           = "RegionOne"
	Username         = "unmoor"
	UserID           = "5b1f0c7e3a9d4e62b8a4c1d0e7f69a35"
	UserDomain       = "people"
	Password         = "lab pass#word;1"
	Project          = "shop"
	ProjectID        = "9d2c6f4e1b7a4c58a3e0f5d8b6c71e24"
	ProjectDomain    = "teams"
	CredentialID     = "c4a81e6d0f2b4739a5d3e9b7f1c08d62"
	CredentialSecret = "labCredentialSecret0"
	TrustID          = "71e3b9d5a0c84f26b7d2e4a6c9f01b38"
	// TokenPrefix starts each token.
	TokenPrefix = "gAAAAAlabToken"
)

// Front is a running cloud.
type Front struct {
	model   *cloud.Model
	account jsonfront.Account
	server  *httptest.Server
	stop    context.CancelFunc

	// mu is held while a request is answered.
	mu sync.Mutex
	keystone
	troubles            map[int64]*trouble
	deleteOnTermination map[int64]bool
	beforeWrite         atomic.Pointer[func()]
}

var _ cloud.Front = (*Front)(nil)

// Start serves the model on loopback.
func Start(model *cloud.Model) (*Front, error) {
	f := &Front{
		model: model, account: jsonfront.Account{Model: model}, keystone: newKeystone(),
		troubles: map[int64]*trouble{}, deleteOnTermination: map[int64]bool{},
	}
	f.serve()
	return f, nil
}

// Close implements cloud.Front.
func (f *Front) Close() {
	f.stop()
	f.server.Close()
}

const (
	serverPrefix     = "5e47e400-0000-4000-8000-"
	volumePrefix     = "70100e00-0000-4000-8000-"
	attachmentFormat = "a77ac400-%04x-4000-8000-%012x"
)

func serverID(num int64) string { return fmt.Sprintf("%s%012x", serverPrefix, num) }

func volumeID(num int64) string { return fmt.Sprintf("%s%012x", volumePrefix, num) }

// number is zero for an id of another kind.
func number(prefix, id string) (num int64) {
	_, _ = fmt.Sscanf(id, prefix+"%x", &num)
	return num
}

// ProviderID implements cloud.Front.
func (f *Front) ProviderID(machine cloud.Machine) string { return "openstack:///" + f.NodeID(machine) }

// NodeID implements cloud.Front.
func (*Front) NodeID(machine cloud.Machine) string { return serverID(machine.Num) }

// VolumeHandle implements cloud.Front.
func (*Front) VolumeHandle(disk cloud.Disk) string { return volumeID(disk.Num) }

// AuthURL is Keystone's address.
func (f *Front) AuthURL() string { return f.server.URL + "/identity/v3" }

// Config logs in with the application credential.
func (f *Front) Config() openstack.Config {
	return openstack.Config{Auth: gophercloud.AuthOptions{
		IdentityEndpoint: f.AuthURL(), ApplicationCredentialID: CredentialID, ApplicationCredentialSecret: CredentialSecret,
	}}
}

// Provider implements cloud.Front.
func (f *Front) Provider() providers.Provider { return openstack.New(f.Config()) }

// Env implements cloud.Front, as an openrc file would.
func (f *Front) Env() []string {
	return []string{
		"OS_AUTH_URL=" + f.AuthURL(), "OS_REGION_NAME=" + Region, "OS_USERNAME=" + Username, "OS_PASSWORD=" + Password,
		"OS_USER_DOMAIN_NAME=" + UserDomain, "OS_PROJECT_NAME=" + Project, "OS_PROJECT_DOMAIN_NAME=" + ProjectDomain,
	}
}

// DriverConfig is the CSI driver's cloud.conf.
func (f *Front) DriverConfig() string {
	return fmt.Sprintf("[Global]\nauth-url = %s\nusername = %s\npassword = %q\ndomain-name = %s\ntenant-id = %s\nregion = %s\n\n[BlockStorage]\nignore-volume-az = true\n",
		f.AuthURL(), Username, Password, UserDomain, ProjectID, Region)
}
