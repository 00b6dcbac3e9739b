//go:build linux

// Package machine runs a cloud model's machines for real. Each is a process tree
// in namespaces of its own, with a kubelet, containerd and runc, and with loop
// devices as its disks. It works only in the sandbox of package host.
package machine

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/test/e2e/host"
	"github.com/unmoor/unmoor/test/lab/tools"
)

//go:embed containerd.toml kubelet.yaml
var configs embed.FS

// Each machine is on two networks, so that one that is cut off from the control
// plane still serves its clients. The sandbox is host 1 on both.
const (
	controlNetwork = "10.77.0."
	clientNetwork  = "10.78.0."
)

// sharedDir has what all machines need. They see it at sharedInMachine.
const (
	sharedDir       = host.Scratch + "/shared"
	sharedInMachine = "/var/lib/shared"
	packagesDir     = sharedDir + "/packages"
)

// Site is what machines stand in: two networks, programs and images.
type Site struct{ lastAddress atomic.Int32 }

// Env lets a process find the programs that scripts/debian-tools.sh unpacked,
// once NewSite has run.
func Env() []string {
	return []string{"PATH=" + programPath(packagesDir), "LD_LIBRARY_PATH=" + libraryPath(packagesDir)}
}

func programPath(packages string) string {
	return os.Expand("$P/usr/sbin:$P/usr/bin:$P/sbin:$P/bin:/usr/bin:/bin", func(string) string { return packages })
}

func libraryPath(packages string) string {
	var name unix.Utsname
	_ = unix.Uname(&name) // It fails only on a bad pointer.
	return fmt.Sprintf("%[1]s/usr/lib/%[2]s-linux-gnu:%[1]s/lib/%[2]s-linux-gnu", packages, unix.ByteSliceToString(name.Machine[:]))
}

// NewSite builds the images, one with the given node plugin, and the networks.
func NewSite(nodePlugin string) (*Site, error) {
	if err := share(); err != nil {
		return nil, err
	}
	return &Site{}, errors.Join(buildImages(nodePlugin), ip(
		"link set lo up",
		"link add control up type bridge", "address add "+controlNetwork+"1/24 dev control",
		"link add client up type bridge", "address add "+clientNetwork+"1/24 dev client",
	))
}

func share() error {
	root, err := tools.Root()
	if err != nil {
		return err
	}
	kubelet, err := findKubelet()
	if err != nil {
		return err
	}
	return errors.Join(
		os.CopyFS(sharedDir, configs),
		os.Mkdir(sharedDir+"/cni", 0o755),
		os.WriteFile(sharedDir+"/cni/none.conflist", []byte(`{"cniVersion":"0.4.0","name":"none","plugins":[{"type":"loopback"}]}`), 0o644),
		os.Mkdir(packagesDir, 0o755),
		bind(filepath.Join(root, ".tools/e2e/root"), packagesDir),
		os.WriteFile(sharedDir+"/kubelet", nil, 0o755),
		bind(kubelet, sharedDir+"/kubelet"),
	)
}

// findKubelet takes the one beside the API server, so that their versions agree.
func findKubelet() (string, error) {
	apiServer, err := tools.Path("kube-apiserver")
	if err == nil {
		apiServer, err = filepath.EvalSymlinks(apiServer)
	}
	return filepath.Join(filepath.Dir(apiServer), "kubelet"), err
}

func bind(source, target string) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("%s, which `make e2e` installs: %w", source, err)
	}
	return nil
}

func ip(commands ...string) error {
	for _, command := range commands {
		if _, err := run("ip", strings.Fields(command)...); err != nil {
			return err
		}
	}
	return nil
}

func run(program string, args ...string) (string, error) {
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, output)
	}
	return string(output), err
}
