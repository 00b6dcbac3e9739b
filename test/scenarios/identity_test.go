package scenarios

import (
	"slices"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
	"github.com/unmoor/unmoor/test/lab/fronts/vspherefront"
	"github.com/unmoor/unmoor/test/lab/kubelet"
)

// The node plugin's metadata request left through B, so the node registered B's id.
func idOfTheGateway(s *stage) {
	gateway := s.Front.NodeID(s.B.Machine)
	s.A = s.AddNode(s.Named("behind"), func(config *kubelet.Config) { config.NodeID = gateway })
	s.addVolumeOn(s.B.Machine)
	s.Volume.SetFaults(csi.Faults{Attach: csi.Fault{Error: "failed to publish volume: volume is attached"}})
	s.AddDB(s.A)
	s.waitForAttachError(s.A)
	s.sweep().found(report.NodeIDMismatch, s.A.Name, s.B.Name, gateway, s.Front.NodeID(s.A.Machine)).wroteNothing()

	// Going by the CSI id, both witnesses now call the node dead. It is not.
	s.B.Destroy()
	s.B.Backdate(longSilence)
	s.A.CutOff()
	defer s.A.Reconnect()
	s.A.Backdate(longSilence)
	s.sweep().found(report.NodeIDMismatch, s.A.Name).wroteNothing()
}

func rebuiltServer(s *stage) {
	s.RunDB()
	s.A.Destroy()
	s.reuseName()
	s.sweep().did(report.Reattach).didNot(report.TaintNode, report.DeletePod)
	s.DB.WaitRunningOn(s.A)
}

func reusedNameDiskFree(s *stage) {
	s.RunDB()
	NodeDeleted.Break(s.World)
	s.reuseName()
	s.sweep().did(report.Reattach).didNot(report.TaintNode, report.DeletePod)
	s.DB.WaitRunningOn(s.A)
}

func reusedNameDiskHeld(s *stage) {
	s.RunDB()
	s.A.Stop()
	s.A.Delete()
	s.reuseName()
	s.sweep().did(report.DetachDisk, report.Reattach).didNot(report.TaintNode, report.DeletePod)
	s.DB.WaitRunningOn(s.A)
	s.wantDetaches(1)
}

// reuseName makes A a new machine under the old node name.
func (s *stage) reuseName() {
	s.A = s.AddNodeOn(s.Model.AddMachine(cloud.Machine{Name: s.Named("new")}), s.A.Name)
	s.waitForMountFailure()
}

func unknownAttachment(s *stage) {
	s.addVolumeOn(s.A.Machine)
	s.AddDB(s.B)
	s.waitForAttachError(s.B)
	o := s.sweep().found(report.AttachmentUnknownToCluster, s.A.Name).wroteNothing()
	if !slices.ContainsFunc(o.findings, func(f report.Finding) bool { return len(f.Commands) > 0 }) {
		o.failf("no detach command is given")
	}

	Stopped.Break(s.World)
	s.sweep().found(report.AttachmentUnknownToCluster).did(report.DetachDisk)
	s.DB.WaitRunningOn(s.B)
	s.wantDetaches(1)
}

func foreignMachine(s *stage) {
	foreign := s.Model.AddMachine(cloud.Machine{Name: s.Named("foreign")})
	s.addVolumeOn(foreign)
	s.AddDB(s.A)
	s.waitForAttachError(s.A)
	for _, power := range []cloud.Power{cloud.Running, cloud.Stopped} {
		s.Model.SetPower(foreign.Num, power)
		s.sweep().found(report.HeldByForeignMachine, s.Front.NodeID(foreign)).wroteNothing()
	}
}

func ownedByItsTags(s *stage) {
	former := s.Model.AddMachine(cloud.Machine{Power: cloud.Stopped, Tags: map[string]string{"cluster": "blue"}})
	s.addVolumeOn(former)
	s.AddDB(s.A)
	s.waitForAttachError(s.A)
	s.sweepWith(s.sweepCommand("--cluster-tags=cluster=green")).found(report.HeldByForeignMachine).wroteNothing()
	s.sweepWith(s.sweepCommand("--cluster-tags=cluster=blue")).found(report.AttachmentUnknownToCluster).did(report.DetachDisk)
	s.DB.WaitRunningOn(s.A)
}

func (s *stage) addVolumeOn(machine cloud.Machine) {
	s.Volume = s.AddVolume("default", s.Named("data"), cloud.Disk{Holders: []int64{machine.Num}})
}

// A kubelet registers under the old name in the moment that the placeholder exists.
func adoptedPlaceholder(s *stage) {
	s.RunDB()
	NodeDeleted.Break(s.World)
	s.afterWrite("nodes", s.A.Name, func() { s.AddNodeOn(s.Model.AddMachine(cloud.Machine{Name: s.Named("new")}), s.A.Name) })
	s.sweep().did(report.CreatePlaceholder).didNot(report.DeletePlaceholder)
	o := s.sweep().found(report.PlaceholderAdopted, s.A.Name).didNot(report.DeletePlaceholder, report.TaintNode)
	if node := s.A.Object(); node == nil || !node.Spec.Unschedulable {
		o.failf("the adopted Node must stay, cordoned")
	}
	s.DB.WaitRunningOn(s.B)
}

// The VM and its Node are gone, and the driver fails for ever to find a VM of
// the node's name.
func replacedVM(s *stage) {
	s.A = s.AddNode(s.Named("old"), func(config *kubelet.Config) { config.NodeID = config.Name })
	s.RunDB()
	s.Volume.SetFaults(csi.Faults{Detach: csi.Fault{Error: "failed to find VirtualMachine for node: node wasn't found"}})
	NodeDeleted.Break(s.World)
	s.DB.ForceDeletePods()
	s.deleteAttachment(s.A)
	s.waitForDetachError()
	s.sweep().did(report.RemoveFinalizer)
	s.WaitRecovered()
	s.wantDetaches(0)
}

// The account cannot see the VM, which looks like incident C. But it runs.
func invisibleVM(s *stage) {
	s.RunDB()
	s.Front.(*vspherefront.Front).Edit(func(quirks *vspherefront.Quirks) { quirks.Invisible[s.A.Machine.Num] = true })
	s.A.CutOff()
	defer s.A.Reconnect()
	s.A.Backdate(longSilence)
	s.sweep().found(report.MachineStillRunning, s.A.Name).wroteNothing()
}
