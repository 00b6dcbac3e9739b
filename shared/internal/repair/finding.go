package repair

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/report"
)

// finding is a plan.Finding under construction.
type finding struct {
	*findings.Draft
	plan.Repair
}

func (r *rules) found(code report.Code, severity report.Severity, atFault report.Object) *finding {
	f := &finding{Draft: findings.New(code, severity, atFault)}
	r.findings = append(r.findings, f)
	return f
}

func (f *finding) does(steps ...plan.Step) { f.Steps = append(f.Steps, steps...) }

func (f *finding) finish() plan.Finding {
	result := plan.Finding{Finding: f.Finish(), Repair: f.Repair}
	slices.SortStableFunc(result.Steps, func(a, b plan.Step) int { return cmp.Compare(a.Stage, b.Stage) })
	for _, step := range result.Steps {
		action := report.Action{Type: step.Type, Target: step.Target.String(), Result: report.Planned}
		if f.Hold != "" {
			action.Result, action.Detail = report.Skipped, findings.Clean(f.Hold)
		}
		result.Actions = append(result.Actions, action)
	}
	return result
}

func target(kind string, object metav1.Object) plan.Target {
	return plan.Target{Object: findings.Object(kind, object), UID: object.GetUID()}
}

func attachmentTarget(attachment *model.Attachment) plan.Target {
	return target("VolumeAttachment", attachment)
}
