package main_test

import (
	"archive/zip"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/awslambda"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
	"github.com/unmoor/unmoor/test/lab/tools"
	"github.com/unmoor/unmoor/test/scenarios"
)

// packages is the output of one `make dist`, with a cluster to try it on.
type packages struct {
	*lab.Cluster
	dir string
}

const (
	commandFile = "unmoor-" + runtime.GOOS + "-" + runtime.GOARCH + ".tar.gz"
	lambdaFile  = "unmoor-lambda-" + runtime.GOARCH + ".zip"
	imageFile   = "unmoor-image-" + runtime.GOARCH + ".tar"
	chartFile   = "unmoor-1.2.3-rc.1.tgz"
	sbomFile    = "unmoor.spdx.json"
	krewFile    = "unmoor.yaml"
	// The function's own tests build and run this one.
	gcfFile = "unmoor-gcf-source.zip"
)

// Nothing is sent to either.
const repository, downloads = "registry.example.com/team/unmoor", "https://example.com/releases/" + version

func TestPackages(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "my packages")
	output(t, makeCommand(t, "dist", "DIST="+dir, "IMAGE="+repository, "RELEASE_URL="+downloads))
	p := packages{lab.Start(t), dir}
	scenarios.AddBystanders(p.AddCloud(lab.Serve(awsfront.Start)))

	t.Run("checksums", p.checksums)
	t.Run("command", p.command)
	t.Run("SBOM", p.sbom)
	t.Run("krew", p.krew)
	t.Run("lambda", p.lambda)
	t.Run("image and chart", p.imageAndChart)
	t.Run("push", p.push)
}

func (p packages) path(name string) string { return filepath.Join(p.dir, name) }

// strand returns a volume that only unmoor can free within the test's time.
func (p packages) strand(t *testing.T) *scenarios.World {
	w := scenarios.NewWorld(t, p.Clouds()[0])
	w.RunDB()
	scenarios.NodeDeleted.Break(w)
	return w
}

// runnable returns a packaged Linux program, which must need no library. On
// another system it returns the same program built for that one.
func runnable(t *testing.T, file, source string) string {
	t.Helper()
	binary, err := elf.Open(file)
	must(t, err)
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Errorf("%s is not static", file)
	}
	if runtime.GOOS != "linux" {
		file, err = tools.Build(source)
		must(t, err)
	}
	return file
}

func (p packages) checksums(t *testing.T) {
	var want []string
	for _, name := range []string{gcfFile, commandFile, imageFile, lambdaFile, chartFile, sbomFile, "kubectl-" + commandFile, krewFile} {
		content, err := os.ReadFile(p.path(name))
		must(t, err)
		want = append(want, fmt.Sprintf("%x  %s\n", sha256.Sum256(content), name))
	}
	got, err := os.ReadFile(p.path("SHA256SUMS"))
	if string(got) != strings.Join(want, "") {
		t.Errorf("SHA256SUMS is (%v):\n%s\nwant:\n%s", err, got, want)
	}
}

func (p packages) command(t *testing.T) {
	archive, err := os.Open(p.path(commandFile))
	must(t, err)
	defer archive.Close()
	dir := untar(t, archive, "-xzf")
	_, err = os.Stat(filepath.Join(dir, "LICENSE"))
	must(t, err)
	wantVersion(t, exec.Command(filepath.Join(dir, "unmoor"), "version"), version)

	w := p.strand(t)
	kubectl, err := tools.Path("kubectl")
	must(t, err)
	plugin := exec.Command(kubectl, "unmoor", "sweep")
	plugin.Dir, plugin.Env = dir, append(p.Env(), "PATH="+dir)
	if sweep := w.Cluster().Launch(plugin).Finish(); sweep.ExitCode() != 0 {
		t.Fatalf("kubectl unmoor sweep failed:\n%s%s", sweep.Stdout(), sweep.Stderr())
	}
	w.WaitRecovered()
}

func (p packages) lambda(t *testing.T) {
	archive, err := zip.OpenReader(p.path(lambdaFile))
	must(t, err)
	defer archive.Close()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, archive))
	// Lambda runs it as another user.
	if first := archive.File[0]; first.Name != "bootstrap" || first.Mode() != 0o755 {
		t.Errorf("the zip starts with %s, of mode %s", first.Name, first.Mode())
	}

	w := p.strand(t)
	eks := awslambda.StartEKS(t, w.Cluster(), p.Plane.Config())
	function := awslambda.Launch(t, w.Cluster(), runnable(t, filepath.Join(dir, "bootstrap"), "cmd/unmoor-lambda"), eks.Env()...)
	if result := function.Invoke(awslambda.StateChange(w.Front.NodeID(w.A.Machine), "terminated", time.Now())); result.Outcome != awslambda.Answered {
		t.Fatalf("%s\n%s", result, function.Stderr())
	}
	w.WaitRecovered()
}
