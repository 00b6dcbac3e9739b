package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/lab/tools"
)

func TestMakeDemoRepairsRefusesFencesAndLeavesNothingBehind(t *testing.T) {
	root, err := tools.Root()
	if err != nil {
		t.Fatal(err)
	}
	output, err := exec.CommandContext(t.Context(), "make", "-C", root, "demo").CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
	rest := string(output)
	// The deletion is not among these: the StatefulSet's controller may delete a failed pod first.
	for _, want := range []string{
		"KUBECONFIG=", "node-a is destroyed", "taints node-a", "marks db-0 Failed", "db-0 runs on node-b",
		"node-b falls silent", "MachineStillRunning", "node-b is powered off", "db-0 runs on node-c", "MachineFenced", "back in service",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order", want)
		}
	}

	// The control plane's keeper removes its folder as it ends the programs.
	kubeconfig := regexp.MustCompile(`KUBECONFIG=(.+)`).FindStringSubmatch(string(output))[1]
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if _, err := os.Stat(kubeconfig); errors.Is(err, fs.ErrNotExist) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s is still there", kubeconfig)
		}
	}
}
