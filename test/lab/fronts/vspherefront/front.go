// Package vspherefront serves the lab's cloud as a vCenter. Logins, searches,
// views and the property collector are govmomi's simulator, whose inventory
// follows the model. CNS and the disk manager are ours, since the simulator's
// do not keep track of which VM holds a disk.
package vspherefront

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/simulator/vpx"
	"github.com/vmware/govmomi/vim25/mo"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/vsphere"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// The one account, and the cluster-id of the disks that the driver made.
const (
	Username  = `LAB\unmoor`
	Password  = `lab "pass"; #1`
	ClusterID = "lab"
)

// Front is one vCenter. Several can live in a process.
type Front struct {
	model   *cloud.Model
	server  *httptest.Server
	endWait context.CancelFunc
	folder  string

	// mu is held from updating the simulator until it has answered.
	mu        sync.Mutex
	service   *simulator.Service
	sim       *simulator.Context
	vms       map[int64]*virtualMachine
	vmFolders map[string]*mo.Folder
	tasks     map[string]*trackedTask
	quirks    Quirks
	// expired holds the key of each login that was used.
	expired map[string]bool
}

var _ cloud.Front = (*Front)(nil)

// Start serves the model over TLS on loopback.
func Start(model *cloud.Model) (*Front, error) {
	folder, err := os.MkdirTemp("", "vspherefront")
	if err != nil {
		return nil, err
	}
	f := &Front{
		model: model, folder: folder, quirks: newQuirks(),
		vms: map[int64]*virtualMachine{}, vmFolders: map[string]*mo.Folder{},
		tasks: map[string]*trackedTask{}, expired: map[string]bool{},
	}
	f.startSimulator()

	var ctx context.Context
	ctx, f.endWait = context.WithCancel(context.Background())
	f.server = httptest.NewUnstartedServer(f)
	f.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	f.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	f.server.StartTLS()

	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.Certificate().Raw})
	if err := os.WriteFile(f.Config().CAFile, certificate, 0o600); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// license guards a variable of govmomi's that each new simulator writes, and that any reads as it adds a host.
var license sync.Mutex

// startSimulator avoids simulator.Model and Service.NewServer, which change
// state that all simulators in a process share.
func (f *Front) startSimulator() {
	license.Lock()
	defer license.Unlock()
	root := vpx.RootFolder
	root.ChildEntity = nil
	f.service = simulator.New(simulator.NewServiceInstance(simulator.NewContext(), vpx.ServiceContent, root))
	f.service.Listen = &url.URL{User: url.UserPassword(Username, Password)}
	f.sim = f.service.Context
	f.sim.Map.Cookie = f.unlessExpired(simulator.HTTPCookie)
	f.sim.Map.Put(&authorizationManager{mo.AuthorizationManager{Self: *vpx.ServiceContent.AuthorizationManager}, f})
	f.service.RegisterSDK(f.sim.Map)
	f.service.RegisterSDK(f.cnsRegistry())
	f.service.RegisterSDK(f.vslmRegistry())
}

// Config is how the product's provider reaches this front.
func (f *Front) Config() vsphere.Config {
	return vsphere.Config{URL: f.server.URL + "/sdk", Username: Username, Password: Password, CAFile: filepath.Join(f.folder, "ca.pem")}
}

// Certificate is the one that the front serves.
func (f *Front) Certificate() *x509.Certificate { return f.server.Certificate() }

// Provider implements cloud.Front.
func (f *Front) Provider() providers.Provider { return vsphere.New(f.Config()) }

// Env implements cloud.Front.
func (f *Front) Env() []string {
	config := f.Config()
	return []string{
		"GOVC_URL=" + config.URL, "GOVC_USERNAME=" + config.Username, "GOVC_PASSWORD=" + config.Password,
		"GOVC_TLS_CA_CERTS=" + config.CAFile,
	}
}

// ProviderID implements cloud.Front.
func (f *Front) ProviderID(machine cloud.Machine) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return "vsphere://" + f.biosUUID(machine.Num)
}

// NodeID implements cloud.Front.
func (f *Front) NodeID(machine cloud.Machine) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.quirks.NodeIDsAreNames {
		return machine.Name
	}
	return f.biosUUID(machine.Num)
}

// VolumeHandle implements cloud.Front.
func (f *Front) VolumeHandle(disk cloud.Disk) string { return volumeID(disk.Num) }

// DiskPath is the handle that the disk has as a migrated in-tree volume.
func DiskPath(disk cloud.Disk) string { return fmt.Sprintf("[lab] kubevols/%s.vmdk", disk.Name) }

// Close implements cloud.Front.
func (f *Front) Close() {
	f.endWait()
	f.server.Close()
	_ = os.RemoveAll(f.folder)
}
