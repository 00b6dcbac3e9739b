//go:build linux

package machine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/test/e2e/host"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// Format gives a disk of the model its bytes: an empty ext4 file system.
func (f *Fleet) Format(disk cloud.Disk) error {
	_, err := run("mkfs.ext4", "-q", "-b", "4096", "-E", fmt.Sprintf("root_owner=%[1]d:%[1]d", PostgresUser), f.image(disk.Num), "256M")
	return err
}

// Damage wipes the root directory of a disk that no machine has, and marks its
// file system as having errors. That is more than fsck repairs unasked.
func (f *Fleet) Damage(disk cloud.Disk) error {
	for _, request := range []string{"clri <2>", "ssv state 2"} {
		if _, err := run("debugfs", "-w", "-R", request, f.image(disk.Num)); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fleet) image(disk int64) string { return filepath.Join(f.dir, fmt.Sprint("disk-", disk)) }

// plugDisks gives a running machine a device for each disk that the cloud shows
// on it, and takes the others away.
func (m *Machine) plugDisks() error {
	for _, disk := range m.fleet.Model.Disks() {
		var err error
		switch held, loop := slices.Contains(disk.Holders, m.Num), m.disks[disk.Num]; {
		case held && loop == nil:
			err = m.plug(disk)
		case !held && loop != nil:
			err = m.pull(disk)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Machine) plug(disk cloud.Disk) error {
	loop, err := host.NewLoop(m.fleet.image(disk.Num))
	if err != nil {
		return err
	}
	m.disks[disk.Num] = loop
	return unix.Mknod(m.deviceFile(disk), unix.S_IFBLK|0o600, int(loop.Device))
}

// pull is where the worst fault shows: a disk taken from a machine that uses it.
func (m *Machine) pull(disk cloud.Disk) error {
	loop := m.disks[disk.Num]
	dir, err := m.mountOf(loop)
	if err != nil {
		return err
	}
	if dir != "" {
		return errors.Join(fmt.Errorf("disk %s was taken while it was mounted", disk.Name), loop.Abort(dir))
	}
	delete(m.disks, disk.Num)
	return errors.Join(os.Remove(m.deviceFile(disk)), loop.Remove())
}

// deviceFile shows in the machine's /dev/disk/by-id.
func (m *Machine) deviceFile(disk cloud.Disk) string {
	return filepath.Join(m.dir, "disks", m.fleet.Front.VolumeHandle(disk))
}

// mountOf returns a path to where the machine has the device mounted, if it has.
func (m *Machine) mountOf(loop *host.Loop) (string, error) {
	proc := fmt.Sprint("/proc/", m.init.Process.Pid)
	table, err := os.Open(proc + "/mountinfo")
	if err != nil {
		return "", err
	}
	defer table.Close()
	mounts, err := mountinfo.GetMountsFromReader(table, func(mount *mountinfo.Info) (skip, stop bool) {
		return unix.Mkdev(uint32(mount.Major), uint32(mount.Minor)) != loop.Device, false
	})
	if len(mounts) == 0 {
		return "", err
	}
	return proc + "/root" + mounts[0].Mountpoint, nil
}
