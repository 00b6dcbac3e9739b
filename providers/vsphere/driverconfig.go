package vsphere

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/gcfg.v1"

	"github.com/unmoor/unmoor/internal/base/textio"
)

// driverSection is what [Global] and [VirtualCenter "host"] have in common.
// Their datacenters are left out on purpose: a VM that has moved to another
// one is not gone.
type driverSection struct {
	User       string `gcfg:"user"`
	Password   string `gcfg:"password"`
	Port       string `gcfg:"port"`
	CAFile     string `gcfg:"ca-file"`
	Thumbprint string `gcfg:"thumbprint"`
	Insecure   bool   `gcfg:"insecure-flag"`
	ClusterID  string `gcfg:"cluster-id"`
}

// driverConfig reads csi-vsphere.conf with the driver's own parser, so that
// both take the same password from it.
func driverConfig(path string) (Config, error) {
	// The path is never shown, since people put the file's content in its place.
	const shown = "the file that VSPHERE_CSI_CONFIG names"
	text, err := textio.ReadSetting("VSPHERE_CSI_CONFIG", path)
	if err != nil {
		return Config{}, err
	}
	var file struct {
		Global        driverSection
		VirtualCenter map[string]*driverSection
	}
	if err := gcfg.FatalOnly(gcfg.ReadStringInto(&file, strings.ReplaceAll(string(text), "\r\n", "\n"))); err != nil {
		return Config{}, fmt.Errorf(`%s is not valid csi-vsphere.conf text%s: put each value in double quotes, write \ as \\ and " as \", and give insecure-flag true or false`,
			shown, lineOf(err))
	}
	hosts := slices.Sorted(maps.Keys(file.VirtualCenter))
	switch {
	case len(hosts) == 0 || hosts[0] == "":
		return Config{}, fmt.Errorf(`%s needs a section [VirtualCenter "<host>"]`, shown)
	case len(hosts) > 1:
		// Asking only one would make the others' VMs and disks look deleted.
		return Config{}, fmt.Errorf("%s names several vCenters, %q; a cluster that spans vCenters is not supported", shown, hosts)
	}
	global, own := file.Global, file.VirtualCenter[hosts[0]]
	return Config{
		URL:        net.JoinHostPort(strings.Trim(hosts[0], "[]"), cmp.Or(own.Port, global.Port, "443")),
		Username:   cmp.Or(own.User, global.User),
		Password:   cmp.Or(own.Password, global.Password),
		CAFile:     cmp.Or(own.CAFile, global.CAFile),
		Thumbprint: cmp.Or(own.Thumbprint, global.Thumbprint),
		Insecure:   own.Insecure || global.Insecure,
		ClusterID:  global.ClusterID,
	}, nil
}

var parserPosition = regexp.MustCompile(`(?m)^(\d+):\d+: `)

// lineOf keeps only the position of a parser's error, whose text may quote a password.
func lineOf(err error) string {
	if position := parserPosition.FindStringSubmatch(err.Error()); position != nil {
		return " at line " + position[1]
	}
	return ""
}
