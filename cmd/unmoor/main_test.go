package main_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/test/lab/tools"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// command is the built program, with no cluster and no credentials.
func command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	binary, err := tools.Build("cmd/unmoor")
	must(t, err)
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return cmd
}

func TestTheVersionFlagPrintsWhatTheVerbDoes(t *testing.T) {
	verb, err := command(t, "version").Output()
	must(t, err)
	if flag, err := command(t, "--version").Output(); err != nil || string(flag) != string(verb) || !strings.HasPrefix(string(flag), "unmoor ") {
		t.Errorf("the flag gives %q and %v, the verb %q", flag, err, verb)
	}
}
