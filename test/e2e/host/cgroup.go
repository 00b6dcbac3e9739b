//go:build linux

package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var (
	// Joined are the controllers in which a machine gets a cgroup of its own.
	Joined = []string{"devices", "freezer", "cpuacct"}
	// Shown are those that the kubelet wants to see. It gets them read-only, so
	// that no process leaves the caller's limits.
	Shown = []string{"cpu", "cpuset", "memory", "pids"}
)

// ownCgroups maps each hierarchy to the cgroup of this process in it.
var ownCgroups = sync.OnceValue(func() map[string]string {
	own := map[string]string{}
	table, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(table)) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
			own[fields[1]] = fields[2]
		}
	}
	return own
})

// checkCgroups matters to the host: mounting a controller that has no hierarchy
// yet would create one for everybody.
func checkCgroups() error {
	for _, controller := range slices.Concat(Joined, Shown) {
		if ownCgroups()[controller] == "" {
			return fmt.Errorf("this needs cgroup v1 with one hierarchy for each controller, and %s has none of its own here", controller)
		}
	}
	return nil
}

// Cgroup is a machine's cgroup, by its name. The empty name is the parent of all.
type Cgroup string

func (c Cgroup) dir(controller string) string {
	return filepath.Join("/sys/fs/cgroup", controller, ownCgroups()[controller], "unmoor-e2e", string(c))
}

// Add creates the cgroup and moves a process into it.
func (c Cgroup) Add(pid int) error {
	for _, controller := range Joined {
		if err := os.MkdirAll(c.dir(controller), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(c.dir(controller), "cgroup.procs"), []byte(strconv.Itoa(pid)), 0); err != nil {
			return err
		}
	}
	return nil
}

// Freeze returns once every process stands still.
func (c Cgroup) Freeze() error {
	return retry(func() error {
		if err := setFreezer(c.dir("freezer"), "FROZEN"); err != nil {
			return err
		}
		state, err := os.ReadFile(filepath.Join(c.dir("freezer"), "freezer.state"))
		if err == nil && string(state) != "FROZEN\n" {
			err = fmt.Errorf("cgroup %s is still %s", c, state)
		}
		return err
	})
}

// Thaw undoes Freeze.
func (c Cgroup) Thaw() error { return setFreezer(c.dir("freezer"), "THAWED") }

func setFreezer(dir, state string) error {
	return os.WriteFile(filepath.Join(dir, "freezer.state"), []byte(state), 0)
}

// Remove returns once the cgroup and its children are gone, and so all their
// processes, which the caller must have killed. It thaws them, because a frozen
// process does not die even of SIGKILL.
func (c Cgroup) Remove() error {
	return retry(func() error {
		for _, dir := range tree(c.dir("freezer")) {
			_ = setFreezer(dir, "THAWED") // If it fails, so does the removal.
		}
		for _, controller := range Joined {
			for _, dir := range slices.Backward(tree(c.dir(controller))) {
				if err := os.Remove(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
		}
		return nil
	})
}

// tree lists a folder and those below it, parents first.
func tree(root string) (dirs []string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return nil
	})
	return dirs
}
