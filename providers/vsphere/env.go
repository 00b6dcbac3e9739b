package vsphere

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/unmoor/unmoor/internal/base/textio"
	"github.com/unmoor/unmoor/providers"
)

func configFromEnv() (config Config, err error) {
	switch {
	case getenv("GOVC_URL") != "":
		config, err = govcConfig()
	case getenv("VSPHERE_CSI_CONFIG") != "":
		config, err = driverConfig(getenv("VSPHERE_CSI_CONFIG"))
	default:
		err = fmt.Errorf("%w: set GOVC_URL, GOVC_USERNAME and GOVC_PASSWORD, or point VSPHERE_CSI_CONFIG at the driver's csi-vsphere.conf",
			providers.ErrNoCredentials)
	}
	config.ClusterID = cmp.Or(getenv("VSPHERE_CLUSTER_ID"), config.ClusterID)
	return config, err
}

func govcConfig() (Config, error) {
	config := Config{URL: getenv("GOVC_URL"), CAFile: getenv("GOVC_TLS_CA_CERTS")}
	var err error
	if config.Username, err = valueOrFile("GOVC_USERNAME", getenv("GOVC_USERNAME")); err != nil {
		return Config{}, err
	}
	if config.Password, err = valueOrFile("GOVC_PASSWORD", strings.TrimRight(os.Getenv("GOVC_PASSWORD"), "\r\n")); err != nil {
		return Config{}, err
	}
	if config.Insecure, err = strconv.ParseBool(cmp.Or(getenv("GOVC_INSECURE"), "false")); err != nil {
		return Config{}, errors.New("GOVC_INSECURE must be true or false")
	}
	if config.Thumbprint, err = knownThumbprint(getenv("GOVC_TLS_KNOWN_HOSTS"), config.URL); err != nil {
		return Config{}, err
	}
	return config, nil
}

// valueOrFile follows govc, which takes a file's name in place of a secret.
func valueOrFile(setting, value string) (string, error) {
	if info, err := os.Stat(value); err == nil && info.Mode().IsRegular() {
		text, err := textio.ReadSetting(setting, value)
		return strings.TrimSpace(string(text)), err
	}
	return value, nil
}

// knownThumbprint looks a vCenter up in govc's files of "host thumbprint" lines.
func knownThumbprint(files, vCenter string) (string, error) {
	want, err := parseURL(vCenter)
	if err != nil {
		return "", nil //nolint:nilerr // The caller's check of the URL names the real cause.
	}
	var thumbprint string
	for _, file := range filepath.SplitList(files) {
		text, err := textio.ReadSetting("GOVC_TLS_KNOWN_HOSTS", file)
		if err != nil {
			return "", err
		}
		for line := range strings.Lines(string(text)) {
			fields := strings.Fields(line)
			if len(fields) == 2 && strings.EqualFold(strings.TrimSuffix(fields[0], ":443"), strings.TrimSuffix(want.Host, ":443")) {
				thumbprint = fields[1]
			}
		}
	}
	return thumbprint, nil
}

func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }
