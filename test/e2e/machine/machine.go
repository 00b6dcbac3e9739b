//go:build linux

package machine

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/test/e2e/host"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

//go:embed init.sh
var initScript string

// bootTime stands for the firmware and the kernel. It is the least that
// docs/safety.md assumes; the process tree alone starts in under a second.
const bootTime = 16 * time.Second

// Machine is one real machine. Its root disk outlives a power cut whole.
type Machine struct {
	cloud.Machine
	// Node is for reading and deleting the Node object. It cannot change the power.
	Node *lab.Node

	fleet  *Fleet
	dir    string
	cgroup host.Cgroup
	// host is the last part of its addresses.
	host  int
	flags []string

	mu sync.Mutex
	// init is nil while the machine is off or booting.
	init    *exec.Cmd
	bootsAt time.Time
	boots   int
	died    time.Time
	disks   map[int64]*host.Loop
}

// ClientAddress is where clients reach the machine's pods.
func (m *Machine) ClientAddress() string { return fmt.Sprint(clientNetwork, m.host) }

// Log returns what the boot and the kubelet have printed.
func (m *Machine) Log() string {
	log, _ := os.ReadFile(m.dir + "/console") // There is none before the first boot.
	return string(log)
}

// CutPower kills the machine, and only then lets the cloud show it as told:
// Terminated, Stopped, or Running for a reset, after which it boots again.
func (m *Machine) CutPower(shown cloud.Power) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.cutPower(shown)
}

// Died returns the moment of the last power cut at which every process stood still.
func (m *Machine) Died() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.died
}

// Partition cuts the machine off from the control plane, but not from its clients.
func (m *Machine) Partition() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.setLinks("down", "control")
}

// Freeze hangs the machine: no process runs, and it answers no packet.
func (m *Machine) Freeze() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.freeze()
}

// Heal undoes Partition and Freeze.
func (m *Machine) Heal() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return errors.Join(m.setLinks("up", "control", "client"), m.cgroup.Thaw())
}

func (m *Machine) obey(ctx context.Context) error {
	for sleep.For(ctx, 50*time.Millisecond) == nil {
		if err := m.followCloud(); err != nil {
			return err
		}
	}
	return nil
}

func (m *Machine) followCloud() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch shown, _ := m.fleet.Model.Machine(m.Num); {
	case shown.Power == cloud.Stopping:
		return m.cutPower(cloud.Stopped)
	case !shown.Power.Alive() && m.init != nil:
		return fmt.Errorf("the cloud shows it %s while its processes run", shown.Power)
	case !shown.Power.Alive():
	case m.init != nil:
		return m.plugDisks()
	case m.bootsAt.IsZero():
		m.bootsAt = time.Now().Add(bootTime)
	case time.Now().After(m.bootsAt):
		return m.boot()
	}
	return nil
}

func (m *Machine) boot() error {
	if err := errors.Join(os.RemoveAll(m.dir+"/disks"), os.Mkdir(m.dir+"/disks", 0o755)); err != nil {
		return err
	}
	console, err := os.OpenFile(m.dir+"/console", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer console.Close()
	// The shell waits to be put in its cgroup, which then becomes the root of all that it sees.
	const launcher = `read go && exec unshare --cgroup sh -c "$@" </dev/null`
	cmd := exec.Command("/bin/sh", append([]string{"-c", launcher, "launcher", initScript, "init", m.dir, sharedDir}, m.flags...)...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = console, console, &syscall.SysProcAttr{Cloneflags: host.Namespaces, Setsid: true}
	cmd.Env = append(Env(), "NAME="+m.Name,
		fmt.Sprint("CONTROL_ADDRESS=", controlNetwork, m.host), "CLIENT_ADDRESS="+m.ClientAddress(),
		"JOINED="+strings.Join(host.Joined, " "), "SHOWN="+strings.Join(host.Shown, " "),
		"MACHINE_PATH="+programPath(sharedInMachine+"/packages"), "MACHINE_LIBRARIES="+libraryPath(sharedInMachine+"/packages"),
	)
	proceed, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	m.init = cmd
	m.boots++
	for _, network := range []string{"control", "client"} {
		// The address is the same at each boot, as that of a real card, which neighbours have cached.
		err = errors.Join(err, ip(fmt.Sprintf("link add %s up master %s type veth peer name %[2]s address 02:00:00:00:00:%02x netns %d",
			m.link(network), network, m.host, cmd.Process.Pid)))
	}
	if err := errors.Join(err, m.cgroup.Add(cmd.Process.Pid), m.plugDisks()); err != nil {
		return err
	}
	_, err = fmt.Fprintln(proceed)
	return err
}

// cutPower lets nothing out that a machine without power would not send: no
// packet that closes a connection, and no page that is not on the disk yet.
func (m *Machine) cutPower(shown cloud.Power) error {
	if m.init != nil {
		if err := m.freeze(); err != nil {
			return err
		}
		m.died = time.Now()
		for _, loop := range m.disks {
			dir, err := m.mountOf(loop)
			if dir != "" {
				err = loop.Abort(dir)
			}
			if err != nil {
				return err
			}
		}
		if err := errors.Join(m.init.Process.Kill(), m.cgroup.Remove()); err != nil {
			return err
		}
		_ = m.init.Wait() // It was killed.
	}
	m.init, m.bootsAt = nil, time.Time{}
	m.fleet.Model.SetPower(m.Num, shown)

	var err error
	for _, loop := range m.disks {
		err = errors.Join(err, loop.Remove())
	}
	clear(m.disks)
	return err
}

func (m *Machine) freeze() error {
	return errors.Join(m.cgroup.Freeze(), m.setLinks("down", "control", "client"))
}

func (m *Machine) setLinks(state string, networks ...string) (err error) {
	for _, network := range networks {
		err = errors.Join(err, ip("link set "+m.link(network)+" "+state))
	}
	return err
}

// link names the bridge's end of a cable. The kernel removes that of an earlier
// boot when it gets round to it, so each boot has new names.
func (m *Machine) link(network string) string { return fmt.Sprint(network, m.host, "-", m.boots) }
