package scenarios

import (
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/openstackfront"
)

func (s *stage) nova() *openstackfront.Front { return s.Front.(*openstackfront.Front) }

// The server gives 404 and its volume reads as free, while the guest still has it mounted.
func deletedWithoutItsHost(s *stage) {
	s.RunDB()
	hang(s.World)
	s.nova().DeleteWithoutHost(s.A.Machine)
	s.sweep().found(report.MachineStillRunning, "no word from its host", "Ask the cloud's operator").wroteNothing()

	// A person's own taint starts a detach, which fails. The finalizer is all that keeps the next node from the volume.
	s.BreakDetach()
	s.DB.ForceDeletePods()
	s.A.TaintOutOfService()
	s.waitForDetachError()
	s.sweep().found(report.MachineStillRunning).wroteNothing()
}

// A person stops the server of a host that is cut off. Nova accepts, and the guest runs on until the host is back.
func stopOnALostHost(s *stage) {
	s.RunDB()
	hang(s.World)
	s.nova().LoseHost(s.A.Machine)
	s.sweep().found(report.MachineStillRunning, "ACTIVE").wroteNothing()

	client, err := s.Front.Provider().Connect(s.c.Context(), func() {})
	s.c.Must(err)
	server := providers.Machine{ID: providers.MachineID(s.Front.NodeID(s.A.Machine))}
	s.c.Must(client.(providers.PowerController).PowerOff(s.c.Context(), providers.Power{Machine: server}))
	s.sweep().found(report.MachineStillRunning, "powering-off", "compute host may be down", "Do not delete the server").wroteNothing()

	s.nova().RestoreHost(s.A.Machine)
	s.c.WaitFor("the stop to land", func() bool {
		machine, _ := s.Model.Machine(s.A.Machine.Num)
		return machine.Power == cloud.Stopped
	})
	s.sweep().did(Stopped.Actions...)
	s.WaitRecovered()
}

// Cinder's driver cannot detach from a shelved server, and Nova would delete a marked volume.
func shelvedServer(s *stage) {
	s.RunDB()
	StoppedDriverBroken.Break(s.World)
	s.nova().Shelve(s.A.Machine)
	s.nova().SetDeleteOnTermination(s.Volume.Disk, true)
	s.sweep().found(report.MachineStillRunning, "Nova would delete it").wroteNothing()

	s.nova().SetDeleteOnTermination(s.Volume.Disk, false)
	s.sweep().did(StoppedDriverBroken.Actions...)
	s.WaitRecovered()
}
