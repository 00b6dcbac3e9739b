package cloud

import (
	"errors"
	"slices"
	"time"
)

// Why the model refuses or fails an operation.
var (
	ErrNoDisk      = errors.New("disk not found")
	ErrNoMachine   = errors.New("machine not found")
	ErrHeld        = errors.New("disk is attached to another machine")
	ErrNotAttached = errors.New("disk is not attached to that machine")
	ErrLate        = errors.New("the operation failed after it was accepted")
)

// Caller says who asked for an operation.
type Caller string

// The callers.
const (
	// Driver is the simulated CSI driver, which calls the model directly.
	Driver Caller = "driver"
	// API is whoever calls through a front: the product.
	API Caller = "api"
)

// Operation is an attach or a detach.
type Operation struct {
	ID     int64
	Attach bool
	Disk   int64
	// Machine is zero for a detach that hits whoever holds the disk when it runs.
	Machine int64
	// On is the machine that the operation began on: Machine, or else the holder.
	On      int64
	Force   bool
	By      Caller
	Started time.Time
	Done    bool
	Err     error

	due      time.Time
	failLate bool
}

// Behaviour is how operations go. The zero value finishes each at once.
type Behaviour struct {
	AttachTime time.Duration
	DetachTime time.Duration
	// DetachFailsLate accepts each detach, and ends it with ErrLate.
	DetachFailsLate bool
	// StopTime and StartTime are how long PowerOff and PowerOn take.
	StopTime, StartTime time.Duration
}

// SetBehaviour applies to operations that start from now on.
func (m *Model) SetBehaviour(behaviour Behaviour) {
	defer m.lock()()
	m.behaviour = behaviour
}

// SetStuck keeps the disk's detaches pending, unless forced, until it is unset.
func (m *Model) SetStuck(disk int64, stuck bool) {
	defer m.lock()()
	m.stuck[disk] = stuck
}

// Attach starts to attach a disk.
func (m *Model) Attach(disk, machine int64, by Caller) (Operation, error) {
	defer m.lock()()
	op := &Operation{Attach: true, Disk: disk, Machine: machine, By: by}
	return m.start(op, m.behaviour.AttachTime)
}

// Detach starts to detach a disk from a machine, or with machine zero from any.
// Like a real cloud, it does not care whether the guest has it mounted.
func (m *Model) Detach(disk, machine int64, force bool, by Caller) (Operation, error) {
	defer m.lock()()
	op := &Operation{Disk: disk, Machine: machine, Force: force, By: by, failLate: m.behaviour.DetachFailsLate}
	return m.start(op, m.behaviour.DetachTime)
}

func (m *Model) start(op *Operation, takes time.Duration) (Operation, error) {
	if err := m.check(op); err != nil {
		return Operation{}, err
	}
	if op.On = op.Machine; op.On == 0 {
		op.On = m.disks[op.Disk].Holders[0]
	}
	if m.locked(op.On) {
		return Operation{}, ErrLocked
	}
	op.ID = int64(len(m.operations) + 1)
	op.Started = time.Now()
	op.due = op.Started.Add(takes)
	m.operations = append(m.operations, op)
	m.pending = append(m.pending, op)
	m.settle()
	return *op, nil
}

func (m *Model) check(op *Operation) error {
	disk := m.disks[op.Disk]
	if disk == nil {
		return ErrNoDisk
	}
	holds := slices.Contains(disk.Holders, op.Machine)
	if !op.Attach {
		if holds || op.Machine == 0 && len(disk.Holders) > 0 {
			return nil
		}
		return ErrNotAttached
	}
	if machine := m.machines[op.Machine]; machine == nil || machine.Power == Terminated {
		return ErrNoMachine
	}
	if len(disk.Holders) > 0 && !holds && !disk.Shareable {
		return ErrHeld
	}
	return nil
}

func (m *Model) settle() {
	if len(m.pending) == 0 {
		return
	}
	now := time.Now()
	slices.SortStableFunc(m.pending, func(a, b *Operation) int { return a.due.Compare(b.due) })
	for _, op := range m.pending {
		blocked := !op.Attach && !op.Force && m.stuck[op.Disk]
		if !op.Done && !blocked && !op.due.After(now) {
			m.finish(op)
		}
	}
	m.pending = slices.DeleteFunc(m.pending, func(op *Operation) bool { return op.Done })
}

func (m *Model) finish(op *Operation) {
	op.Done, op.Err = true, m.check(op)
	if op.failLate {
		op.Err = ErrLate
	}
	if op.Err != nil {
		return
	}
	disk := m.disks[op.Disk]
	if op.Attach {
		disk.release(op.Machine)
		disk.Holders = append(disk.Holders, op.Machine)
		return
	}
	for _, holder := range slices.Clone(disk.Holders) {
		if op.Machine == 0 || op.Machine == holder {
			m.take(disk, holder, op.By)
		}
	}
	for _, earlier := range m.pending {
		if op.Force && !earlier.Attach && earlier.Disk == op.Disk && earlier.Machine == op.Machine {
			earlier.Done = true
		}
	}
}

func (m *Model) take(disk *Disk, holder int64, by Caller) {
	if m.mounts[mount{disk.Num, holder}] {
		m.violate("%s took disk %d from machine %d, which had it mounted", by, disk.Num, holder)
	}
	if disk.BootOf == holder {
		m.violate("%s took boot disk %d from machine %d", by, disk.Num, holder)
	}
	disk.release(holder)
}

// Operation returns one operation by its ID.
func (m *Model) Operation(id int64) (Operation, bool) {
	defer m.lock()()
	if id < 1 || id > int64(len(m.operations)) {
		return Operation{}, false
	}
	return *m.operations[id-1], true
}

// Operations returns every operation that was accepted, oldest first.
func (m *Model) Operations() []Operation {
	defer m.lock()()
	return copyOperations(m.operations)
}

// Pending returns the operations that have not finished.
func (m *Model) Pending() []Operation {
	defer m.lock()()
	return copyOperations(m.pending)
}

func copyOperations(ops []*Operation) []Operation {
	copies := make([]Operation, len(ops))
	for i, op := range ops {
		copies[i] = *op
	}
	return copies
}
