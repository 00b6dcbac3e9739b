package scenarios

import (
	"slices"
	"strings"
	"time"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// fencing has three machines that still write: one is fenced unasked, one when
// asked, and one when asked after its Node was deleted.
func fencing(s *stage) {
	AddBystanders(s.company.cloud)
	asked, deleted := NewWorld(s.t, s.company.cloud), NewWorld(s.t, s.company.cloud)
	worlds := []*World{s.World, asked, deleted}
	for _, w := range worlds {
		w.AddDB(w.A)
	}
	for _, w := range worlds {
		w.DB.WaitRunningOn(w.A)
	}
	s.Model.SetBehaviour(cloud.Behaviour{StopTime: 2 * time.Second})
	s.fence(s.A, "--yes").found(report.FenceRefused, s.A.Name).wroteNothing().exited(1)

	hang(s.World)
	s.sweep().found(report.MachineStillRunning, "unmoor fence node/"+s.A.Name).wroteNothing()
	s.wantPowerOffs()
	s.sweepWith(s.sweepCommand("--fence-after=30s")).nothingFailed().did(report.PowerOffMachine, report.TaintNode, report.DeletePod).exited(0)
	s.WaitRecovered()
	s.wantPowerOffs(s.A)

	// The restart cures the hang.
	s.sweep()
	s.c.WaitFor("the machine to be powered on", func() bool {
		machine, _ := s.Model.Machine(s.A.Machine.Num)
		return machine.Power == cloud.Running
	})
	s.A.Reconnect()
	s.start(s.A)
	s.sweep()
	s.waitUntainted(s.A)

	hang(asked)
	if dry := s.fence(asked.A, "--dry-run").found(report.MachineFenced, asked.DB.Name).exited(0); len(dry.run.writes) > 0 {
		dry.failf("a dry run wrote %v", dry.run.writes)
	}
	s.wantPowerOffs(s.A)
	s.fence(asked.A, "--yes").nothingFailed().did(report.PowerOffMachine, report.TaintNode, report.DeletePod).exited(0)
	asked.WaitRecovered()

	deleted.A.CutOff()
	deleted.A.Delete()
	s.fence(deleted.A, "--yes").nothingFailed().exited(0)
	s.wantPowerOffs(s.A, asked.A, deleted.A)
	s.c.WaitFor("the deleted Node's attachment to go", func() bool { return deleted.Volume.AttachmentOn(deleted.A) == nil })
}

func hang(w *World) {
	w.A.CutOff()
	w.A.Backdate(longSilence)
	// The volume was attached before the hang. On Azure a later attach would pass for a start.
	w.Model.BackdateOperations(w.A.Machine.Num, time.Now().Add(-longSilence-5*time.Second))
}

func (s *stage) fence(node *lab.Node, flags ...string) outcome {
	s.t.Helper()
	return s.sweepWith(s.c.Command(append([]string{"fence", "node/" + node.Name, "-o", "json"}, flags...)...))
}

// wantPowerOffs wants one for each of these nodes, in this order, and no other.
func (s *stage) wantPowerOffs(nodes ...*lab.Node) {
	s.t.Helper()
	if got := s.PowerOffs(); !slices.EqualFunc(got, nodes, func(op cloud.PowerOperation, node *lab.Node) bool { return op.Machine == node.Machine.Num }) {
		s.t.Fatalf("the cloud got the power-offs %+v, want %d\n%s", got, len(nodes), s.c.Describe())
	}
}

// With half of the nodes silent, it may be unmoor that is cut off.
func partitionIsNotFenced(s *stage) {
	other := NewWorld(s.t, s.company.cloud)
	for _, w := range []*World{s.World, other} {
		w.RunDB()
		hang(w)
	}
	if o := s.sweepWith(s.sweepCommand("--fence-after=30s")).wroteNothing(); !strings.Contains(o.run.Stdout(), "a third") {
		o.failf("the refusal does not say why")
	}
	s.wantPowerOffs()
}
