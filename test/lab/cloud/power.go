package cloud

import (
	"errors"
	"time"
)

// ErrWrongPower refuses to start a machine that is not stopped.
var ErrWrongPower = errors.New("the machine's state does not allow that")

// PowerOperation is a stop or a start that somebody asked the cloud for.
type PowerOperation struct {
	ID      int64
	On      bool
	Machine int64
	By      Caller
	Started time.Time
	Done    bool

	due time.Time
}

// PowerOff makes a machine Stopping, and Stopped after Behaviour.StopTime.
func (m *Model) PowerOff(machine int64, by Caller) (PowerOperation, error) {
	defer m.lock()()
	return m.startPower(&PowerOperation{Machine: machine, By: by}, m.behaviour.StopTime)
}

// PowerOn makes a stopped machine Starting, and Running after Behaviour.StartTime.
func (m *Model) PowerOn(machine int64, by Caller) (PowerOperation, error) {
	defer m.lock()()
	return m.startPower(&PowerOperation{On: true, Machine: machine, By: by}, m.behaviour.StartTime)
}

// SetStopHangs keeps a PowerOff of the machine pending, and so the machine
// Stopping and able to write, until it is unset.
func (m *Model) SetStopHangs(machine int64, hangs bool) {
	defer m.lock()()
	m.stopHangs[machine] = hangs
}

func (m *Model) startPower(op *PowerOperation, takes time.Duration) (PowerOperation, error) {
	switch machine := m.machines[op.Machine]; {
	case machine == nil || machine.Power == Terminated:
		return PowerOperation{}, ErrNoMachine
	case m.locked(op.Machine):
		return PowerOperation{}, ErrLocked
	case op.On && machine.Power != Stopped:
		return PowerOperation{}, ErrWrongPower
	case op.On:
		m.setPower(op.Machine, Starting)
	case machine.Power != Stopped:
		m.setPower(op.Machine, Stopping)
	}
	op.ID, op.Started = int64(len(m.powerOps)+1), time.Now()
	op.due = op.Started.Add(takes)
	m.powerOps = append(m.powerOps, op)
	m.settlePower()
	return *op, nil
}

func (m *Model) settlePower() {
	for _, op := range m.powerOps {
		// A stop is over as soon as the machine is off, however that came about.
		if op.Done = op.Done || !m.machines[op.Machine].Power.Alive(); op.Done {
			continue
		}
		if op.due.After(time.Now()) || !op.On && m.stopHangs[op.Machine] {
			continue
		}
		op.Done = true
		switch power := m.machines[op.Machine].Power; {
		case op.On && power == Starting:
			m.setPower(op.Machine, Running)
		case !op.On && power == Stopping:
			m.setPower(op.Machine, Stopped)
		}
	}
}

// PowerOperations returns every stop and start that was accepted, oldest first.
func (m *Model) PowerOperations() []PowerOperation {
	defer m.lock()()
	copies := make([]PowerOperation, len(m.powerOps))
	for i, op := range m.powerOps {
		copies[i] = *op
	}
	return copies
}
