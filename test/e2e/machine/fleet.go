//go:build linux

package machine

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/unmoor/unmoor/test/e2e/host"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// APIServerFlags let real kubelets reach the control plane, with a node's rights.
var APIServerFlags = []string{"--bind-address=0.0.0.0", "--authorization-mode=Node", "--enable-admission-plugins=NodeRestriction"}

// RealLabel is "true" on the nodes of real machines.
const RealLabel = "lab.example/real"

// attachTime is how long Hetzner's driver sleeps in each attach.
const attachTime = 3 * time.Second

// Fleet is the real machines and disks of one cloud.
type Fleet struct {
	*lab.Cloud

	site *Site
	dir  string
}

// NewFleet takes over how long the cloud's operations last.
func (s *Site) NewFleet(account *lab.Cloud) (*Fleet, error) {
	// A stop never ends by the clock: the machine ends it when it is dead.
	account.Model.SetBehaviour(cloud.Behaviour{AttachTime: attachTime, StopTime: 24 * time.Hour})
	dir, err := os.MkdirTemp(host.Scratch, "fleet-")
	return &Fleet{Cloud: account, site: s, dir: dir}, err
}

// Close frees the memory that the disks take up. Every machine must be off.
func (f *Fleet) Close() error { return os.RemoveAll(f.dir) }

// Add boots a new machine, whose kubelet registers a Node of that name. Until the
// cluster ends, the machine follows the power and the disks that the cloud shows.
// If it cannot, it calls failed, and stays as it is.
func (f *Fleet) Add(name string, failed func(error)) (*Machine, error) {
	inCloud := f.Model.AddMachine(cloud.Machine{Name: name})
	m := &Machine{
		Machine: inCloud, Node: f.AddRealNode(inCloud),
		fleet: f, dir: filepath.Join(f.dir, name), cgroup: host.Cgroup(name),
		host: int(f.site.lastAddress.Add(1))%250 + 2, disks: map[int64]*host.Loop{},
	}
	m.flags = []string{
		fmt.Sprint("--node-ip=", controlNetwork, m.host), "--provider-id=" + f.Front.ProviderID(inCloud),
		"--node-labels=" + RealLabel + "=true," + lab.CloudLabel + "=" + f.Name,
	}
	err := errors.Join(
		os.MkdirAll(m.dir+"/lib", 0o755),
		os.WriteFile(m.dir+"/lib/machine-id", []byte(rand.Text()), 0o644),
		os.WriteFile(m.dir+"/lib/node-id", []byte(f.Front.NodeID(inCloud)), 0o644),
		f.writeKubeconfig(name, m.dir+"/lib/kubeconfig"),
	)
	if err == nil {
		err = m.boot()
	}
	if err != nil {
		return nil, err
	}
	go func() {
		if err := m.obey(f.Cluster().Context()); err != nil {
			failed(fmt.Errorf("machine %s: %w", name, err))
		}
	}()
	return m, nil
}

func (f *Fleet) writeKubeconfig(node, path string) error {
	plane := f.Cluster().Plane
	onLoopback, err := plane.WriteKubeconfig(plane.UserConfig("system:node:"+node, "system:nodes"))
	if err != nil {
		return err
	}
	config, err := clientcmd.LoadFromFile(onLoopback)
	if err != nil {
		return err
	}
	for _, cluster := range config.Clusters {
		server, err := url.Parse(cluster.Server)
		if err != nil {
			return err
		}
		cluster.Server, cluster.TLSServerName = "https://"+controlNetwork+"1:"+server.Port(), server.Hostname()
	}
	return clientcmd.WriteToFile(*config, path)
}
