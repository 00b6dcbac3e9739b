package openstack

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/unmoor/unmoor/internal/base/textio"
	"github.com/unmoor/unmoor/providers"
)

// settings go by their names in clouds.yaml. Each has a variable: OS_ and its name in upper case.
//
// gophercloud's own readers are not used. One ignores the user's and the project's domain,
// which every downloaded openrc file has, and the other's errors quote paths and passwords.
type settings map[string]string

var (
	// loginKeys say who logs in where. They come from one source, so that a stray
	// variable cannot join a file's password to another user or cloud.
	loginKeys = []string{
		"auth_url", "auth_type", "username", "user_id", "password", "token", "trust_id",
		"application_credential_id", "application_credential_name", "application_credential_secret",
		"project_id", "project_name", "tenant_id", "tenant_name", "default_domain", "domain_id", "domain_name",
		"user_domain_id", "user_domain_name", "project_domain_id", "project_domain_name",
	}
	// routeKeys say how the cloud is reached. Their variables override a file, whose
	// paths are often those of another pod.
	routeKeys = []string{"region_name", "interface", "endpoint_type", "cacert", "cert", "key", "insecure"}
)

func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func variables(keys ...string) settings {
	s := settings{}
	for _, key := range keys {
		s[key] = env("OS_" + strings.ToUpper(key))
		if key == "password" {
			// Its spaces count, but not the line end of an openrc file that was saved on Windows.
			s[key] = strings.TrimRight(os.Getenv("OS_PASSWORD"), "\r\n")
		}
	}
	return s
}

// or fills in what is not set.
func (s settings) or(fallback settings) settings {
	for key, value := range fallback {
		s[key] = cmp.Or(s[key], value)
	}
	return s
}

func configFromEnv() (Config, error) {
	var s settings
	var err error
	switch {
	case env("OS_CLOUD") != "":
		// The file that Horizon offers leaves the password out.
		if s, err = readCloudsFile("OS_CLOUD", env("OS_CLOUD"), ""); err == nil && s["application_credential_secret"] == "" {
			s.or(variables("password"))
		}
	case env("OS_AUTH_URL") != "":
		s = variables(loginKeys...)
	case env(driverVariable) != "":
		s, err = readDriverFile(env(driverVariable))
	default:
		err = fmt.Errorf("%w: set %s", providers.ErrNoCredentials, credentialsHint)
	}
	if err != nil {
		return Config{}, err
	}
	route := variables(routeKeys...)
	route["interface"] = cmp.Or(route["interface"], route["endpoint_type"])
	s = route.or(s)
	config := Config{Region: s["region_name"], Interface: cmp.Or(s["interface"], s["endpoint_type"])}
	if config.Auth, err = s.auth(); err != nil {
		return Config{}, err
	}
	config.TLS, err = s.tls()
	return config, err
}

// auth keeps only what one way of logging in takes, since the SDK refuses the surplus.
func (s settings) auth() (gophercloud.AuthOptions, error) {
	auth := gophercloud.AuthOptions{IdentityEndpoint: s["auth_url"], UserID: s["user_id"]}
	if auth.UserID == "" {
		auth.Username = s["username"]
		auth.DomainID, auth.DomainName = s.domain("user_", "project_")
	}
	kind := strings.TrimPrefix(strings.ToLower(s["auth_type"]), "v3")
	switch secret := s["application_credential_secret"]; {
	case auth.IdentityEndpoint == "":
		return auth, errors.New("the configuration has no auth URL (auth_url, auth-url)")
	case !slices.Contains([]string{"", "password", "applicationcredential", "token"}, kind):
		return auth, errors.New("the auth type (OS_AUTH_TYPE, auth_type) must be password, v3applicationcredential or token; with single sign-on, make an application credential")
	case secret != "" && (kind == "applicationcredential" || s["password"] == ""):
		auth.ApplicationCredentialID, auth.ApplicationCredentialName = s["application_credential_id"], s["application_credential_name"]
		auth.ApplicationCredentialSecret = secret
		if auth.ApplicationCredentialID+auth.ApplicationCredentialName == "" {
			return auth, errors.New("the application credential has a secret, but no id or name")
		}
		return auth, nil
	case s["token"] != "" && (kind == "token" || s["password"] == ""):
		auth = gophercloud.AuthOptions{IdentityEndpoint: auth.IdentityEndpoint, TokenID: s["token"]}
	case s["password"] == "":
		return auth, errors.New("the configuration has no password, application credential's secret or token")
	default:
		auth.Password = s["password"]
	}
	switch id, name := cmp.Or(s["project_id"], s["tenant_id"]), cmp.Or(s["project_name"], s["tenant_name"]); {
	case s["trust_id"] != "":
		auth.Scope = &gophercloud.AuthScope{TrustID: s["trust_id"]}
	case id != "":
		auth.Scope = &gophercloud.AuthScope{ProjectID: id}
	case name != "":
		auth.Scope = &gophercloud.AuthScope{ProjectName: name}
		auth.Scope.DomainID, auth.Scope.DomainName = s.domain("project_", "user_")
	}
	return auth, nil
}

// domain is the user's or the project's: its own, or the common one, or the other's.
func (s settings) domain(own, other string) (id, name string) {
	for _, prefix := range []string{own, "", other} {
		if id := s[prefix+"domain_id"]; id != "" {
			return id, ""
		}
		if name := s[prefix+"domain_name"]; name != "" {
			return "", name
		}
	}
	return cmp.Or(s["default_domain"], "default"), ""
}

func (s settings) tls() (*tls.Config, error) {
	insecure, err := strconv.ParseBool(cmp.Or(s["insecure"], "false"))
	if err != nil {
		return nil, errors.New("OS_INSECURE (tls-insecure) must be true or false")
	}
	config := &tls.Config{InsecureSkipVerify: insecure}
	if s["cacert"] != "" {
		const setting = "OS_CACERT (cacert, ca-file)"
		authorities, err := textio.ReadSetting(setting, s["cacert"])
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New("the file that " + setting + " names has no PEM certificate")
		}
	}
	if s["cert"] != "" {
		certificate, certificateErr := textio.ReadSetting("OS_CERT (cert, cert-file)", s["cert"])
		key, keyErr := textio.ReadSetting("OS_KEY (key, key-file)", cmp.Or(s["key"], s["cert"]))
		if err := cmp.Or(certificateErr, keyErr); err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, errors.New("OS_CERT (cert, cert-file) and OS_KEY (key, key-file) must name a PEM certificate and its key")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
