package gcf

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"syscall"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/api/container/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/functions/internal/serverless"
	"github.com/unmoor/unmoor/internal/base/googleauth"
	"github.com/unmoor/unmoor/internal/base/textio"
)

// The variables that say how to reach the cluster.
const (
	envGKECluster  = "UNMOOR_GKE_CLUSTER"
	envGKEAPI      = "CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER"
	envKubeconfig  = "KUBECONFIG"
	lookUpTimeout  = 20 * time.Second
	endpointFields = "endpoint,masterAuth/clusterCaCertificate,controlPlaneEndpointsConfig/dnsEndpointConfig"
)

var clusterName = regexp.MustCompile(`^projects/[-\w.:]+/locations/[-\w]+/clusters/[-\w]+$`)

func kubeConfig(ctx context.Context) (*rest.Config, error) {
	name, path := serverless.Getenv(envGKECluster), serverless.Getenv(envKubeconfig)
	switch {
	case (name == "") == (path == ""):
		return nil, fmt.Errorf("%w: set either %s or %s", serverless.ErrSetUp, envGKECluster, envKubeconfig)
	case path != "":
		return configFromFile(path)
	case !clusterName.MatchString(name):
		return nil, fmt.Errorf("%w: %s is %.200q, not projects/PROJECT/locations/LOCATION/clusters/NAME", serverless.ErrSetUp, envGKECluster, name)
	default:
		return configForGKE(ctx, name)
	}
}

func configFromFile(path string) (*rest.Config, error) {
	content, err := textio.ReadSetting(envKubeconfig, path)
	for _, lasting := range []error{os.ErrNotExist, os.ErrPermission, syscall.ENAMETOOLONG, syscall.EISDIR, textio.ErrTooLarge} {
		if errors.Is(err, lasting) {
			return nil, fmt.Errorf("%w: %w", serverless.ErrSetUp, err)
		}
	}
	if err != nil { // Reading a mounted secret is a call to Secret Manager, and may succeed later.
		return nil, err
	}
	config, err := serverless.ParseKubeconfig(content)
	if err != nil {
		return nil, fmt.Errorf("%w: the file that %s names %w", serverless.ErrSetUp, envKubeconfig, err)
	}
	return config, nil
}

// configForGKE signs in to the cluster as the function's own service account.
func configForGKE(ctx context.Context, name string) (*rest.Config, error) {
	credentials, err := googleauth.Find(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", serverless.ErrSetUp, err)
	}
	signIn := func(base http.RoundTripper) http.RoundTripper {
		return &oauth2.Transport{Source: credentials.TokenSource, Base: base}
	}
	cluster, err := lookUp(ctx, &http.Client{Transport: signIn(http.DefaultTransport), Timeout: lookUpTimeout}, name)
	if refusal := googleauth.Refusal(err); refusal != nil {
		return nil, fmt.Errorf("%w: %w", serverless.ErrSetUp, refusal)
	}
	if lasting(err) {
		return nil, fmt.Errorf("%w: look up %s, which needs container.clusters.get: %w", serverless.ErrSetUp, name, err)
	}
	if err != nil {
		return nil, fmt.Errorf("look up %s: %w", name, err)
	}
	config, err := addressOf(cluster)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	config.Wrap(signIn)
	return config, nil
}

func lookUp(ctx context.Context, client *http.Client, name string) (*container.Cluster, error) {
	options := []option.ClientOption{option.WithHTTPClient(client)}
	if endpoint := serverless.Getenv(envGKEAPI); endpoint != "" {
		options = append(options, option.WithEndpoint(endpoint))
	}
	api, err := container.NewService(ctx, options...)
	if err != nil {
		return nil, err
	}
	return api.Projects.Locations.Clusters.Get(name).Fields(endpointFields).Context(ctx).Do()
}

// lasting reports whether the API itself, and not a proxy, refused for good.
func lasting(err error) bool {
	reply, ok := errors.AsType[*googleapi.Error](err)
	return ok && reply.Message != "" && reply.Code < http.StatusInternalServerError && reply.Code != http.StatusTooManyRequests
}

// addressOf prefers the DNS endpoint, which needs no VPC and no authorized
// network. Its certificate comes from a public authority, not the cluster's.
func addressOf(cluster *container.Cluster) (*rest.Config, error) {
	if all := cluster.ControlPlaneEndpointsConfig; all != nil && all.DnsEndpointConfig != nil && all.DnsEndpointConfig.AllowExternalTraffic {
		return &rest.Config{Host: "https://" + all.DnsEndpointConfig.Endpoint}, nil
	}
	if cluster.Endpoint == "" || cluster.MasterAuth == nil {
		return nil, errors.New("the cluster has no endpoint yet")
	}
	authority, err := base64.StdEncoding.DecodeString(cluster.MasterAuth.ClusterCaCertificate)
	if err != nil {
		return nil, fmt.Errorf("read the cluster's CA certificate: %w", err)
	}
	return &rest.Config{Host: "https://" + cluster.Endpoint, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}, nil
}
