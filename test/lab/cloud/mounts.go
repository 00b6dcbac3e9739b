package cloud

import (
	"fmt"
	"slices"
)

// Mount records that a machine's guest writes to a disk. It fails, as a real
// mount does, unless the machine runs and holds the disk.
func (m *Model) Mount(disk, machine int64) bool {
	defer m.lock()()
	d, vm := m.disks[disk], m.machines[machine]
	if d == nil || vm == nil || vm.Power != Running || !slices.Contains(d.Holders, machine) {
		return false
	}
	if m.mounts[mount{disk, machine}] {
		return true
	}
	for at := range m.mounts {
		if at.disk == disk && !d.Shareable {
			m.violate("machines %d and %d both write to disk %d", at.machine, machine, disk)
		}
	}
	m.mounts[mount{disk, machine}] = true
	return true
}

// Unmount records that a machine's guest has let go of a disk.
func (m *Model) Unmount(disk, machine int64) {
	defer m.lock()()
	delete(m.mounts, mount{disk, machine})
}

// Mounted reports whether a machine's guest believes that it has the disk.
func (m *Model) Mounted(disk, machine int64) bool {
	defer m.lock()()
	return m.mounts[mount{disk, machine}]
}

// Violations lists each time that data was put at risk, by anyone.
func (m *Model) Violations() []string {
	defer m.lock()()
	return slices.Clone(m.violations)
}

func (m *Model) violate(format string, args ...any) {
	m.violations = append(m.violations, fmt.Sprintf(format, args...))
}
