// Package moto starts moto, an imitation of AWS that this project did not write.
package moto

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/unmoor/unmoor/test/lab/process"
	"github.com/unmoor/unmoor/test/lab/tools"
)

var listening = regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)\s`)

// Start returns the endpoint of a server on loopback that ends with the test.
func Start(t testing.TB) string {
	t.Helper()
	endpoint, err := start(t)
	if err != nil {
		t.Fatalf("start moto: %v", err)
	}
	return endpoint
}

func start(t testing.TB) (string, error) {
	program, err := tools.Path("moto_server")
	if err != nil {
		return "", err
	}
	group, err := process.NewGroup()
	if err != nil {
		return "", err
	}
	t.Cleanup(group.Close)
	log, err := os.Create(filepath.Join(group.Dir, "moto.log"))
	if err != nil {
		return "", err
	}
	defer log.Close()

	cmd := exec.Command(program, "--host", "127.0.0.1", "--port", "0")
	cmd.Env, cmd.Stderr = []string{"AWS_EC2_METADATA_DISABLED=true", "MOTO_EC2_LOAD_DEFAULT_AMIS=false"}, log
	server, err := group.Start(cmd)
	if err != nil {
		return "", err
	}
	var said []byte
	_ = wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		said, _ = os.ReadFile(log.Name())
		return listening.Match(said) || server.Exited(), nil
	})
	match := listening.FindSubmatch(said)
	if match == nil {
		return "", fmt.Errorf("it does not listen:\n%s", said)
	}
	return string(match[1]), nil
}
