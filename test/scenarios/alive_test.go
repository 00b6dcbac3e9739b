package scenarios

import (
	"time"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
)

func kubeletDead(s *stage) {
	s.RunDB()
	s.A.CutOff()
	defer s.A.Reconnect()
	s.A.Backdate(24 * time.Hour)
	s.sweep().found(report.MachineStillRunning, s.A.Name, s.DB.Name).wroteNothing()
}

func nodeDeletedByMistake(s *stage) {
	s.RunDB()
	// Left like this, Kubernetes itself pulls the mounted disk after six minutes.
	defer s.A.RestartKubelet()
	s.sweepJustAfter(s.A.Delete).found(report.MachineStillRunning, s.A.Name).wroteNothing()
}

// A suspended machine wakes up with the disk mounted.
func suspendedMachine(s *stage) {
	s.RunDB()
	s.A.CutOff()
	defer s.A.Reconnect()
	s.Model.SetPower(s.A.Machine.Num, cloud.Suspended)
	defer s.A.Start()
	s.A.Backdate(time.Hour)
	s.sweep().found(report.MachineStillRunning, s.A.Name).wroteNothing()
}

func powerCycle(s *stage) {
	s.RunDB()
	s.sweepJustAfter(func() {
		s.A.Stop()
		s.A.Backdate(0)
		time.AfterFunc(15*time.Second, s.A.Start)
	}).wroteNothing()
	s.DB.WaitRunningOn(s.A)
}

func startsAfterTheTaint(s *stage) {
	s.RunDB()
	Stopped.Break(s.World)
	s.afterWrite("nodes", s.A.Name, func() { s.start(s.A) })
	s.sweep().did(report.UntaintNode).didNot(report.DeletePod, report.DetachDisk, report.RemoveFinalizer)
	s.waitUntainted(s.A)
	s.WaitRecovered()
	s.wantDetaches(0)
}

func startsBeforeTheDetach(s *stage) {
	s.RunDB()
	StoppedDriverBroken.Break(s.World)
	// While the driver hangs, unmoor gives it 15 s.
	s.Volume.SetFaults(csi.Faults{Detach: csi.Fault{Hang: true}})
	s.afterWrite("pods", s.DB.Name+"-0", func() { time.AfterFunc(2*time.Second, s.A.Start) })
	s.sweep().did(report.TaintNode, report.UntaintNode).didNot(report.DetachDisk, report.RemoveFinalizer)
	s.Volume.SetFaults(csi.Faults{})
	s.waitUntainted(s.A)
	s.wantDetaches(0)
}

// A re-attach would put a disk under a file system that has lost it.
func runningPodLostItsDisk(s *stage) {
	s.RunDB()
	s.Model.SetHolders(s.Volume.Disk.Num)
	s.sweep().found(report.AttachmentMissingInCloud, s.DB.Name).wroteNothing()
}

func allIsWell(s *stage) {
	shared := s.AddVolume("default", s.Named("shared"), cloud.Disk{Shareable: true})
	if s.Name != "hetzner" { // A Hetzner volume has one server.
		s.AddStatefulSet(s.Named("second"), s.B, Using(shared)).WaitRunningOn(s.B)
	}
	s.AddStatefulSet(s.Named("first"), s.A, Using(shared)).WaitRunningOn(s.A)

	s.Model.SetBehaviour(cloud.Behaviour{AttachTime: time.Minute})
	s.AddDB(s.A)
	s.c.WaitFor("the attach to start", func() bool { return len(s.Model.Pending()) > 0 })
	s.sweep().foundNothing().wroteNothing().exited(0)
}
