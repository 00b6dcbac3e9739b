package lambda

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/functions/internal/serverless"
)

// The variables that say how to reach the cluster.
const (
	envEKSCluster       = "UNMOOR_EKS_CLUSTER"
	envEKSEndpoint      = "UNMOOR_EKS_ENDPOINT"
	envEKSCA            = "UNMOOR_EKS_CA"
	envKubeconfigSecret = "UNMOOR_KUBECONFIG_SECRET"
)

func kubeConfig(ctx context.Context) (*rest.Config, error) {
	name, secret := serverless.Getenv(envEKSCluster), serverless.Getenv(envKubeconfigSecret)
	if (name == "") == (secret == "") {
		return nil, fmt.Errorf("%w: set either %s or %s", serverless.ErrSetUp, envEKSCluster, envKubeconfigSecret)
	}
	clients, err := loadClients()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", serverless.ErrSetUp, err)
	}
	if secret != "" {
		return configFromSecret(ctx, clients.secrets, secret)
	}
	return configForEKS(ctx, clients.sdk, name, serverless.Getenv(envEKSEndpoint), serverless.Getenv(envEKSCA))
}
