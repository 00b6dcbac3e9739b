package jsonfront

import (
	"slices"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

// Account is the model as a caller sees it, on a cloud that forgets a deleted
// machine at once.
type Account struct{ Model *cloud.Model }

// Machine returns a machine that the caller can see.
func (a Account) Machine(num int64) (cloud.Machine, bool) {
	machine, ok := a.Model.Machine(num)
	return machine, ok && machine.Power != cloud.Terminated && !a.Model.WrongAccount()
}

// Machines returns the machines that the caller can see.
func (a Account) Machines() []cloud.Machine {
	if a.Model.WrongAccount() {
		return nil
	}
	return slices.DeleteFunc(a.Model.Machines(), func(machine cloud.Machine) bool { return machine.Power == cloud.Terminated })
}

// Disk returns a disk that the caller can see.
func (a Account) Disk(num int64) (cloud.Disk, bool) {
	disk, ok := a.Model.Disk(num)
	return disk, ok && !a.Model.WrongAccount()
}

// Disks returns the disks that the caller can see.
func (a Account) Disks() []cloud.Disk {
	if a.Model.WrongAccount() {
		return nil
	}
	return a.Model.Disks()
}

// Operations returns the operations that the caller can see, oldest first.
func (a Account) Operations() []cloud.Operation {
	if a.Model.WrongAccount() {
		return nil
	}
	return a.Model.Operations()
}

// PowerOperations returns the stops and starts that the caller can see, oldest first.
func (a Account) PowerOperations() []cloud.PowerOperation {
	if a.Model.WrongAccount() {
		return nil
	}
	return a.Model.PowerOperations()
}
