package lab

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/process"
	"github.com/unmoor/unmoor/test/lab/tools"
)

// runLimit is above the longest invocation, which waits 60 s before it forces a detach.
const runLimit = 4 * time.Minute

// Env points a child process at this cluster, through the audit, and at its
// clouds. In an environment, a later value replaces an earlier one.
func (c *Cluster) Env() []string {
	env := []string{"KUBECONFIG=" + c.kubeconfig, "AWS_EC2_METADATA_DISABLED=true"}
	for _, each := range c.Clouds() {
		env = append(env, each.Front.Env()...)
	}
	return env
}

// Command prepares the real unmoor binary with Env, for changes before Launch.
func (c *Cluster) Command(args ...string) *exec.Cmd {
	c.t.Helper()
	binary, err := tools.Build("cmd/unmoor")
	c.Must(err)
	cmd := exec.Command(binary, args...)
	cmd.Env = append(c.Env(), c.ExtraEnv...)
	return cmd
}

// Run runs unmoor to its end.
func (c *Cluster) Run(args ...string) *Child {
	c.t.Helper()
	return c.Launch(c.Command(args...)).Finish()
}

// Launch starts any program with cmd.Env, an empty HOME and nothing inherited.
// It is killed when the test ends.
func (c *Cluster) Launch(cmd *exec.Cmd) *Child {
	c.t.Helper()
	child := &Child{cluster: c}
	cmd.Stdout, cmd.Stderr = &child.stdout, &child.stderr
	var err error
	child.Process, err = c.children.Start(cmd)
	c.Must(err)
	c.t.Cleanup(child.Kill)
	return child
}

// Child is a launched program.
type Child struct {
	*process.Process

	cluster        *Cluster
	stdout, stderr lockedBuffer
}

// Finish waits for the program to end by itself.
func (ch *Child) Finish() *Child {
	ch.cluster.t.Helper()
	overdue := time.AfterFunc(runLimit, ch.Kill)
	ch.Wait()
	if !overdue.Stop() {
		ch.cluster.t.Fatalf("still running after %s:\n%s\n%s", runLimit, ch.Stderr(), ch.cluster.Describe())
	}
	return ch
}

// ExitCode waits for the end. It is -1 after a signal.
func (ch *Child) ExitCode() int { return ch.Wait().ExitCode() }

// Stdout returns the output so far.
func (ch *Child) Stdout() string { return ch.stdout.String() }

// Report parses the output of a command that was given "-o json".
func (ch *Child) Report() report.Report {
	ch.cluster.t.Helper()
	var parsed report.Report
	if err := json.Unmarshal([]byte(ch.Stdout()), &parsed); err != nil {
		ch.cluster.t.Fatalf("the output is no report (%v):\n%s\n%s", err, ch.Stdout(), ch.Stderr())
	}
	return parsed
}

// Stderr returns the log so far.
func (ch *Child) Stderr() string { return ch.stderr.String() }

// WaitForLog waits until the program, which must keep running, has logged these words.
func (ch *Child) WaitForLog(words string) {
	ch.cluster.t.Helper()
	ch.cluster.WaitFor("unmoor to log "+words, func() bool {
		if ch.Exited() {
			ch.cluster.t.Fatalf("unmoor has ended:\n%s", ch.Stderr())
		}
		return strings.Contains(ch.Stderr(), words)
	})
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
