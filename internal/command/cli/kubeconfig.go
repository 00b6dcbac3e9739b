package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/unmoor/unmoor/internal/base/textio"
)

// People put a kubeconfig, or a key, where its path belongs, and client-go
// quotes paths in its errors and its log. Nothing here lets one through.

// restConfig follows kubectl, but never falls back to an API server on localhost.
func (a *app) restConfig() (*rest.Config, error) {
	if err := a.findKubeconfig(); err != nil {
		return nil, err
	}
	config, err := a.kube.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) || err == nil && config.Host == clientcmd.ClusterDefaults.Server {
		return nil, errors.New("no kubeconfig found: set KUBECONFIG or --kubeconfig to the path of an existing file, or run inside the cluster")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load the kubeconfig: %s; check KUBECONFIG, --kubeconfig and --context", a.withoutPaths(err.Error()))
	}
	return config, nil
}

// findKubeconfig keeps client-go from meeting a path that leads nowhere.
func (a *app) findKubeconfig() error {
	if path := *a.kube.KubeConfig; path != "" {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("cannot load the kubeconfig: %w", textio.SettingError("--kubeconfig", err))
		}
		return nil
	}
	paths, found := kubeconfigPaths(), false
	for _, path := range paths {
		_, err := os.Stat(path)
		if found = found || err == nil; err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot load the kubeconfig: %w", textio.SettingError(clientcmd.RecommendedConfigPathEnvVar, err))
		}
	}
	if len(paths) > 0 && !found {
		// An empty file has the same effect, the pod's ServiceAccount or nothing, without the line in the log.
		*a.kube.KubeConfig = os.DevNull
	}
	return nil
}

func kubeconfigPaths() []string {
	return filepath.SplitList(os.Getenv(clientcmd.RecommendedConfigPathEnvVar))
}

// withoutPaths puts each setting's name in the place of its value, for the kubeconfig's own settings too.
func (a *app) withoutPaths(message string) string {
	var pairs []string
	hide := func(setting, path string) {
		if path != "" {
			pairs = append(pairs, strconv.Quote(path), "("+setting+")", path, "("+setting+")")
		}
	}
	config, _ := a.kube.ToRawKubeConfigLoader().RawConfig() // what did not load has no path to quote
	for _, user := range config.AuthInfos {
		hide("client-certificate", user.ClientCertificate)
		hide("client-key", user.ClientKey)
		hide("tokenFile", user.TokenFile)
	}
	for _, cluster := range config.Clusters {
		hide("certificate-authority", cluster.CertificateAuthority)
	}
	hide("--kubeconfig", *a.kube.KubeConfig)
	for i, path := range kubeconfigPaths() {
		hide(fmt.Sprintf("file %d of KUBECONFIG", i+1), path)
	}
	return strings.NewReplacer(pairs...).Replace(message)
}
