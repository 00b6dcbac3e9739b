// Package controlplane runs a real Kubernetes control plane on loopback, with RBAC,
// ServiceAccount tokens and default timers.
package controlplane

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/test/lab/process"
	"github.com/unmoor/unmoor/test/lab/tools"
)

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"

	startLimit = 3 * time.Minute
)

// Options choose what runs.
type Options struct {
	// APIServerOnly leaves out the controller manager and the scheduler, so
	// objects stay as they are written.
	APIServerOnly bool
	// APIServerFlags follow the lab's own flags.
	APIServerFlags []string
}

// Plane is a running control plane. It ends with Close, or with this process.
type Plane struct {
	// Client and Kubeconfig, a path, are the administrator's.
	Client     kubernetes.Interface
	Kubeconfig string
	// Certificate is the API server's, for a proxy that stands in for it.
	Certificate tls.Certificate

	options                     Options
	group                       *process.Group
	admin                       *rest.Config
	etcdPort, peerPort, apiPort int

	mu      sync.Mutex
	running map[string]*process.Process
}

// Start returns once the API server is ready.
func Start(ctx context.Context, options Options) (*Plane, error) {
	group, err := process.NewGroup()
	if err != nil {
		return nil, err
	}
	p := &Plane{options: options, group: group, running: map[string]*process.Process{}}
	if err := p.start(ctx); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Plane) start(ctx context.Context) error {
	ports, err := process.FreePorts(3)
	if err != nil {
		return err
	}
	p.etcdPort, p.peerPort, p.apiPort = ports[0], ports[1], ports[2]
	if err := p.writeCredentials(); err != nil {
		return err
	}
	if err := p.run(etcd); err != nil {
		return err
	}
	if err := p.StartAPIServer(ctx); err != nil {
		return err
	}
	if p.options.APIServerOnly {
		return nil
	}
	return errors.Join(p.run(controllerManager), p.run(scheduler))
}

// StopAPIServer kills the API server. Its data stays in etcd.
func (p *Plane) StopAPIServer() { p.stop(apiServer) }

// StartAPIServer brings it back at the same address, and waits until it is ready.
func (p *Plane) StartAPIServer(ctx context.Context) error {
	if err := p.run(apiServer); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startLimit, true, func(ctx context.Context) (bool, error) {
		return p.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil, p.Err()
	})
	if err != nil {
		return fmt.Errorf("the API server did not become ready: %w", err)
	}
	return nil
}

// Err reports a program that has ended by itself, with the end of its log.
func (p *Plane) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, program := range p.running {
		if program.Exited() {
			log, _ := os.ReadFile(p.path(name + ".log"))
			return fmt.Errorf("%s ended (%s):\n%s", name, program.Wait(), log[max(0, len(log)-2000):])
		}
	}
	return nil
}

// Close stops everything and removes its data.
func (p *Plane) Close() {
	for _, name := range []string{scheduler, controllerManager, apiServer, etcd} {
		p.stop(name)
	}
	p.group.Close()
}

// run starts a program unless it is running.
func (p *Plane) run(name string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running[name] != nil {
		return nil
	}
	path, err := tools.Path(name)
	if err != nil {
		return err
	}
	log, err := os.Create(p.path(name + ".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(path, p.arguments(name)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.group.Dir, log, log
	cmd.Env = []string{"ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH} // etcd 3.4 asks for it on Arm.
	program, err := p.group.Start(cmd)
	if err != nil {
		return err
	}
	p.running[name] = program
	return nil
}

func (p *Plane) stop(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if program := p.running[name]; program != nil {
		program.Kill()
		delete(p.running, name)
	}
}

func (p *Plane) path(name string) string { return filepath.Join(p.group.Dir, name) }
