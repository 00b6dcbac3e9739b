package cloud

import (
	"errors"
	"slices"
)

// ErrLocked refuses an operation on a machine that is busy with another. Its
// words are those of Hetzner's CSI driver.
var ErrLocked = errors.New("server is locked")

// SetLocksMachine makes each attach, detach, stop and start lock its whole
// machine until it ends. Others on that machine then get ErrLocked.
func (m *Model) SetLocksMachine(locks bool) {
	defer m.lock()()
	m.locksMachine = locks
}

// Locked reports whether an operation on the machine would get ErrLocked.
func (m *Model) Locked(machine int64) bool {
	defer m.lock()()
	return m.locked(machine)
}

func (m *Model) locked(machine int64) bool {
	return m.locksMachine && (slices.ContainsFunc(m.pending, func(op *Operation) bool { return op.On == machine }) ||
		slices.ContainsFunc(m.powerOps, func(op *PowerOperation) bool { return op.Machine == machine && !op.Done }))
}
