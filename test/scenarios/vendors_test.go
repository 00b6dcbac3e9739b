package scenarios

import (
	"fmt"
	"time"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
)

// Linode's driver has decided to detach, and its request is held up for most of
// its 30 s call, while a person frees the volume. The audit fails if the next node
// has it by the time that request arrives.
func lateDetachOfTheDriver(s *stage) {
	s.RunDB()
	const late = 27 * time.Second
	s.Volume.SetFaults(csi.Faults{Detach: csi.Fault{Late: late}})
	Stopped.Break(s.World)
	s.afterWrite("pods", s.DB.Name+"-0", func() {
		time.AfterFunc(5*time.Second, func() {
			// Only that call is late. An attacher may repeat a finished one, which no write of unmoor's could guard against.
			s.Volume.SetFaults(csi.Faults{})
			s.Model.SetHolders(s.Volume.Disk.Num)
		})
	})
	o := s.sweep().did(Stopped.Actions...)
	s.WaitRecovered()
	time.Sleep(time.Until(o.writes[0].At.Add(late + 5*time.Second)))
	if holders := s.Volume.Holders(); len(holders) != 1 || holders[0] != s.B.Machine.Num {
		o.failf("the volume is on %v", holders)
	}
}

// Each detach locks the whole server, so they have to go one after another.
func fourVolumesOnALockedServer(s *stage) {
	s.DB = s.AddStatefulSet(s.Named("db"), s.A, func(spec *lab.Spec) { spec.Disks = make([]cloud.Disk, 4) })
	s.DB.WaitRunningOn(s.A)
	s.Driver.SetFaults(csi.Faults{Detach: csi.Fault{Error: "failed to unpublish volume"}})
	s.Model.SetBehaviour(cloud.Behaviour{DetachTime: 2 * time.Second})
	Stopped.Break(s.World)
	o := s.sweepWith(s.sweepCommand()).nothingFailed().did(report.DetachDisk, report.RemoveFinalizer).exited(0)
	s.DB.WaitRunningOn(s.B)
	if detaches := s.Detaches(); len(detaches) != 4 {
		o.failf("want one detach for each volume, got %+v", detaches)
	}
}

// recreate does what an instance group does to a dead VM, too quickly for anyone
// to see it missing. The successor's kubelet has not started yet.
func (s *stage) recreate(node *lab.Node, power cloud.Power) cloud.Machine {
	s.Model.EditMachine(node.Machine.Num, func(machine *cloud.Machine) { machine.InGroup, machine.Spot = true, true })
	node.Destroy()
	node.Backdate(longSilence)
	return s.Model.Recreate(node.Machine.Num, power)
}

func recreatedUnderItsName(s *stage) {
	s.RunDB()
	successor := s.recreate(s.A, cloud.Running)
	s.sweep().found(report.DeadMachineHoldsVolume, s.A.Name).did(NodeStays.Actions...).didNot(report.UntaintNode).lacks(report.MachineStillRunning)
	s.WaitRecovered()

	s.AddNodeOn(successor, s.A.Name)
	s.sweep().did(report.UntaintNode)
	s.waitUntainted(s.A)
}

// A stateful group gives the successor the old machine's disks.
func recreatedWithItsDisk(s *stage) {
	s.RunDB()
	successor := s.recreate(s.A, cloud.Running)
	s.Model.SetHolders(s.Volume.Disk.Num, successor.Num)
	s.sweep().wroteNothing()
	s.AddNodeOn(successor, s.A.Name)
	s.DB.WaitRunningOn(s.A)
}

// Four nodes in eleven are more than the brake allows to be stopped or not found.
func spotWave(s *stage) {
	var lost []*lab.Node
	var dbs []*lab.Workload
	for i := range 9 {
		if node := s.AddNode(s.Named(fmt.Sprint("spot", i))); i < 4 {
			lost, dbs = append(lost, node), append(dbs, s.AddStatefulSet(node.Name+"-db", node))
		}
	}
	for i, node := range lost {
		dbs[i].WaitRunningOn(node)
	}
	for _, node := range lost {
		s.recreate(node, cloud.Starting)
	}
	s.sweep().lacks(report.BrakeEngaged).did(NodeStays.Actions...).exited(0)
	for i, node := range lost {
		dbs[i].WaitMovedFrom(node)
	}
}
