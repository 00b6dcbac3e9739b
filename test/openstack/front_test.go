//go:build openstack

package openstack_test

import (
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/openstackfront"
)

// frontPair is a server and a volume of the lab's front.
type frontPair struct {
	*testing.T
	model   *cloud.Model
	front   *openstackfront.Front
	machine cloud.Machine
	disk    cloud.Disk
}

func newFrontPair(t *testing.T) *frontPair {
	model := cloud.New(0)
	front, err := openstackfront.Start(model)
	must(t, err)
	t.Cleanup(front.Close)
	return &frontPair{t, model, front, model.AddMachine(cloud.Machine{}), model.AddDisk(cloud.Disk{MadeByDriver: true})}
}

func (f *frontPair) ids() (u user, server, volume string) {
	return logIn(f.T, f.front.Config().Auth), f.front.NodeID(f.machine), f.front.VolumeHandle(f.disk)
}

func (f *frontPair) beginToAttach() {
	_, err := f.model.Attach(f.disk.Num, f.machine.Num, cloud.Driver)
	must(f.T, err)
}

func (f *frontPair) attach(deleteOnTermination bool) {
	f.beginToAttach()
	f.front.SetDeleteOnTermination(f.disk, deleteOnTermination)
}

func (f *frontPair) reserve() {
	f.model.SetBehaviour(cloud.Behaviour{AttachTime: time.Hour})
	f.beginToAttach()
}

func (f *frontPair) stop() { f.model.SetPower(f.machine.Num, cloud.Stopped) }

func (f *frontPair) suspend() { f.model.SetPower(f.machine.Num, cloud.Suspended) }

func (f *frontPair) lock() {
	f.model.EditMachine(f.machine.Num, func(m *cloud.Machine) { m.StopProtected = true })
}

func (f *frontPair) shelve() {
	f.stop()
	f.front.Shelve(f.machine)
}

func (f *frontPair) drop() { f.front.DeleteWithoutHost(f.machine) }

func (f *frontPair) delete() { f.model.SetPower(f.machine.Num, cloud.Terminated) }
