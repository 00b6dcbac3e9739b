package gcf_test

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/tools"
)

// builderMain does what the main that Google's builder adds does, but on loopback.
const builderMain = `package main

import (
	"os"

	"github.com/GoogleCloudPlatform/functions-framework-go/funcframework"
	_ "github.com/unmoor/unmoor"
)

func main() { panic(funcframework.StartHostPort("127.0.0.1", os.Getenv("PORT"))) }
`

func goIn(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestTheSourceZipBuildsAndRepairs(t *testing.T) {
	w := newWorld(t)
	root, err := tools.Root()
	w.Must(err)
	pack := func() []byte {
		file := filepath.Join(t.TempDir(), "dist", "source.zip")
		goIn(t, root, "run", "./scripts/gcfsource", file)
		content, err := os.ReadFile(file)
		w.Must(err)
		return content
	}
	packed := pack()
	if !bytes.Equal(packed, pack()) {
		t.Error("the same sources gave two different zips")
	}
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	w.Must(err)
	source := t.TempDir()
	w.Must(os.CopyFS(source, archive))

	// The builder takes the root package for the function only if it imports this itself.
	if imports := goIn(t, source, "list", "-f", "{{.Imports}}", "."); !strings.Contains(imports, "functions-framework-go/functions ") {
		t.Errorf("the root package imports %s", imports)
	}
	app := filepath.Join(source, "functions.local", "app")
	w.Must(os.MkdirAll(app, 0o755))
	w.Must(os.WriteFile(filepath.Join(app, "main.go"), []byte(builderMain), 0o644))
	foreign := regexp.MustCompile(`aws|azure|hetzner|linode|vmware|nats-io|/test/lab`)
	if linked := slices.DeleteFunc(strings.Fields(goIn(t, app, "list", "-deps")), func(pkg string) bool { return !foreign.MatchString(pkg) }); len(linked) > 0 {
		t.Errorf("the function links %q", linked)
	}
	goIn(t, app, "build", "-ldflags=-s", "-o", "function")

	module, err := os.ReadFile(filepath.Join(root, "infra", "gcp", "function.tf"))
	w.Must(err)
	setting := func(name string) string {
		return string(regexp.MustCompile(name + ` *= "(\w+)"`).FindSubmatch(module)[1])
	}
	language := strings.Split(goIn(t, source, "list", "-m", "-f", "{{.GoVersion}}"), ".")
	if want := "go" + language[0] + strings.TrimSpace(language[1]); setting("runtime") != want {
		t.Errorf("infra/gcp has the runtime %s, and go.mod needs %s", setting("runtime"), want)
	}

	g := w.onGKE()
	g.grantRBAC()
	f := w.startBinary(filepath.Join(app, "function"), append(g.env(), "FUNCTION_TARGET="+setting("entry_point"))...)
	w.kill((*lab.Node).Destroy)
	f.handled(viaSink(logged(deleted, "node-a")))
	w.db.WaitMovedFrom(w.node)
}
