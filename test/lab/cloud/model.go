// Package cloud is the lab's one model of a cloud: machines, disks, the
// operations between them, and faults. Each vendor's front serves it over that
// vendor's API. It starts no goroutine, so it also runs on a fake clock.
package cloud

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// Power is what a machine is really doing.
type Power string

// A destroyed machine stays in the model, as Terminated. Fronts of clouds that
// do not list such machines answer "not found".
const (
	Running    Power = "running"
	Starting   Power = "starting"
	Stopping   Power = "stopping"
	Stopped    Power = "stopped"
	Suspended  Power = "suspended"
	Terminated Power = "terminated"
)

// Alive reports whether the machine has memory that may yet write to a disk.
func (p Power) Alive() bool { return p != Stopped && p != Terminated }

// Machine is a virtual machine. Fronts derive the vendor's ids from Num and Name.
type Machine struct {
	Num     int64
	Name    string
	Zone    string
	Address string
	Tags    map[string]string
	Power   Power
	// VendorState, if set, is what the front reports instead of its word for Power.
	VendorState string
	// Unlisted hides a terminated machine on clouds that list them for a while.
	Unlisted bool
	// Created and Started are when the machine was made, and last powered on.
	Created, Started time.Time
	// Spot, LocalDisks, InGroup and StopProtected are what a vendor may say of a
	// machine that bears on stopping it. A front shows those that its cloud has.
	Spot, LocalDisks, InGroup, StopProtected bool
}

// Disk is a block volume.
type Disk struct {
	Num  int64
	Name string
	// Zone is empty for the front's default; Regional disks span two zones.
	Zone         string
	Regional     bool
	Shareable    bool
	MadeByDriver bool
	// BootOf is the machine that boots from this disk, or zero.
	BootOf int64
	// Holders are the machines that the disk is attached to.
	Holders []int64
}

// Model is one account. It is safe for concurrent use.
type Model struct {
	mu           sync.Mutex
	lastNum      int64
	machines     map[int64]*Machine
	disks        map[int64]*Disk
	mounts       map[mount]bool
	operations   []*Operation
	pending      []*Operation
	behaviour    Behaviour
	stuck        map[int64]bool
	api          apiState
	violations   []string
	powerOps     []*PowerOperation
	stopHangs    map[int64]bool
	locksMachine bool
}

type mount struct{ disk, machine int64 }

// New returns an empty account whose ids start above firstNum.
func New(firstNum int64) *Model {
	return &Model{
		lastNum:   firstNum,
		machines:  map[int64]*Machine{},
		disks:     map[int64]*Disk{},
		mounts:    map[mount]bool{},
		stuck:     map[int64]bool{},
		stopHangs: map[int64]bool{},
	}
}

// lock also finishes the operations that are due, so no timer is needed.
func (m *Model) lock() (unlock func()) {
	m.mu.Lock()
	m.settlePower()
	m.settle()
	return m.mu.Unlock
}

func (m *Model) nextNum() int64 {
	m.lastNum++
	return m.lastNum
}

// AddMachine fills in what the template leaves out, and returns the machine.
func (m *Model) AddMachine(machine Machine) Machine {
	defer m.lock()()
	return m.addMachine(machine)
}

// Recreate destroys a machine, unless that has happened, and makes a successor
// with its name, zone, address and tags, a new Num and no disks. The old one
// becomes Unlisted, since a name leads to one machine at a time.
func (m *Model) Recreate(num int64, power Power) Machine {
	defer m.lock()()
	m.setPower(num, Terminated)
	old := m.machines[num]
	old.Unlisted = true
	successor := *old
	successor.Power, successor.VendorState, successor.Unlisted = power, "", false
	successor.Created, successor.Started = time.Time{}, time.Time{}
	successor.Tags = maps.Clone(old.Tags)
	return m.addMachine(successor)
}

func (m *Model) addMachine(machine Machine) Machine {
	machine.Num = m.nextNum()
	if machine.Name == "" {
		machine.Name = fmt.Sprintf("vm-%d", machine.Num)
	}
	if machine.Power == "" {
		machine.Power = Running
	}
	if machine.Address == "" {
		machine.Address = fmt.Sprintf("127.%d.%d.%d", 1+machine.Num>>16&0x7f, machine.Num>>8&0xff, machine.Num&0xff)
	}
	if machine.Created.IsZero() {
		machine.Created = time.Now()
	}
	if machine.Started.IsZero() {
		machine.Started = machine.Created
	}
	m.machines[machine.Num] = &machine
	return machine
}

// AddDisk fills in what the template leaves out, and returns the disk.
func (m *Model) AddDisk(disk Disk) Disk {
	defer m.lock()()
	disk.Num = m.nextNum()
	if disk.Name == "" {
		disk.Name = fmt.Sprintf("pvc-%d", disk.Num)
	}
	disk.Holders = slices.Clone(disk.Holders)
	m.disks[disk.Num] = &disk
	return disk.copy()
}

func (d *Disk) copy() Disk {
	c := *d
	c.Holders = slices.Clone(d.Holders)
	return c
}

// Machine returns one machine, terminated or not.
func (m *Model) Machine(num int64) (Machine, bool) {
	defer m.lock()()
	if machine, ok := m.machines[num]; ok {
		return *machine, true
	}
	return Machine{}, false
}

// Machines returns every machine, in order of creation.
func (m *Model) Machines() []Machine {
	defer m.lock()()
	all := make([]Machine, 0, len(m.machines))
	for _, num := range slices.Sorted(maps.Keys(m.machines)) {
		all = append(all, *m.machines[num])
	}
	return all
}

// Disk returns one disk.
func (m *Model) Disk(num int64) (Disk, bool) {
	defer m.lock()()
	if disk, ok := m.disks[num]; ok {
		return disk.copy(), true
	}
	return Disk{}, false
}

// Disks returns every disk, in order of creation.
func (m *Model) Disks() []Disk {
	defer m.lock()()
	all := make([]Disk, 0, len(m.disks))
	for _, num := range slices.Sorted(maps.Keys(m.disks)) {
		all = append(all, m.disks[num].copy())
	}
	return all
}

// SetPower changes what a machine does. A stopped machine loses its mounts and
// keeps its disks; a terminated one loses both.
func (m *Model) SetPower(num int64, power Power) {
	defer m.lock()()
	m.setPower(num, power)
}

func (m *Model) setPower(num int64, power Power) {
	if !m.machines[num].Power.Alive() && power.Alive() {
		m.machines[num].Started = time.Now()
	}
	m.machines[num].Power = power
	if !power.Alive() {
		maps.DeleteFunc(m.mounts, func(at mount, _ bool) bool { return at.machine == num })
	}
	if power == Terminated {
		for _, disk := range m.disks {
			disk.release(num)
		}
	}
}

// EditMachine changes how a machine is reported. Use SetPower for its power.
func (m *Model) EditMachine(num int64, edit func(*Machine)) {
	defer m.lock()()
	edit(m.machines[num])
}

// SetHolders moves a disk behind everyone's back, unaudited: that is drift.
func (m *Model) SetHolders(disk int64, holders ...int64) {
	defer m.lock()()
	m.disks[disk].Holders = slices.Clone(holders)
	maps.DeleteFunc(m.mounts, func(at mount, _ bool) bool {
		return at.disk == disk && !slices.Contains(holders, at.machine)
	})
}

// DeleteDisk destroys a disk, attached or not.
func (m *Model) DeleteDisk(num int64) {
	defer m.lock()()
	delete(m.disks, num)
	maps.DeleteFunc(m.mounts, func(at mount, _ bool) bool { return at.disk == num })
}

func (d *Disk) release(machine int64) {
	d.Holders = slices.DeleteFunc(d.Holders, func(holder int64) bool { return holder == machine })
}
