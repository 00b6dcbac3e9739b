package scenarios

import (
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// To another account's credentials, a machine that is only cut off looks gone.
func wrongAccount(s *stage) {
	s.RunDB()
	s.A.CutOff()
	s.A.Backdate(longSilence)
	deleted := s.AddNode(s.Named("c"))
	s.AddStatefulSet(s.Named("other"), deleted).WaitRunningOn(deleted)
	deleted.Delete()
	s.Model.SetWrongAccount(true)
	s.sweep().found(report.CloudUnavailable, s.Name).wroteNothing()
}

func outage(s *stage) {
	s.RunDB()
	other := NewWorld(s.t, s.company.cloud)
	other.RunDB()
	NodeStays.Break(s.World)
	NodeDeleted.Break(other)
	s.Model.SetFault(cloud.Fault{Failure: cloud.ServerError})
	s.sweep().found(report.CloudUnavailable, s.Name).wroteNothing()

	s.Model.SetFault(cloud.Fault{})
	s.sweep().exited(0)
	s.WaitRecovered()
	other.WaitRecovered()
}

func twoClouds(s *stage) {
	aws := s.c.AddCloud(vendors["aws"])
	s.RunDB()
	first, second, third := NewWorld(s.t, aws), NewWorld(s.t, aws), NewWorld(s.t, s.company.cloud)
	for _, w := range []*World{first, second, third} {
		w.RunDB()
	}
	NodeStays.Break(s.World)
	NodeStays.Break(first)
	s.sweep().exited(0)
	s.WaitRecovered()
	first.WaitRecovered()

	aws.Model.SetFault(cloud.Fault{Failure: cloud.ServerError})
	NodeStays.Break(second)
	NodeDeleted.Break(third)
	o := s.sweep().found(report.CloudUnavailable, "aws").did(NodeDeleted.Actions...)
	third.WaitRecovered()
	if second.A.OutOfService() {
		o.failf("a node was tainted while its cloud was down")
	}
}
