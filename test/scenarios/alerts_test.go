package scenarios

import (
	"slices"

	"github.com/unmoor/unmoor/shared/report"
)

// The taint and the deletion work, and the cloud never finishes the detach.
func stalledRepair(s *stage) {
	s.RunDB()
	s.Model.SetStuck(s.Volume.Disk.Num, true)
	defer s.Model.SetStuck(s.Volume.Disk.Num, false)
	Stopped.Break(s.World)
	o := s.sweep().did(Stopped.Actions...)
	repaired := func(f report.Finding) bool { return f.Outcome == report.Repaired }
	if s.DB.RunningOn() != "" || slices.ContainsFunc(o.findings, repaired) || !slices.ContainsFunc(o.findings, report.Finding.NeedsPerson) {
		o.failf("a pod that is still down is not repaired, and needs a person")
	}
}

func rebootWithInitContainer(s *stage) {
	s.RunDB(WithInitContainer)
	Drift.Break(s.World)
	s.sweep().found(report.AttachmentMissingInCloud, s.DB.Name).did(Drift.Actions...)
	s.WaitRecovered()
}
