// Package tofu runs OpenTofu on a copy of a module, offline.
package tofu

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/lab/tools"
)

// The provider is used where it lies, which saves hashing a gigabyte before each
// command. The only place to install any other from is an empty mirror.
const cliConfig = `
disable_checkpoint = true
provider_installation {
  dev_overrides {
    "hashicorp/%s" = %q
  }
  filesystem_mirror {
    path = %q
  }
}
`

// Workspace is a copy of a module that a test may change and apply.
type Workspace struct {
	// Dir holds the copy.
	Dir string
	// Env is the whole environment of each command. Add endpoints and variables to it.
	Env []string

	t       testing.TB
	program string
}

// New copies a module's folder with all below it. The provider, such as "aws",
// is .tools/bin/terraform-provider-aws.
func New(t testing.TB, module, provider string) *Workspace {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	program, err := tools.Path("tofu")
	must(err)
	plugin, err := tools.Path("terraform-provider-" + provider)
	must(err)

	home, dir := t.TempDir(), filepath.Join(t.TempDir(), "module")
	must(os.CopyFS(dir, sourceOnly{os.DirFS(module)}))
	config := filepath.Join(home, "tofurc")
	must(os.WriteFile(config, fmt.Appendf(nil, cliConfig, provider, filepath.Dir(plugin), t.TempDir()), 0o600))
	return &Workspace{Dir: dir, t: t, program: program, Env: []string{
		"HOME=" + home, "TF_CLI_CONFIG_FILE=" + config,
		"CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0",
	}}
}

// sourceOnly hides what a real deployment from the checkout leaves there.
type sourceOnly struct{ fs.FS }

var leftByDeployment = regexp.MustCompile(`^\.terraform|\.tfstate|\.tfvars`)

func (s sourceOnly) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(s.FS, name)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return leftByDeployment.MatchString(e.Name()) }), err
}

// Run runs a command in a folder of the copy, such as ".", and returns its
// standard output. It fails the test if the command fails. No `init` is needed,
// but a folder that calls a module needs `get` first.
func (w *Workspace) Run(folder string, args ...string) []byte {
	w.t.Helper()
	out, err := w.Try(folder, args...)
	if err != nil {
		w.t.Fatal(err)
	}
	return out
}

// Try is Run for a command that may fail. The error holds all that it printed.
func (w *Workspace) Try(folder string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(w.t.Context(), w.program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = filepath.Join(w.Dir, folder), append(w.Env, "TF_CLI_ARGS=-no-color"), &stderr
	// An interrupt, unlike a kill, lets tofu stop its provider.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	out, err := cmd.Output()
	if err != nil {
		return out, fmt.Errorf("tofu %v: %w\n%s%s", args, err, out, &stderr)
	}
	return out, nil
}

var outputName = regexp.MustCompile(`(?m)^output "\w+"`)

// WantOutputsPassedOn fails the test unless the example in a folder has every
// output of the module: a reader of the docs runs `tofu output` in the example.
func (w *Workspace) WantOutputsPassedOn(example string) {
	w.t.Helper()
	outputs := func(file string) []string {
		source, err := os.ReadFile(filepath.Join(w.Dir, file))
		if err != nil {
			w.t.Error(err)
		}
		return outputName.FindAllString(string(source), -1)
	}
	passedOn := outputs(filepath.Join(example, "main.tf"))
	for _, output := range outputs("outputs.tf") {
		if !slices.Contains(passedOn, output) {
			w.t.Errorf("the example lacks the module's %s", output)
		}
	}
}
