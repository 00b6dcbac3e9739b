package vsphere

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // vSphere's classic thumbprint is a SHA-1 digest.
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25/soap"

	"github.com/unmoor/unmoor/internal/base/textio"
	"github.com/unmoor/unmoor/providers"
)

// endpoint is a Config that has been checked.
type endpoint struct {
	url                *url.URL
	username, password string
	tls                *tls.Config
	clusterID          string
}

// loadEndpoint runs before each login, so a rotated Secret needs no restart.
func (p provider) loadEndpoint() (*endpoint, error) {
	config, err := p.load()
	if errors.Is(err, providers.ErrNoCredentials) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", providers.ErrCredentials, err)
	}
	e, err := newEndpoint(config)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", providers.ErrCredentials, err)
	}
	return e, nil
}

func newEndpoint(config Config) (*endpoint, error) {
	u, err := parseURL(config.URL)
	if err != nil {
		return nil, err
	}
	passwordInURL, _ := u.User.Password()
	e := &endpoint{
		url:       u,
		username:  cmp.Or(config.Username, u.User.Username()),
		password:  cmp.Or(config.Password, passwordInURL),
		clusterID: config.ClusterID,
	}
	u.User = nil
	if e.username == "" || e.password == "" {
		return nil, errors.New("vCenter needs a user and a password: GOVC_USERNAME and GOVC_PASSWORD, or user and password in csi-vsphere.conf")
	}
	e.tls, err = tlsConfig(config, u.Hostname())
	return e, err
}

func parseURL(text string) (*url.URL, error) {
	u, err := soap.ParseURL(text)
	if err != nil || u == nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		// The text may hold a password, so neither it nor the parser's error is shown.
		return nil, errors.New("the vCenter address (GOVC_URL) is not a host name or an https URL; keep the user and password out of it")
	}
	return u, nil
}

// tlsConfig trusts what govc and the driver do: a chain to a root, or else the thumbprint.
func tlsConfig(config Config, host string) (*tls.Config, error) {
	if config.Insecure {
		return &tls.Config{InsecureSkipVerify: true}, nil //nolint:gosec // The user asked for it.
	}
	roots, err := loadRoots(config.CAFile)
	if err != nil {
		return nil, err
	}
	if config.Thumbprint == "" {
		return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, nil
	}
	pin, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(config.Thumbprint), ":", ""))
	if err != nil || len(pin) != sha256.Size && len(pin) != sha1.Size {
		return nil, errors.New("the thumbprint is not a SHA-256 or SHA-1 digest in hex; `govc about.cert -thumbprint` prints one")
	}
	return &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection does it.
		VerifyConnection:   func(state tls.ConnectionState) error { return verify(state.PeerCertificates, pin, roots, host) },
	}, nil
}

func verify(chain []*x509.Certificate, pin []byte, roots *x509.CertPool, host string) error {
	long, short := sha256.Sum256(chain[0].Raw), sha1.Sum(chain[0].Raw) //nolint:gosec // As above.
	if slices.Equal(pin, long[:]) || slices.Equal(pin, short[:]) {
		return nil
	}
	options := x509.VerifyOptions{DNSName: host, Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{
			UnverifiedCertificates: chain,
			Err:                    fmt.Errorf("its thumbprint is not the configured one, and %w", err),
		}
	}
	return nil
}

// loadRoots returns nil, the system's roots, for no files.
func loadRoots(files string) (*x509.CertPool, error) {
	if files == "" {
		return nil, nil
	}
	const setting = "GOVC_TLS_CA_CERTS or ca-file"
	roots := x509.NewCertPool()
	for _, file := range filepath.SplitList(files) {
		text, err := textio.ReadSetting(setting, file)
		if err != nil {
			return nil, err
		}
		if !roots.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("a file that %s names holds no PEM certificate", setting)
		}
	}
	return roots, nil
}
