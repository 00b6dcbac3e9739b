package controlplane

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"os"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	certFile       = "server.crt"
	keyFile        = "server.key"
	signingKeyFile = "signing.key"
	tokenFile      = "tokens.csv"
)

func (p *Plane) writeCredentials() error {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	if p.Certificate, err = tls.X509KeyPair(chain, key); err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	token := rand.Text()
	for name, content := range map[string][]byte{
		certFile: chain, keyFile: key, signingKeyFile: signingKey,
		tokenFile: []byte(token + ",admin,admin,system:masters\n"),
	} {
		if err := os.WriteFile(p.path(name), content, 0o600); err != nil {
			return err
		}
	}
	p.admin = &rest.Config{
		Host:            fmt.Sprintf("https://127.0.0.1:%d", p.apiPort),
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: chain},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
	if p.Kubeconfig, err = p.WriteKubeconfig(p.admin); err != nil {
		return err
	}
	fast := p.Config()
	fast.ContentType = runtime.ContentTypeProtobuf
	p.Client, err = kubernetes.NewForConfig(fast)
	return err
}

// Config returns a copy of the administrator's configuration. It has no rate limit.
func (p *Plane) Config() *rest.Config { return rest.CopyConfig(p.admin) }

// UserConfig acts as a user who has only the rights that RBAC gives that name
// and those groups.
func (p *Plane) UserConfig(name string, groups ...string) *rest.Config {
	config := p.Config()
	config.Impersonate = rest.ImpersonationConfig{UserName: name, Groups: groups}
	return config
}

// ServiceAccountConfig holds a real token of an existing ServiceAccount.
func (p *Plane) ServiceAccountConfig(ctx context.Context, namespace, name string) (*rest.Config, error) {
	request, err := p.Client.CoreV1().ServiceAccounts(namespace).
		CreateToken(ctx, name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	config := p.Config()
	config.BearerToken = request.Status.Token
	return config, nil
}

// WriteKubeconfig saves a configuration in the plane's folder and returns the path.
func (p *Plane) WriteKubeconfig(config *rest.Config) (string, error) {
	const name = "lab"
	path := p.path("kubeconfig-" + rand.Text()[:6])
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {
			Token:             config.BearerToken,
			Impersonate:       config.Impersonate.UserName,
			ImpersonateGroups: config.Impersonate.Groups,
		}},
	}, path)
}
