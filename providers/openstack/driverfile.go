package openstack

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gopkg.in/gcfg.v1"

	"github.com/unmoor/unmoor/internal/base/textio"
)

const driverVariable = "OPENSTACK_CLOUD_CONFIG"

// driverSection is [Global] in the CSI driver's cloud.conf.
type driverSection struct {
	AuthURL          string `gcfg:"auth-url"`
	UserID           string `gcfg:"user-id"`
	Username         string
	Password         string
	Token            string
	TenantID         string `gcfg:"tenant-id"`
	TenantName       string `gcfg:"tenant-name"`
	TrustID          string `gcfg:"trust-id"`
	TrusteeID        string `gcfg:"trustee-id"`
	TrusteePassword  string `gcfg:"trustee-password"`
	DomainID         string `gcfg:"domain-id"`
	DomainName       string `gcfg:"domain-name"`
	TenantDomainID   string `gcfg:"tenant-domain-id"`
	TenantDomainName string `gcfg:"tenant-domain-name"`
	UserDomainID     string `gcfg:"user-domain-id"`
	UserDomainName   string `gcfg:"user-domain-name"`
	CredentialID     string `gcfg:"application-credential-id"`
	CredentialName   string `gcfg:"application-credential-name"`
	CredentialSecret string `gcfg:"application-credential-secret"`

	Region       string
	EndpointType string `gcfg:"os-endpoint-type"`
	CAFile       string `gcfg:"ca-file"`
	CertFile     string `gcfg:"cert-file"`
	KeyFile      string `gcfg:"key-file"`
	Insecure     string `gcfg:"tls-insecure"`

	UseClouds  bool   `gcfg:"use-clouds"`
	CloudsFile string `gcfg:"clouds-file"`
	Cloud      string
}

// readDriverFile uses the driver's own parser, so that both take the same password from the file.
func readDriverFile(path string) (settings, error) {
	const shown = "the file that " + driverVariable + " names"
	text, err := textio.ReadSetting(driverVariable, path)
	if err != nil {
		return nil, err
	}
	var file struct{ Global map[string]*driverSection }
	if err := gcfg.FatalOnly(gcfg.ReadStringInto(&file, strings.ReplaceAll(string(text), "\r\n", "\n"))); err != nil {
		return nil, fmt.Errorf(`%s is not in the form of cloud.conf%s: put each value in double quotes, and write \ as \\ and " as \"`, shown, lineOf(err))
	}
	names := slices.Sorted(maps.Keys(file.Global))
	switch {
	case len(names) == 0:
		return nil, fmt.Errorf("%s has no section [Global]", shown)
	case len(names) > 1:
		// Asking only one would make the others' volumes look deleted.
		return nil, fmt.Errorf("%s has several clouds, %q; a cluster that spans regions or projects is not supported", shown, names)
	}
	g := file.Global[names[0]]
	s := settings{
		"auth_url": g.AuthURL, "username": g.Username, "token": g.Token, "trust_id": g.TrustID,
		"user_id": cmp.Or(g.TrusteeID, g.UserID), "password": cmp.Or(g.TrusteePassword, g.Password),
		"project_id": g.TenantID, "project_name": g.TenantName, "domain_id": g.DomainID, "domain_name": g.DomainName,
		"project_domain_id": g.TenantDomainID, "project_domain_name": g.TenantDomainName,
		"user_domain_id": g.UserDomainID, "user_domain_name": g.UserDomainName,
		"application_credential_id": g.CredentialID, "application_credential_name": g.CredentialName, "application_credential_secret": g.CredentialSecret,
		"region_name": g.Region, "interface": g.EndpointType, "cacert": g.CAFile, "cert": g.CertFile, "key": g.KeyFile,
	}
	if g.Insecure == "true" { // The driver takes no other spelling.
		s["insecure"] = "true"
	}
	if !g.UseClouds {
		return s, nil
	}
	fromClouds, err := readCloudsFile("the key cloud in cloud.conf", g.Cloud, g.CloudsFile)
	return s.or(fromClouds), err
}
