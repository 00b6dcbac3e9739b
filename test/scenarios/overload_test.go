package scenarios

import (
	"slices"

	"github.com/unmoor/unmoor/shared/report"
)

func gaveUp(action report.Action) bool {
	return action.Result != report.Done && TooSlow.MatchString(action.Detail)
}

// sweepToTheEnd sweeps again, as the schedule would, when an overloaded machine
// has made unmoor give up a write. It returns the sweeps as one.
func (s *stage) sweepToTheEnd() *invocation {
	whole := s.sweepOnce(s.sweepCommand())
	for range 2 {
		if !slices.ContainsFunc(whole.report.Findings, func(f report.Finding) bool { return slices.ContainsFunc(f.Actions, gaveUp) }) {
			break
		}
		s.t.Log("the API server is slow: sweeping again")
		next := s.sweepOnce(s.sweepCommand())
		whole.Child, whole.writes = next.Child, append(whole.writes, next.writes...)
		whole.report.Findings = resumed(whole.report.Findings, next.report.Findings)
	}
	return whole
}

func resumed(earlier, later []report.Finding) []report.Finding {
	for i := range earlier {
		// Such a write has landed late, or the later sweep has it again.
		for j, action := range earlier[i].Actions {
			if gaveUp(action) {
				earlier[i].Actions[j].Result = report.Done
			}
		}
	}
	for _, f := range later {
		i := slices.IndexFunc(earlier, func(e report.Finding) bool { return e.Code == f.Code && e.Objects[0] == f.Objects[0] })
		if i < 0 {
			earlier = append(earlier, f)
		} else {
			earlier[i].Actions = append(earlier[i].Actions, f.Actions...)
		}
	}
	return earlier
}
