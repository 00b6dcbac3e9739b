//go:build linux

package host

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const loopControl = "/dev/loop-control"

// Our loop devices have numbers far above those that a host hands out.
const firstLoop, lastLoop = 700, 899

const (
	loopMajor = 7
	// ext4Shutdown is EXT4_IOC_SHUTDOWN, and noLogFlush its flag to write nothing more.
	ext4Shutdown, noLogFlush = 0x8004587D, 2
)

// Loop is a block device on a file. Each has a page cache of its own, as each
// machine that a real disk is attached to has.
type Loop struct {
	// Device is its major and minor number.
	Device uint64

	number int
	file   *os.File
}

// NewLoop makes a new device. The kernel unbinds it if this process dies.
func NewLoop(image string) (*Loop, error) {
	backing, err := os.OpenFile(image, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer backing.Close()
	l := &Loop{number: firstLoop}
	for ; ; l.number++ {
		if err = controlLoop(unix.LOOP_CTL_ADD, l.number); err == nil {
			break
		}
		if !errors.Is(err, unix.EEXIST) || l.number == lastLoop {
			return nil, fmt.Errorf("add loop device %d: %w", l.number, err)
		}
	}
	if l.file, err = os.OpenFile(fmt.Sprint("/dev/loop", l.number), os.O_RDWR, 0); err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(int(l.file.Fd()), &stat); err != nil {
		return nil, err
	}
	l.Device = stat.Rdev
	return l, unix.IoctlLoopConfigure(int(l.file.Fd()), &unix.LoopConfig{
		Fd: uint32(backing.Fd()), Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR},
	})
}

// Abort stops the ext4 file system on this device, mounted at dir, as a power
// cut does: what it has not written yet is lost. An unmount would flush it all.
func (l *Loop) Abort(dir string) error {
	mounted, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer mounted.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(mounted.Fd()), &stat); err != nil {
		return err
	}
	// The ioctl stops whichever file system the descriptor is on, the host's too.
	if stat.Dev != l.Device || unix.Major(stat.Dev) != loopMajor {
		return fmt.Errorf("%s is not on loop device %d, so it is left running", dir, l.number)
	}
	return unix.IoctlSetPointerInt(int(mounted.Fd()), ext4Shutdown, noLogFlush)
}

// Remove returns once the device is gone. Nothing may have it mounted for long.
func (l *Loop) Remove() error {
	return errors.Join(l.file.Close(), removeLoop(l.number))
}

// removeLoop cannot take a device that is in use: the kernel refuses that.
func removeLoop(number int) error {
	return retry(func() error {
		if err := controlLoop(unix.LOOP_CTL_REMOVE, number); err != nil && !errors.Is(err, unix.ENODEV) {
			return fmt.Errorf("remove loop device %d: %w", number, err)
		}
		return nil
	})
}

func controlLoop(request uint, number int) error {
	control, err := os.Open(loopControl)
	if err != nil {
		return err
	}
	defer control.Close()
	return unix.IoctlSetInt(int(control.Fd()), request, number)
}
