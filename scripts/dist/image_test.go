package main_test

import (
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
	"github.com/unmoor/unmoor/test/lab/tools"
)

func (p packages) image(t *testing.T) v1.Image {
	tag, err := name.NewTag("unmoor:" + version)
	must(t, err)
	image, err := tarball.ImageFromPath(p.path(imageFile), &tag)
	must(t, err)
	return image
}

// imageAndChart runs the image's entry point as the packaged chart's Deployment would.
func (p packages) imageAndChart(t *testing.T) {
	image := p.image(t)
	config, err := image.ConfigFile()
	must(t, err)
	if config.OS != "linux" || config.Architecture != runtime.GOARCH || config.Config.User != "65532:65532" {
		t.Errorf("the image is for %s, as user %q", config.Platform(), config.Config.User)
	}
	root := untar(t, mutate.Extract(image), "-xf")
	// `kubectl exec` finds the command by its name.
	_, err = exec.LookPath(filepath.Join(root, strings.TrimPrefix(config.Config.Env[0], "PATH="), "unmoor"))
	must(t, err)
	roots, err := os.ReadFile(filepath.Join(root, "etc/ssl/certs/ca-certificates.crt"))
	if count := strings.Count(string(roots), "BEGIN CERTIFICATE"); count < 100 || !x509.NewCertPool().AppendCertsFromPEM(roots) {
		t.Errorf("the image trusts %d roots (%v)", count, err)
	}

	helm, err := tools.Path("helm")
	must(t, err)
	install := exec.Command(helm, "install", "unmoor", p.path(chartFile), "--namespace=kube-system",
		"--set=aws.enabled=true,aws.region="+awsfront.Region)
	install.Dir, install.Env = root, []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + p.Plane.Kubeconfig}
	output(t, install)
	if listing := output(t, exec.Command("tar", "-tzf", p.path(chartFile))); strings.Contains(listing, ".go") {
		t.Errorf("the chart holds its tests:\n%s", listing)
	}
	deployment, err := p.Client.AppsV1().Deployments(metav1.NamespaceSystem).Get(t.Context(), "unmoor", metav1.GetOptions{})
	must(t, err)
	pod := deployment.Spec.Template.Spec
	if got, want := pod.Containers[0].Image, repository+":"+version; got != want {
		t.Errorf("the chart defaults to the image %s, want %s", got, want)
	}
	account, err := p.Plane.ServiceAccountConfig(t.Context(), deployment.Namespace, pod.ServiceAccountName)
	must(t, err)

	w := p.strand(t)
	entry := runnable(t, filepath.Join(root, config.Config.Entrypoint[0]), "cmd/unmoor")
	run := exec.Command(entry, append(pod.Containers[0].Args, "--listen=127.0.0.1:0")...)
	run.Dir, run.Env = root, append(p.Env(), "KUBECONFIG="+p.Kubeconfig(account))
	container := w.Cluster().Launch(run)
	w.Cluster().WaitFor("the pod to recover", func() bool { return container.Exited() || w.Recovered() })
	if container.Exited() {
		t.Errorf("the container ended:\n%s", container.Stderr())
	}
}

func (p packages) push(t *testing.T) {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ops" || password != "right" {
			w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	defer server.Close()
	host := server.Listener.Addr().String()
	push := func(password string) (string, error) {
		logins, login := t.TempDir(), base64.StdEncoding.EncodeToString([]byte("ops:"+password))
		must(t, os.WriteFile(filepath.Join(logins, "config.json"), fmt.Appendf(nil, `{"auths":{%q:{"auth":%q}}}`, host, login), 0o600))
		cmd := makeCommand(t, "push", "IMAGE="+host+"/tools/unmoor")
		cmd.Env = append(cmd.Env, "DOCKER_CONFIG="+logins)
		return try(cmd)
	}

	if _, err := push("wrong"); err == nil || !strings.Contains(err.Error(), "log in") || strings.Contains(err.Error(), "building") {
		t.Errorf("want a refusal before the build, got %v", err)
	}
	printed, err := push("right")
	must(t, err)
	if !strings.HasPrefix(printed, host+"/tools/unmoor:"+version+"@sha256:") {
		t.Fatalf("make push printed %q", printed)
	}
	reference, err := name.NewDigest(strings.TrimSpace(printed))
	must(t, err)
	pulled, err := remote.Image(reference, remote.WithAuth(&authn.Basic{Username: "ops", Password: "right"}),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
	must(t, err)
	got, err := pulled.Digest()
	must(t, err)
	if want, err := p.image(t).Digest(); got != want {
		t.Errorf("the same source gave the image %s, and then %s (%v)", want, got, err)
	}
}
