package scenarios

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// Somebody has moved a stopped node's disk to a rescue VM. Azure's driver would take
// it from there as soon as the old attachment is gone.
func diskOnARescueVM(s *stage) {
	s.RunDB()
	Stopped.Break(s.World)
	rescue := s.Model.AddMachine(cloud.Machine{Name: s.Named("rescue")})
	s.Model.SetHolders(s.Volume.Disk.Num, rescue.Num)
	s.sweep().found(report.DeadMachineHoldsVolume, s.A.Name, "the driver would take disk").wroteNothing()

	s.Model.SetHolders(s.Volume.Disk.Num)
	s.sweep().did(Stopped.Actions...)
	s.WaitRecovered()
}

// Azure's controller manager adds and removes an out-of-service taint by its key and
// effect, whatever the value.
func taintsOfTheControllerManager(s *stage) {
	theirs := corev1.Taint{Key: corev1.TaintNodeOutOfService, Effect: corev1.TaintEffectNoExecute}
	isTheirs := func(taint corev1.Taint) bool { return taint.MatchTaint(&theirs) }
	s.RunDB()
	Stopped.Break(s.World)
	s.sweep().did(Stopped.Actions...)
	s.c.WaitFor("unmoor's taint", s.A.OutOfService)
	if slices.ContainsFunc(s.A.Object().Spec.Taints, isTheirs) {
		s.t.Error("unmoor set a taint that the controller manager removes from a node that is still Ready")
	}
	s.WaitRecovered()

	taints, err := json.Marshal(append(slices.Clone(s.A.Object().Spec.Taints), theirs))
	s.c.Must(err)
	s.A.Patch(`{"spec":{"taints":` + string(taints) + `}}`)
	s.start(s.A)
	s.sweep().did(report.UntaintNode)
	s.waitUntainted(s.A)
	if !slices.ContainsFunc(s.A.Object().Spec.Taints, isTheirs) {
		s.t.Error("the controller manager's taint was removed")
	}
}
