package openstackfront

import (
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// trouble is where Nova's database, which is all that the API shows, differs from the truth.
type trouble struct {
	// lastReport, if set, is the power that a host reported before it went down.
	lastReport cloud.Power
	// queued is the transition, Stopping or Starting, that waits for that host.
	queued cloud.Power
	// dropped is a server that was deleted from the database alone.
	dropped  bool
	cellDown bool
	shelved  bool
	// history, if set, stands in for the actions that the model gives.
	history []Action
}

func (f *Front) troubleOf(machine int64) *trouble {
	if f.troubles[machine] == nil {
		f.troubles[machine] = &trouble{}
	}
	return f.troubles[machine]
}

// LoseHost cuts a server's compute host off. The server keeps its last status,
// whatever its guest does, and Nova accepts a stop or start that it cannot deliver.
func (f *Front) LoseHost(machine cloud.Machine) {
	defer f.lock()()
	machine, _ = f.model.Machine(machine.Num)
	f.troubleOf(machine.Num).lastReport = machine.Power
}

// RestoreHost brings the host back, which carries out what was waiting.
func (f *Front) RestoreHost(machine cloud.Machine) {
	defer f.lock()()
	t := f.troubleOf(machine.Num)
	switch t.queued {
	case cloud.Stopping:
		_, _ = f.model.PowerOff(machine.Num, cloud.API)
	case cloud.Starting:
		_, _ = f.model.PowerOn(machine.Num, cloud.API)
	}
	t.lastReport, t.queued = "", ""
}

// DeleteWithoutHost deletes a server whose host is lost. It gives 404 and its volumes
// read as free, but in the model it keeps its power and its disks, and may write to them.
func (f *Front) DeleteWithoutHost(machine cloud.Machine) {
	f.LoseHost(machine)
	defer f.lock()()
	f.troubleOf(machine.Num).dropped = true
}

// LoseCell makes the database of a server's cell unreachable. Lists leave the server out.
func (f *Front) LoseCell(machine cloud.Machine) {
	defer f.lock()()
	f.troubleOf(machine.Num).cellDown = true
}

// Shelve makes a stopped server shelved and offloaded. Its volumes stay reserved for it.
func (f *Front) Shelve(machine cloud.Machine) {
	defer f.lock()()
	f.troubleOf(machine.Num).shelved = true
}

// SetDeleteOnTermination marks a volume's attachment. A boot volume always has the mark.
func (f *Front) SetDeleteOnTermination(disk cloud.Disk, marked bool) {
	defer f.lock()()
	f.deleteOnTermination[disk.Num] = marked
}

// SetHistory replaces a server's actions, given oldest first.
func (f *Front) SetHistory(machine cloud.Machine, actions ...Action) {
	defer f.lock()()
	f.troubleOf(machine.Num).history = actions
}

// BeforeWrite acts after a client's last read, when its write has been sent and not yet handled.
func (f *Front) BeforeWrite(act func()) { f.beforeWrite.Store(&act) }
