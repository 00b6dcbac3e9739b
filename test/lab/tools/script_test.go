package tools_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
)

const program = "#!/bin/sh\n"

var servers = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}

// checkout is a scratch copy of the scripts, with a mirror of stand-in releases.
type checkout struct {
	t        *testing.T
	dir      string
	env      []string
	releases fstest.MapFS
	requests atomic.Int64
}

func newCheckout(t *testing.T, goos string) *checkout {
	c := &checkout{t: t, dir: filepath.Join(t.TempDir(), "my checkout"), releases: fstest.MapFS{}}
	c.must(os.CopyFS(filepath.Join(c.dir, "scripts"), os.DirFS("../../../scripts")))
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.requests.Add(1)
		http.FileServerFS(c.releases).ServeHTTP(w, r)
	}))
	t.Cleanup(mirror.Close)

	// The script asks go for the platform, and has it build the servers on macOS.
	fakeGo := fmt.Sprintf(`#!/bin/sh
case $2 in GOHOSTOS) echo %s ;; GOHOSTARCH) echo arm64 ;; *) cp "$7/main.go" "$6" ;; esac`, goos)
	bin := t.TempDir()
	c.must(os.WriteFile(filepath.Join(bin, "go"), []byte(fakeGo), 0o755))
	c.env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TOOLS_CONDA=no", "TOOLS_MIRROR=" + mirror.URL}

	platform, etcdKind := goos+"-arm64", ".zip"
	const k8s = "dl.k8s.io/release/v1.34.3/"
	if goos == "linux" {
		etcdKind = ".tar.gz"
		for _, name := range servers {
			c.publish(k8s+"bin/linux/arm64/"+name, name+".sha256")
		}
	}
	c.publish(k8s+"bin/"+goos+"/arm64/kubectl", "kubectl.sha256")
	c.publish(k8s+"kubernetes-src.tar.gz", "kubernetes-src.tar.gz.sha256",
		"cmd/kube-apiserver/main.go", "cmd/kube-controller-manager/main.go", "cmd/kube-scheduler/main.go")
	c.publish("github.com/etcd-io/etcd/releases/download/v3.6.5/etcd-v3.6.5-"+platform+etcdKind, "SHA256SUMS", "etcd-v3.6.5-"+platform+"/etcd")
	c.publish("get.helm.sh/helm-v4.2.0-"+platform+".tar.gz", "helm-v4.2.0-"+platform+".tar.gz.sha256sum", platform+"/helm")
	c.publish("github.com/golangci/golangci-lint/releases/download/v2.12.2/golangci-lint-2.12.2-"+platform+".tar.gz",
		"golangci-lint-2.12.2-checksums.txt", "golangci-lint-2.12.2-"+platform+"/golangci-lint")
	return c
}

func (c *checkout) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// publish adds a program, or an archive of programs, and its checksum file.
func (c *checkout) publish(file, sums string, members ...string) {
	content := fstest.MapFS{}
	for _, member := range members {
		content[member] = &fstest.MapFile{Data: []byte(program), Mode: 0o755}
		content[path.Dir(member)] = &fstest.MapFile{Mode: os.ModeDir | 0o755}
	}
	delete(content, ".")
	var data bytes.Buffer
	switch path.Ext(file) {
	case ".gz":
		compressed := gzip.NewWriter(&data)
		archive := tar.NewWriter(compressed)
		content["cmd"] = &fstest.MapFile{Mode: os.ModeDir | 0o755}
		c.must(archive.AddFS(content))
		c.must(archive.Close())
		c.must(compressed.Close())
	case ".zip":
		archive := zip.NewWriter(&data)
		c.must(archive.AddFS(content))
		c.must(archive.Close())
	default:
		_, _ = io.WriteString(&data, program)
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(data.Bytes()))
	if path.Ext(sums) != ".sha256" {
		sum = fmt.Sprintf("%064d  another-file\n%s  %s\n", 0, sum, path.Base(file))
	}
	c.releases[file] = &fstest.MapFile{Data: data.Bytes()}
	c.releases[path.Join(path.Dir(file), sums)] = &fstest.MapFile{Data: []byte(sum)}
}

func (c *checkout) run(groups ...string) (string, error) {
	cmd := exec.Command("bash", append([]string{filepath.Join(c.dir, "scripts", "tools.sh")}, groups...)...)
	cmd.Env = c.env
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (c *checkout) has(name string) bool {
	return exec.Command(filepath.Join(c.dir, ".tools", "bin", name)).Run() == nil
}

func TestScriptInstallsReleasesOnce(t *testing.T) {
	for _, goos := range []string{"linux", "darwin"} {
		c := newCheckout(t, goos)
		c.publish("github.com/opentofu/opentofu/releases/download/v1.11.5/tofu_1.11.5_"+goos+"_arm64.tar.gz", "tofu_1.11.5_SHA256SUMS", "tofu")
		for name, version := range map[string]string{"terraform-provider-aws": "6.46.0", "terraform-provider-google": "7.33.0"} {
			stem := name + "_" + version
			c.publish(path.Join("releases.hashicorp.com", name, version, stem+"_"+goos+"_arm64.zip"), stem+"_SHA256SUMS", name+"_v"+version+"_x5")
		}
		if output, err := c.run("plane"); err != nil || c.has("helm") {
			t.Fatalf("%s: the control plane alone: %v\n%s", goos, err, output)
		}
		if output, err := c.run("helm", "lint", "tofu"); err != nil {
			t.Fatalf("%s: %v\n%s", goos, err, output)
		}
		for _, name := range append(servers, "etcd", "kubectl", "helm", "golangci-lint", "tofu", "terraform-provider-aws", "terraform-provider-google") {
			if !c.has(name) {
				t.Errorf("%s: %s was not installed", goos, name)
			}
		}
		before := c.requests.Load()
		if output, err := c.run("plane", "helm", "lint", "tofu"); err != nil || output != "" || c.requests.Load() != before {
			t.Errorf("%s: a second run had work to do: %v\n%s", goos, err, output)
		}
	}
}

func TestScriptRefusesAFileThatDoesNotMatchItsChecksum(t *testing.T) {
	c := newCheckout(t, "linux")
	c.releases["dl.k8s.io/release/v1.34.3/bin/linux/arm64/kube-scheduler"].Data = []byte(program + "# changed\n")
	output, err := c.run("plane")
	if err == nil || !strings.Contains(output, "kube-scheduler does not match") || c.has("kube-scheduler") {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestScriptPrefersTheUsersFolder(t *testing.T) {
	c := newCheckout(t, "linux")
	own := t.TempDir()
	c.must(os.WriteFile(filepath.Join(own, "helm"), []byte(program), 0o755))
	c.env = append(c.env, "TOOLS_FROM="+own)
	if output, err := c.run("helm"); err != nil || !c.has("helm") || c.requests.Load() != 0 {
		t.Errorf("%v\n%s", err, output)
	}
	if output, err := c.run("lint"); err != nil || !c.has("golangci-lint") || !strings.Contains(output, "lacks golangci-lint") {
		t.Errorf("a group that the folder lacks: %v\n%s", err, output)
	}
}
