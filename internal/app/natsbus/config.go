// Package natsbus is unmoor's use of NATS JetStream: the connection, one
// cluster's streams, and its dead letters.
package natsbus

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/unmoor/unmoor/internal/base/textio"
)

// DefaultCluster is the cluster name for a NATS that serves only one.
const DefaultCluster = "default"

// Config says which NATS to use, and as whom. Its URL may hold a password.
type Config struct {
	// Cluster names the Kubernetes cluster in subjects and streams.
	Cluster string
	// URL is a comma-separated list of servers.
	URL string

	User, Password, Token string
	CredsFile, NKeyFile   string
	CAFile                string
	CertFile, KeyFile     string
}

// FromEnv reads the variables that the nats command line tool reads.
func FromEnv(cluster string) Config {
	get := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	return Config{
		Cluster:   cluster,
		URL:       get("NATS_URL"),
		User:      get("NATS_USER"),
		Password:  get("NATS_PASSWORD"),
		Token:     get("NATS_TOKEN"),
		CredsFile: get("NATS_CREDS"),
		NKeyFile:  get("NATS_NKEY"),
		CAFile:    get("NATS_CA"),
		CertFile:  get("NATS_CERT"),
		KeyFile:   get("NATS_KEY"),
	}
}

var clusterName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)

// Validate does no I/O, and accepts an empty URL.
func (c Config) Validate() error {
	if !clusterName.MatchString(c.Cluster) {
		return fmt.Errorf("--cluster-name %.80q must be 1 to 63 letters, digits, dashes or underscores", c.Cluster)
	}
	if (c.CertFile == "") != (c.KeyFile == "") {
		return errors.New("set both NATS_CERT and NATS_KEY, or neither")
	}
	if c.URL == "" {
		return nil
	}
	for server := range strings.SplitSeq(c.URL, ",") {
		if !isServerURL(strings.TrimSpace(server)) {
			// The parser's own error would quote the URL, password included.
			return errors.New("NATS_URL must be nats://HOST:PORT, or several with commas; percent-encode a password in it")
		}
	}
	return nil
}

func isServerURL(server string) bool {
	if !strings.Contains(server, "://") {
		server = "nats://" + server
	}
	parsed, err := url.Parse(server)
	// An "@" after the host is the rest of a password that holds "/", "?" or "#".
	return err == nil && parsed.Hostname() != "" && !strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@")
}

func (c Config) credentials() ([]nats.Option, error) {
	// The library's errors would quote a path, and users put the secret where the path belongs.
	for _, file := range [][2]string{
		{"NATS_CREDS", c.CredsFile}, {"NATS_NKEY", c.NKeyFile}, {"NATS_CA", c.CAFile}, {"NATS_CERT", c.CertFile}, {"NATS_KEY", c.KeyFile},
	} {
		if file[1] != "" {
			if _, err := textio.ReadSetting(file[0], file[1]); err != nil {
				return nil, err
			}
		}
	}
	var options []nats.Option
	if c.User != "" {
		options = append(options, nats.UserInfo(c.User, c.Password))
	}
	if c.Token != "" {
		options = append(options, nats.Token(c.Token))
	}
	if c.CredsFile != "" {
		options = append(options, nats.UserCredentials(c.CredsFile))
	}
	if c.NKeyFile != "" {
		option, err := nats.NkeyOptionFromSeed(c.NKeyFile)
		if err != nil {
			return nil, fmt.Errorf("read NATS_NKEY: %w", err)
		}
		options = append(options, option)
	}
	if c.CAFile != "" {
		options = append(options, nats.RootCAs(c.CAFile))
	}
	if c.CertFile != "" {
		options = append(options, nats.ClientCert(c.CertFile, c.KeyFile))
	}
	return options, nil
}
