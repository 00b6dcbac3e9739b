package linode

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/internal/base/textio"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/rest"
)

var apiVersion = regexp.MustCompile(`^v[0-9]\w*$`)

func newAPI(config Config, onCall func()) (*linodego.Client, error) {
	token := rest.Token{Value: config.Token, File: config.TokenFile, Setting: tokenSetting, FileSetting: "LINODE_API_TOKEN_FILE"}
	if _, err := token.Read(); err != nil {
		return nil, err
	}
	endpoint, version, err := address(config)
	if err != nil {
		return nil, err
	}
	base, err := trusting(config.CAFile)
	if err != nil {
		return nil, err
	}
	// NewClient reads this variable whatever it is told, and panics on such a value.
	if _, err := url.Parse(os.Getenv(linodego.APIHostVar)); err != nil {
		return nil, fmt.Errorf("%w: %s is not a URL: correct it or unset it", providers.ErrCredentials, linodego.APIHostVar)
	}

	api := linodego.NewClient(&http.Client{Transport: &rest.Transport{Base: base, Token: token, OnCall: onCall, IsAPIError: isAPIError}})
	// These undo what NewClient took from the environment. It leaves a transport of ours alone.
	api.SetBaseURL(endpoint).SetAPIVersion(version).SetDebug(false)
	// The SDK would repeat a detach up to 1,000 times. The transport repeats only reads.
	api.SetRetryCount(0)
	api.UseCache(false)
	api.SetUserAgent("unmoor " + linodego.DefaultUserAgent)
	return &api, nil
}

// address takes the spellings of both linodego and the CSI driver: a bare
// host, a URL, or a URL that ends in the version.
func address(config Config) (endpoint, version string, err error) {
	endpoint = cmp.Or(strings.TrimSpace(config.Endpoint), linodego.APIHost)
	if !strings.Contains(endpoint, "://") {
		endpoint = linodego.APIProto + "://" + endpoint
	}
	parsed, err := rest.ParseEndpoint(strings.TrimRight(endpoint, "/"), linodego.APIHostVar)
	if err != nil {
		return "", "", err
	}
	version = cmp.Or(strings.TrimSpace(config.APIVersion), linodego.APIVersion)
	if prefix, last := path.Split(parsed.Path); apiVersion.MatchString(last) {
		parsed.Path, version = prefix, last
	}
	return parsed.String(), version, nil
}

func trusting(caFile string) (http.RoundTripper, error) {
	if caFile == "" {
		return http.DefaultTransport, nil
	}
	certificates, err := textio.ReadSetting(linodego.APIHostCert, caFile)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", providers.ErrCredentials, err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%w: the file that %s names holds no PEM certificate", providers.ErrCredentials, linodego.APIHostCert)
	}
	return &http.Transport{
		Proxy:           http.ProxyFromEnvironment,
		TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
	}, nil
}

// isAPIError insists on a reason, since linodego takes an error status without
// one for success.
func isAPIError(body []byte) bool {
	var reply linodego.APIError
	return json.Unmarshal(body, &reply) == nil && len(reply.Errors) > 0 && reply.Errors[0].Reason != ""
}
