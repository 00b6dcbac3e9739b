// Package decide holds the rules: a pure function from a snapshot to findings
// and their repairs. It imports no client and names no cloud.
package decide

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/view"
	"github.com/unmoor/unmoor/shared/report"
)

type decider struct {
	*model.Cluster
	findings []*finding
	plan     plan.Plan
	// outages holds the finding of each cloud that fails or is blind.
	outages map[string]*finding
	seeing  map[scope]bool
	// mismatched holds the nodes that a NodeIDMismatch already names.
	mismatched map[*model.Node]bool
	// explained holds the holders that a rule on attachments has dealt with.
	explained map[holding]bool

	// causes holds the findings that several pods can share.
	causes  map[string]*finding
	misfits map[string]misfit
	events  map[report.Object][]*corev1.Event
}

type holding struct {
	disk    model.DiskRef
	machine model.MachineRef
}

func newDecider(c *model.Cluster) *decider {
	return &decider{
		Cluster:    c,
		plan:       plan.Plan{Dying: map[string]time.Time{}},
		outages:    map[string]*finding{},
		seeing:     map[scope]bool{},
		mismatched: map[*model.Node]bool{},
		explained:  map[holding]bool{},
		causes:     map[string]*finding{},
		misfits:    map[string]misfit{},
	}
}

// Decide applies every rule.
func Decide(c *model.Cluster) plan.Plan {
	d := newDecider(c)
	d.cloudsUnavailable()
	d.nodeMarks()
	d.identities()
	for _, node := range d.Nodes {
		if d.InFocus(node) {
			d.node(node)
		}
	}
	for _, volume := range d.Volumes {
		if d.VolumeInFocus(volume) {
			d.volume(volume)
		}
	}
	d.explain()
	d.leftovers()
	d.withholdPlans()
	d.brake()
	return d.finish()
}

// NodeMarks applies the rules that take a taint or placeholder away, which
// must not wait for a cloud.
func NodeMarks(c *model.Cluster) plan.Plan {
	d := newDecider(c)
	d.nodeMarks()
	return d.finish()
}

func (d *decider) node(node *model.Node) {
	if len(node.Attachments)+len(node.Pods) == 0 {
		return
	}
	verdict := d.Judge(node)
	switch verdict.Life {
	case model.Dead:
		d.deadNode(node, verdict)
	case model.Dying:
		d.dyingNode(node, verdict)
	default:
		if verdict.Life == model.Contested {
			d.contested(node, verdict)
		}
		if d.Silent(node) {
			d.silentNode(node, verdict)
			return
		}
		for _, attachment := range node.Attachments {
			if d.Stuck(attachment) {
				d.stuckDetach(attachment)
			} else if !attachment.Deleting() && attachment.Status.Attached {
				d.drift(attachment)
			}
		}
	}
}

func (d *decider) lookAgain(node string) {
	if node != "" {
		d.plan.LookAgain = append(d.plan.LookAgain, node)
	}
}

// mayMissUsers reports whether a volume may have pods that the snapshot does not show.
func (d *decider) mayMissUsers() bool {
	return d.Snapshot.Partial["Pod"] || d.Snapshot.Partial["PersistentVolumeClaim"]
}

func (d *decider) finish() plan.Plan {
	for _, f := range d.findings {
		if len(f.Steps) > 0 && !f.Undoes() && f.Hold == "" {
			if f.Hold = d.Snapshot.Settings.Hold(); f.Hold != "" {
				d.lookAgain(f.Node)
			}
		}
		f.Chain = view.Chain(d.Cluster, f.Finding.Finding, report.Object{})
		d.plan.Findings = append(d.plan.Findings, f.finish())
	}
	slices.Sort(d.plan.LookAgain)
	d.plan.LookAgain = slices.Compact(d.plan.LookAgain)
	return d.plan
}
