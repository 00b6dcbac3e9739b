// Package decide puts the two kinds of rules together: those that plan repairs, and
// those that only explain. It is a pure function from a snapshot to a plan.
package decide

import (
	"github.com/unmoor/unmoor/shared/internal/diagnose"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/repair"
	"github.com/unmoor/unmoor/shared/internal/view"
	"github.com/unmoor/unmoor/shared/report"
)

// Decide applies every rule.
func Decide(c *model.Cluster) plan.Plan {
	found := repair.Find(c)
	return withChains(c, found.Plan(diagnose.Explain(c, found.Drafts())))
}

// NodeMarks applies only the rules that take a taint or placeholder away, which
// must not wait for a cloud.
func NodeMarks(c *model.Cluster) plan.Plan { return withChains(c, repair.NodeMarks(c)) }

// Cleanup removes every mark of unmoor's, whether or not it has served its purpose.
func Cleanup(c *model.Cluster) plan.Plan { return withChains(c, repair.Cleanup(c)) }

func withChains(c *model.Cluster, p plan.Plan) plan.Plan {
	for i := range p.Findings {
		p.Findings[i].Chain = view.Chain(c, p.Findings[i].Finding, report.Object{})
	}
	return p
}
