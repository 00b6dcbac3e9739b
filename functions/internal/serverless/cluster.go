package serverless

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/app/settings"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
)

var errNoAccess = errors.New("cannot reach the cluster yet")

func retryable(err error) bool {
	return !errors.Is(err, ErrSetUp) && (errors.Is(err, errNoAccess) || shared.Retryable(err))
}

// Cluster keeps the engine, and so its connections, between invocations. Nothing
// is read or dialled before an event needs it. It is safe for concurrent use.
type Cluster struct {
	Clouds []providers.Provider
	Log    *slog.Logger
	// Kube finds the API server. Its error is retried unless it wraps ErrSetUp.
	Kube func(context.Context) (*rest.Config, error)

	mu     sync.Mutex
	engine *settings.Handler
}

func (c *Cluster) handle(ctx context.Context, signals []events.Signal) (report.Report, error) {
	for again := false; ; again = true {
		engine, warm, err := c.connect(ctx)
		if err != nil {
			return report.Report{}, err
		}
		result, err := engine.Handle(ctx, signals...)
		if err == nil {
			return result, nil
		}
		// The address or the credentials may have been rotated since they were read.
		c.forget(engine)
		if again || !warm || ctx.Err() != nil || !apierrors.IsUnauthorized(err) && shared.Retryable(err) {
			return result, err
		}
	}
}

func (c *Cluster) connect(ctx context.Context) (engine *settings.Handler, warm bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.engine != nil {
		return c.engine, true, nil
	}
	options, err := settings.FromEnv()
	if err != nil {
		return nil, false, fmt.Errorf("%w: %w", ErrSetUp, err)
	}
	kube, err := c.Kube(ctx)
	if errors.Is(err, ErrSetUp) {
		return nil, false, err
	}
	if err != nil {
		return nil, false, fmt.Errorf("%w: %w", errNoAccess, err)
	}
	if c.engine, err = options.New(kube, c.Log, c.Clouds); err != nil {
		return nil, false, fmt.Errorf("%w: %w", ErrSetUp, err)
	}
	return c.engine, false, nil
}

func (c *Cluster) forget(engine *settings.Handler) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.engine == engine {
		c.engine = nil
	}
}

// Getenv drops the white space that comes with a pasted value.
func Getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// ParseKubeconfig reads a kubeconfig kept as a secret. Its errors continue a
// sentence that names the secret, and never quote it.
func ParseKubeconfig(content []byte) (*rest.Config, error) {
	file, err := clientcmd.Load(content)
	if err != nil || len(file.Clusters) == 0 {
		return nil, errors.New("is not a kubeconfig: store the file itself, not in base64 or under a key")
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		// The cause is left out because it quotes tokenFile and client-key, where people paste the secret itself.
		return nil, errors.New("is not a complete kubeconfig that names no file, such as `kubectl config view --minify --flatten` prints")
	}
	if config.ExecProvider != nil || config.AuthProvider != nil {
		return nil, errors.New("has a kubeconfig that runs a credential plugin, and the function has none: use a token or a client certificate")
	}
	config.BearerToken = strings.TrimSpace(config.BearerToken)
	return config, nil
}
