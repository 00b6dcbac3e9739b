// Package moto starts moto, an imitation of AWS that this project did not write.
package moto

import (
	"bufio"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/lab/tools"
)

var listening = regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)`)

// Start returns the endpoint of a server on loopback that ends with the test.
func Start(t testing.TB) string {
	t.Helper()
	program, err := tools.Path("moto_server")
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), program, "--host", "127.0.0.1", "--port", "0")
	cmd.Env = []string{"HOME=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true", "MOTO_EC2_LOAD_DEFAULT_AMIS=false"}
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })

	giveUp := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	defer giveUp.Stop()
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(stderr, &said)); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return match[1]
		}
	}
	t.Fatalf("moto did not start:\n%s", &said)
	return ""
}
