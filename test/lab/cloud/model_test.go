package cloud

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnOperationLocksItsWholeMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := New(100)
		m.SetLocksMachine(true)
		m.SetBehaviour(Behaviour{DetachTime: time.Second, StopTime: time.Second})
		vm, other := m.AddMachine(Machine{}).Num, m.AddMachine(Machine{}).Num
		first, second := m.AddDisk(Disk{Holders: []int64{vm}}).Num, m.AddDisk(Disk{Holders: []int64{vm}}).Num
		free := m.AddDisk(Disk{}).Num
		expect := func(what string, err, want error) {
			t.Helper()
			if !errors.Is(err, want) {
				t.Fatalf("%s: got %v, want %v", what, err, want)
			}
		}

		_, err := m.Detach(first, 0, false, API)
		expect("the first detach", err, nil)
		_, err = m.Detach(second, vm, false, Driver)
		expect("a detach during it", err, ErrLocked)
		_, err = m.PowerOff(vm, API)
		expect("a stop during it", err, ErrLocked)
		_, err = m.Attach(free, other, Driver)
		expect("an attach to another machine", err, nil)

		time.Sleep(time.Second)
		m.SetStopHangs(vm, true)
		_, err = m.PowerOff(vm, API)
		expect("a stop after it", err, nil)
		time.Sleep(time.Hour)
		_, err = m.Detach(second, 0, false, API)
		expect("a detach while the stop hangs", err, ErrLocked)

		m.SetStopHangs(vm, false)
		_, err = m.Detach(second, 0, false, API)
		expect("a detach after the stop", err, nil)
	})
}

func TestRecreateKeepsOnlyTheName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := New(100)
		old := m.AddMachine(Machine{Name: "worker"})
		disk := m.AddDisk(Disk{Holders: []int64{old.Num}})
		time.Sleep(time.Minute)

		successor := m.Recreate(old.Num, Starting)
		if successor.Name != "worker" || successor.Num == old.Num || successor.Power != Starting || !successor.Created.After(old.Created) {
			t.Errorf("successor %+v of %+v", successor, old)
		}
		old, _ = m.Machine(old.Num)
		disk, _ = m.Disk(disk.Num)
		if old.Power != Terminated || len(disk.Holders) > 0 {
			t.Errorf("old machine %+v, its disk %+v", old, disk)
		}
	})
}

func TestAStopEndsOnceItsMachineIsOff(t *testing.T) {
	m := New(100)
	m.SetLocksMachine(true)
	m.SetBehaviour(Behaviour{StopTime: time.Hour})
	vm := m.AddMachine(Machine{}).Num
	if _, err := m.PowerOff(vm, API); err != nil {
		t.Fatal(err)
	}
	m.SetPower(vm, Stopped)
	if _, err := m.PowerOn(vm, API); err != nil {
		t.Error(err)
	}
}
