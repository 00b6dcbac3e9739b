package process_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/lab/process"
)

func TestChildrenDieWithAKilledParent(t *testing.T) {
	if os.Getenv("BE_THE_PARENT") != "" {
		group, err := process.NewGroup()
		if err != nil {
			t.Fatal(err)
		}
		defer group.Close()
		child := exec.Command("sleep", "600")
		child.Stdout = os.Stdout
		running, err := group.Start(child)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println(group.Dir)
		running.Wait()
		return
	}

	parent := exec.Command(os.Args[0], "-test.run="+t.Name())
	parent.Env = append(os.Environ(), "BE_THE_PARENT=1")
	pipe, err := parent.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	dir, _ := bufio.NewReader(pipe).ReadString('\n')
	dir = strings.TrimSpace(dir)
	if _, err := os.Stat(dir); err != nil {
		t.Fatal(err)
	}
	_ = parent.Process.Kill()
	defer func() { _ = parent.Wait() }()

	// The pipe ends only when the child, which shares it, is gone too.
	_ = pipe.(*os.File).SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("the child outlived its parent: %v", err)
	}
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("the scratch folder was left: %v", err)
	}
}

func TestChildrenInheritNothing(t *testing.T) {
	t.Setenv("HCLOUD_TOKEN", "the user's")
	group, err := process.NewGroup()
	if err != nil {
		t.Fatal(err)
	}
	defer group.Close()
	var output strings.Builder
	cmd := exec.Command("env")
	cmd.Stdout = &output
	child, err := group.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	child.Wait()
	if got := output.String(); strings.Contains(got, "HCLOUD_TOKEN") || !strings.Contains(got, "HOME="+group.Dir) {
		t.Errorf("environment:\n%s", got)
	}
}
