package cloud

import "time"

// BackdateOperations dates a machine's finished attaches and detaches no later than limit.
func (m *Model) BackdateOperations(machine int64, limit time.Time) {
	defer m.lock()()
	for _, op := range m.operations {
		if op.On == machine && op.Done && op.Started.After(limit) {
			op.Started = limit
		}
	}
}
