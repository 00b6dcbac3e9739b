// Package vsphere reads VMs and First Class Disks from one vCenter, detaches
// disks through Cloud Native Storage (CNS), and powers VMs off and on.
package vsphere

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/unmoor/unmoor/providers"
)

// Config says how to reach one vCenter.
type Config struct {
	// URL is a host name or a URL, as in GOVC_URL.
	URL      string
	Username string
	Password string
	// CAFile lists PEM files, separated as in PATH, that replace the system's roots.
	CAFile string
	// Thumbprint is the SHA-256 or SHA-1 digest of a certificate to trust, in hex.
	Thumbprint string
	// Insecure accepts any certificate.
	Insecure bool
	// ClusterID is the driver's cluster-id. Without it, the disks of every
	// Kubernetes cluster in the vCenter count as made by the driver.
	ClusterID string
}

type provider struct {
	load  func() (Config, error)
	proxy func(*http.Request) (*url.URL, error)
}

// New returns a provider that reads no environment.
func New(config Config) providers.Provider {
	return provider{load: func() (Config, error) { return config, nil }}
}

// FromEnv returns a provider that is set up by govc's GOVC_* variables or,
// without GOVC_URL, by the CSI driver's file that VSPHERE_CSI_CONFIG names.
func FromEnv() providers.Provider {
	return provider{load: configFromEnv, proxy: http.ProxyFromEnvironment}
}

func (provider) Traits() providers.Traits {
	return providers.Traits{
		Name:               "vsphere",
		Drivers:            []string{"csi.vsphere.vmware.com"},
		DetachNamesMachine: true,
		Credentials:        "GOVC_URL, GOVC_USERNAME and GOVC_PASSWORD, or VSPHERE_CSI_CONFIG",
	}
}

// DetachCommand avoids govc's device.remove, which destroys the disk by default.
func (provider) DetachCommand(disk providers.DiskID, machine providers.MachineID) []string {
	if name, ok := machine.Name(); ok {
		return []string{"govc", "disk.detach", "-vm", name, string(disk)}
	}
	return []string{"govc", "disk.detach", "-vm.uuid", string(machine), string(disk)}
}

// Connect checks the settings. The first call logs in.
func (p provider) Connect(_ context.Context, onCall func()) (providers.Client, error) {
	c := &client{provider: p, onCall: onCall, loginTurn: make(chan struct{}, 1)}
	if _, err := c.loadEndpoint(); err != nil {
		return nil, fmt.Errorf("vsphere: %w", err)
	}
	return c, nil
}
