// Package gcp is the provider for Compute Engine and its persistent disks.
package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/option"

	"github.com/unmoor/unmoor/internal/base/googleauth"
	"github.com/unmoor/unmoor/providers"
)

const (
	driverName = "pd.csi.storage.gke.io"
	// autopilotLabel marks the nodes that GKE Autopilot runs, whose VMs Compute Engine does not show.
	autopilotLabel = "cloud.google.com/autopilot-managed-node"
)

// Config says how to reach Compute Engine.
type Config struct {
	// Endpoint ends in /compute/v1/. Empty means Google's own.
	Endpoint string
	// Tokens supplies OAuth access tokens.
	Tokens oauth2.TokenSource
	// Project is used where no machine or disk of a query names one.
	Project string
}

// New returns a provider that reads no environment.
func New(config Config) providers.Provider {
	return provider{func(context.Context) (Config, error) { return config, nil }}
}

// FromEnv returns a provider that uses application default credentials and
// gcloud's variables for the project and the endpoint.
func FromEnv() providers.Provider { return provider{configFromEnv} }

func configFromEnv(ctx context.Context) (Config, error) {
	credentials, err := googleauth.Find(ctx)
	if errors.Is(err, googleauth.ErrNothingConfigured) {
		return Config{}, fmt.Errorf("%w: %w", providers.ErrNoCredentials, err)
	}
	if err != nil {
		return Config{}, fmt.Errorf("%w: %w", providers.ErrCredentials, err)
	}
	env := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	return Config{
		Endpoint: env("CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE"),
		Tokens:   credentials.TokenSource,
		Project:  cmp.Or(env("GOOGLE_CLOUD_PROJECT"), env("CLOUDSDK_CORE_PROJECT"), credentials.ProjectID),
	}, nil
}

type provider struct {
	config func(context.Context) (Config, error)
}

func (provider) Traits() providers.Traits {
	return providers.Traits{
		Name:               "gcp",
		Drivers:            []string{driverName},
		DetachNamesMachine: true,
		HiddenNodeLabels:   []string{autopilotLabel},
		HiddenNodes:        "Autopilot nodes",
		Credentials:        "GOOGLE_APPLICATION_CREDENTIALS, or a workload identity",
	}
}

func (p provider) Connect(ctx context.Context, onCall func()) (providers.Client, error) {
	config, err := p.config(ctx)
	if err != nil {
		return nil, err
	}
	if config.Tokens == nil {
		return nil, fmt.Errorf("%w: no source of access tokens", providers.ErrNoCredentials)
	}
	signed := &oauth2.Transport{Source: config.Tokens, Base: transport(onCall)}
	options := []option.ClientOption{option.WithHTTPClient(&http.Client{Transport: signed})}
	if config.Endpoint != "" {
		options = append(options, option.WithEndpoint(strings.TrimSuffix(config.Endpoint, "/")+"/"))
	}
	api, err := compute.NewService(context.WithoutCancel(ctx), options...)
	if err != nil {
		return nil, fmt.Errorf("set up the Compute Engine client: %w", err)
	}
	api.UserAgent = "unmoor"
	return &client{api: methodsOf(api), project: config.Project}, nil
}

type client struct {
	api     methods
	project string
	// horizons holds a time.Time for each zone. See listPending.
	horizons sync.Map
}
