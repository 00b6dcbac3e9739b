// Package process runs the lab's child processes so that none outlives its
// parent, even a parent that is killed.
package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// The keeper leads the process group. Its read ends when the parent closes the
// pipe or dies, which works on macOS too, where there is no parent-death signal.
const keeperScript = `read _; rm -rf "$1"; kill -s KILL 0`

// Group is a set of processes and a scratch folder that all go away together.
type Group struct {
	Dir string

	keeper   *exec.Cmd
	lifeline io.Closer
}

// NewGroup returns an empty group.
func NewGroup() (*Group, error) {
	dir, err := os.MkdirTemp("", "unmoor-lab-")
	if err != nil {
		return nil, err
	}
	keeper := exec.Command("/bin/sh", "-c", keeperScript, "keeper", dir)
	keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := keeper.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := keeper.Start(); err != nil {
		return nil, err
	}
	return &Group{Dir: dir, keeper: keeper, lifeline: lifeline}, nil
}

// Start runs cmd in the group. Its environment is cmd.Env and an empty HOME:
// nothing is inherited, so it cannot find the user's credentials.
func (g *Group) Start(cmd *exec.Cmd) (*Process, error) {
	home, err := os.MkdirTemp(g.Dir, "home-")
	if err != nil {
		return nil, err
	}
	cmd.Env = append([]string{"HOME=" + home, "TMPDIR=" + g.Dir}, cmd.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.keeper.Process.Pid}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", cmd.Path, err)
	}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Wait reports the outcome from cmd.ProcessState.
		close(p.done)
	}()
	return p, nil
}

// Close kills the group's processes and removes its folder.
func (g *Group) Close() {
	_ = g.lifeline.Close()
	_ = g.keeper.Wait() // It ends by killing itself.
	_ = os.RemoveAll(g.Dir)
}

// Process is one member of a Group.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait returns how the process ended.
func (p *Process) Wait() *os.ProcessState {
	<-p.done
	return p.cmd.ProcessState
}

// Signal does nothing to a process that has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill returns once the process is gone.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.done
}
