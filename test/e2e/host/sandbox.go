//go:build linux

// Package host holds all that the end-to-end tests do to the host's kernel, and
// undoes it.
//
// Processes, mounts, networks and files live in a sandbox of namespaces, and the
// kernel removes them with it. Cgroups and loop devices belong to no namespace,
// so a janitor outside removes those when the sandbox ends, however it ends.
package host

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Scratch is a tmpfs that only the sandbox sees. The host's root is read-only there.
const Scratch = "/run"

// roleVariable tells a copy of this program which part it plays.
const roleVariable = "UNMOOR_E2E_ROLE"

const janitorRole, sandboxRole = "janitor", "sandbox"

// lifeline is the descriptor of a pipe from the sandbox to the janitor. Nothing
// is sent on it: it closes when the sandbox's first process dies.
const lifeline = 3

// Sandboxed runs prepare on the host. It then starts this program again in the
// sandbox, where the same call runs inside, with the environment that prepare
// gave and no other.
func Sandboxed(prepare func() (env []string, err error), inside func() error) error {
	switch os.Getenv(roleVariable) {
	case janitorRole:
		_, _ = os.NewFile(lifeline, "lifeline").Read(make([]byte, 1))
		return sweep()
	case sandboxRole:
		if err := isolate(); err != nil {
			return fmt.Errorf("set up the sandbox: %w", err)
		}
		return inside()
	}
	if os.Geteuid() != 0 {
		return errors.New("this needs root, to make namespaces, cgroups and loop devices: run sudo make e2e")
	}
	// Killing make ends the run too. A parent-death signal is tied to a thread.
	runtime.LockOSThread()
	if err := errors.Join(checkCgroups(), unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0)); err != nil {
		return err
	}
	env, err := prepare()
	if err != nil {
		return err
	}
	return supervise(env)
}

func supervise(env []string) error {
	lock, err := lockHost()
	if err != nil {
		return err
	}
	defer lock.Close()
	// An earlier run's janitor may have been killed as well.
	if err := sweep(); err != nil {
		return err
	}
	janitorEnd, sandboxEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	// With a session and a name of its own, the janitor survives a signal to our
	// process group, or to all that bear our name.
	janitor := again(janitorRole, janitorEnd, lock)
	janitor.Args, janitor.SysProcAttr = []string{janitorRole}, &syscall.SysProcAttr{Setsid: true}
	if err := janitor.Start(); err != nil {
		return err
	}
	sandbox := again(sandboxRole, sandboxEnd)
	sandbox.Env = append(sandbox.Env, env...)
	sandbox.SysProcAttr = &syscall.SysProcAttr{Cloneflags: Namespaces, Pdeathsig: syscall.SIGKILL}
	err = sandbox.Start()
	_ = sandboxEnd.Close()
	if err == nil {
		err = sandbox.Wait()
	}
	return errors.Join(err, janitor.Wait())
}

// Namespaces are the clone flags of the sandbox, and of each machine in it.
const Namespaces = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC

func again(role string, files ...*os.File) *exec.Cmd {
	return &exec.Cmd{
		Path: "/proc/self/exe", Args: os.Args, Env: []string{roleVariable + "=" + role},
		Stdout: os.Stdout, Stderr: os.Stderr, ExtraFiles: files,
	}
}

// lockHost lets one run at a time own our cgroups and loop devices. It locks a
// file that exists anyway, so that no lock file is left behind.
func lockHost() (*os.File, error) {
	lock, err := os.Open(loopControl)
	if err != nil {
		return nil, fmt.Errorf("this needs loop devices: %w", err)
	}
	if unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
		return lock, nil
	}
	fmt.Fprintln(os.Stderr, "e2e: waiting for another run on this host to end")
	return lock, unix.Flock(int(lock.Fd()), unix.LOCK_EX)
}

func isolate() error {
	if os.Getpid() != 1 {
		return fmt.Errorf("%s is set, but this is no new namespace", roleVariable)
	}
	unix.CloseOnExec(lifeline)
	for _, mount := range []struct {
		kind, target string
		flags        uintptr
	}{
		// First, or the mounts below would show on the host.
		{"", "/", unix.MS_REC | unix.MS_PRIVATE},
		{"proc", "/proc", 0},
		{"tmpfs", Scratch, 0},
		// Without MS_BIND this would make the file system read-only for the host too.
		{"", "/", unix.MS_REMOUNT | unix.MS_BIND | unix.MS_RDONLY},
	} {
		if err := unix.Mount(mount.kind, mount.target, mount.kind, mount.flags, ""); err != nil {
			return fmt.Errorf("mount %s: %w", mount.target, err)
		}
	}
	return errors.Join(os.Setenv("TMPDIR", Scratch), os.Setenv("HOME", Scratch))
}

// sweep removes our cgroups and loop devices, once the processes that use them
// have been sent SIGKILL.
func sweep() error {
	if err := Cgroup("").Remove(); err != nil {
		return err
	}
	var failures []error
	for number := firstLoop; number <= lastLoop; number++ {
		failures = append(failures, removeLoop(number))
	}
	return errors.Join(failures...)
}

// retry gives the kernel, which frees much in the background, a minute to catch up.
func retry(try func() error) (err error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if err = try(); err == nil {
			break
		}
	}
	return err
}
