// Package repair holds the rules that plan writes, and the refusals that stand in
// their place. It is a pure function of a snapshot: it imports no client and names no cloud.
package repair

import (
	"slices"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
)

// rules is one pass of the rules over a cluster.
type rules struct {
	*model.Cluster
	findings []*finding
	requeues map[string]plan.Requeue
	// outages holds the finding of each cloud that fails or is blind.
	outages map[string]*finding
	seeing  map[scope]bool
	// mismatched holds the nodes that a NodeIDMismatch already names.
	mismatched map[*model.Node]bool
	// handled holds the holders that a rule on attachments has dealt with.
	handled map[holding]bool
	// beforeClouds means that no cloud has been asked yet.
	beforeClouds bool
}

type holding struct {
	disk    model.DiskRef
	machine model.MachineRef
}

func newRules(c *model.Cluster) *rules {
	return &rules{
		Cluster: c, requeues: map[string]plan.Requeue{}, outages: map[string]*finding{},
		seeing: map[scope]bool{}, mismatched: map[*model.Node]bool{}, handled: map[holding]bool{},
	}
}

// Found is what the repair rules have found, before the rules that only explain have had their say.
type Found struct{ rules *rules }

// Find applies the rules on clouds, nodes and volumes.
func Find(c *model.Cluster) Found {
	r := newRules(c)
	r.cloudsUnavailable()
	r.nodeMarks()
	r.identities()
	for _, node := range r.Nodes {
		if r.InFocus(node) {
			r.node(node)
		}
	}
	for _, volume := range r.Volumes {
		if r.VolumeInFocus(volume) {
			r.volume(volume)
		}
	}
	if r.Snapshot.Focus == nil {
		r.pinnedClaims()
	}
	return Found{r}
}

// Drafts are the findings so far, which an explanation may add to or supersede.
func (f Found) Drafts() []*findings.Draft {
	var drafts []*findings.Draft
	for _, each := range f.rules.findings {
		each.HasRepair = len(each.Steps) > 0
		drafts = append(drafts, each.Draft)
	}
	return drafts
}

// Plan adds the explanations and the tidying up, and holds back what may not be done now.
func (f Found) Plan(explanations []*findings.Draft) plan.Plan {
	r := f.rules
	for _, draft := range explanations {
		r.findings = append(r.findings, &finding{Draft: draft})
	}
	r.findings = slices.DeleteFunc(r.findings, func(f *finding) bool { return f.Superseded })
	r.leftovers()
	r.withholdPlans()
	r.brake()
	return r.finish()
}

// NodeMarks applies only the rules that take a taint or placeholder away, which
// must not wait for a cloud.
func NodeMarks(c *model.Cluster) plan.Plan {
	r := newRules(c)
	r.beforeClouds = true
	r.nodeMarks()
	return r.finish()
}

func (r *rules) node(node *model.Node) {
	if len(node.Attachments)+len(node.OtherAttachments)+len(node.Pods) == 0 && !tainted(node) && node.Fence == nil && !r.FenceAsked(node) {
		return
	}
	verdict := r.Judge(node)
	var fencing bool
	var whyNotFenced string
	if node.FenceOpen() {
		fencing = r.openFence(node, verdict)
	} else if node.Fence != nil {
		r.endedFence(node)
	}
	if !node.FenceOpen() && verdict.State != model.Dead && verdict.State != model.Dying {
		fencing, whyNotFenced = r.fence(node, verdict)
	}
	switch {
	case verdict.State == model.Dead:
		r.deadNode(node, verdict)
	case verdict.State == model.Dying:
		r.dyingNode(node, verdict)
	case r.Silent(node) && !fencing:
		r.contested(node, verdict)
		r.silentNode(node, verdict, whyNotFenced)
	case !r.Silent(node):
		r.contested(node, verdict)
		r.liveNode(node)
	}
}

func (r *rules) liveNode(node *model.Node) {
	for _, attachment := range node.Attachments {
		if r.Stuck(attachment) {
			r.stuckDetach(attachment)
		} else if !attachment.Deleting() && attachment.Status.Attached {
			r.drift(attachment)
		}
	}
}

// requeue asks for another pass over the node, at the scheduler's pace.
func (r *rules) requeue(node string) { r.requeueAt(node, plan.Requeue{}) }

// requeueAt keeps the earliest time that any rule has asked for.
func (r *rules) requeueAt(node string, next plan.Requeue) {
	if node == "" {
		return
	}
	earlier := r.requeues[node]
	if next.At.IsZero() || !earlier.At.IsZero() && earlier.At.Before(next.At) {
		next.At = earlier.At
	}
	next.Dying = next.Dying || earlier.Dying
	r.requeues[node] = next
}

// mayMissUsers reports whether a volume may have pods that the snapshot does not show.
func (r *rules) mayMissUsers() bool {
	return r.Snapshot.Partial["Pod"] || r.Snapshot.Partial["PersistentVolumeClaim"]
}

// withholdPlans drops the repairs that were worked out without some of the cluster's objects.
func (r *rules) withholdPlans() {
	lacks := func(kind string) bool { return r.Snapshot.Partial[kind] }
	if !slices.ContainsFunc([]string{"Node", "Lease", "Pod", "PersistentVolumeClaim", "PersistentVolume", "VolumeAttachment"}, lacks) {
		return
	}
	for _, f := range r.findings {
		if f.Needs(^safety.OwnRecord) {
			f.Steps = nil
			f.Shows("no repair is planned here, since not all of the cluster could be read")
		}
	}
}

// finish holds each repair by what its steps declare, so that no rule has to remember a skip mark or the pause.
func (r *rules) finish() plan.Plan {
	result := plan.Plan{Requeue: r.requeues}
	for _, f := range r.findings {
		if f.Needs(safety.NotSkipped) {
			f.Affected, f.Hold = r.affectedBy(f.Objects)
		}
		if f.Hold == "" {
			if f.Hold = r.bystanderHold(f); f.Hold != "" {
				r.requeue(f.Node)
			}
		}
		if f.Hold == "" && f.Needs(safety.NotPaused) {
			if f.Hold = r.Snapshot.Settings.Hold(); f.Hold != "" {
				r.requeue(f.Node)
			}
		}
		result.Findings = append(result.Findings, f.finish())
	}
	return result
}
