package lambda

import (
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/unmoor/unmoor/internal/base/awsauth"
	"github.com/unmoor/unmoor/providers"
)

// AWS clients outlive an invocation. Each has its own connections, and a burst
// of events would otherwise use up Lambda's 1,024 file descriptors.

type awsClients struct {
	sdk     aws.Config
	secrets *secretsmanager.Client
}

var loadClients = sync.OnceValues(func() (awsClients, error) {
	sdk, err := awsauth.Load(context.Background())
	return awsClients{sdk, secretsmanager.NewFromConfig(sdk)}, err
})

// keptProvider gives every invocation the first client that it could set up.
type keptProvider struct {
	providers.Provider

	mu     sync.Mutex
	client providers.Client
}

func (k *keptProvider) Connect(ctx context.Context, onCall func()) (providers.Client, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.client == nil {
		client, err := k.Provider.Connect(ctx, onCall)
		if err != nil {
			return nil, err
		}
		k.client = client
	}
	return k.client, nil
}
