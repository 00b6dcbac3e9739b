package vsphere

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 1 << 20

func configFromEnv() (Config, error) {
	if getenv("GOVC_URL") != "" {
		return govcConfig()
	}
	if path := getenv("VSPHERE_CSI_CONFIG"); path != "" {
		config, err := driverConfig(path)
		if err != nil {
			return Config{}, fmt.Errorf("VSPHERE_CSI_CONFIG: %w", err)
		}
		return config, nil
	}
	return Config{}, errors.New("set GOVC_URL, GOVC_USERNAME and GOVC_PASSWORD, or point VSPHERE_CSI_CONFIG at the driver's csi-vsphere.conf")
}

func govcConfig() (Config, error) {
	config := Config{URL: getenv("GOVC_URL"), CAFile: getenv("GOVC_TLS_CA_CERTS")}
	var err error
	if config.Username, err = valueOrFile(getenv("GOVC_USERNAME")); err != nil {
		return Config{}, fmt.Errorf("GOVC_USERNAME: %w", err)
	}
	if config.Password, err = valueOrFile(strings.TrimRight(os.Getenv("GOVC_PASSWORD"), "\r\n")); err != nil {
		return Config{}, fmt.Errorf("GOVC_PASSWORD: %w", err)
	}
	if config.Insecure, err = strconv.ParseBool(cmp.Or(getenv("GOVC_INSECURE"), "false")); err != nil {
		return Config{}, errors.New("GOVC_INSECURE must be true or false")
	}
	if config.Thumbprint, err = knownThumbprint(getenv("GOVC_TLS_KNOWN_HOSTS"), config.URL); err != nil {
		return Config{}, fmt.Errorf("GOVC_TLS_KNOWN_HOSTS: %w", err)
	}
	return config, nil
}

// valueOrFile follows govc, which takes a file's name in place of a secret.
func valueOrFile(value string) (string, error) {
	if info, err := os.Stat(value); err == nil && info.Mode().IsRegular() {
		text, err := readText(value)
		return strings.TrimSpace(text), err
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
		text, err := readText(file)
		if err != nil {
			return "", err
		}
		for line := range strings.Lines(text) {
			fields := strings.Fields(line)
			if len(fields) == 2 && strings.EqualFold(strings.TrimSuffix(fields[0], ":443"), strings.TrimSuffix(want.Host, ":443")) {
				thumbprint = fields[1]
			}
		}
	}
	return thumbprint, nil
}

func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return "", err
	}
	if len(text) > maxFileBytes {
		return "", fmt.Errorf("%s is larger than 1 MiB", path)
	}
	return string(text), nil
}
