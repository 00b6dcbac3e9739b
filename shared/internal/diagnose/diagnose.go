// Package diagnose holds the rules that only explain. It does not import the
// plan, so nothing that it finds can lead to a write.
package diagnose

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

const (
	// usualWait covers an attach, or a pod's move, in a healthy cluster.
	usualWait = 30 * time.Second
	// longWait is when a wait counts as stuck even though nothing has failed.
	longWait = 2 * time.Minute
)

// A pass looks at the whole cluster, and leaves alone what the passes before it have named.
type pass struct {
	run func(*diagnosis)
	// focused passes also run when only some nodes' objects were read.
	focused bool
	// survey passes run only for a person, since what they find holds up no pod's volume.
	survey bool
}

var passes = []pass{
	{run: (*diagnosis).addUnlinkedPods, focused: true},
	{run: (*diagnosis).driversCutOff, focused: true},
	{run: (*diagnosis).refineDetaches, focused: true},
	{run: (*diagnosis).stuckDetaches},
	{run: (*diagnosis).nodesDown},
	{run: (*diagnosis).terminatingPods},
	{run: (*diagnosis).waitingPods},
	{run: (*diagnosis).failingMounts, survey: true},
	{run: (*diagnosis).pendingClaims, survey: true},
	{run: (*diagnosis).stuckResizes, survey: true},
	{run: (*diagnosis).stuckDeletions, survey: true},
	{run: (*diagnosis).unguardedAttachments, survey: true},
	{run: (*diagnosis).workloads, survey: true},
	{run: (*diagnosis).podsNotReady, survey: true},
	{run: (*diagnosis).unusedVolumes, survey: true},
	{run: (*diagnosis).orphans, survey: true},
}

// A rule reports whether it has named the cause of a wait. The first that does ends the search.
type rule func(*diagnosis, *stuck) bool

// waitRules go from what state proves, through what a message says outright, to what either suggests.
var waitRules = []rule{
	(*diagnosis).claimMissing,
	(*diagnosis).namedVolumeUnfit,
	(*diagnosis).nothingToBind,
	(*diagnosis).keptByOtherPod,
	(*diagnosis).readOnlyManyWritten,
	(*diagnosis).keptByForgottenAttachment,
	(*diagnosis).outOfSlots,
	(*diagnosis).nodePluginDown,
	(*diagnosis).specificMessage,
	(*diagnosis).unschedulable,
	(*diagnosis).selectedNodeUnseen,
	(*diagnosis).schedulerBypassed,
	(*diagnosis).controllerDown,
	(*diagnosis).manyWritersOnADisk,
	(*diagnosis).volumeListedTwice,
	(*diagnosis).attachedElsewhere,
	(*diagnosis).attachNeverRequested,
	(*diagnosis).genericMessage,
	(*diagnosis).ownershipChange,
	(*diagnosis).unexplained,
}

// manifestRules need nothing to have happened yet.
var manifestRules = []rule{
	(*diagnosis).namedVolumeUnfit,
	(*diagnosis).nothingToBind,
	(*diagnosis).manyWritersOnADisk,
	(*diagnosis).volumeListedTwice,
	(*diagnosis).templateFitsNowhere,
}

type diagnosis struct {
	*model.Cluster
	// findings holds the earlier rules' drafts, and then ours.
	findings []*findings.Draft
	// named holds the objects that a finding gave a cause for when this pass began.
	named map[report.Object]bool
	// noted counts each finding's objects that are in named.
	noted map[*findings.Draft]int
	// causes holds the findings that several pods can share, and sharers counts them.
	causes  map[string]*findings.Draft
	sharers map[*findings.Draft][]report.Object
	misfits map[string]Misfit

	// These are built when first needed, which they are not in a healthy cluster.
	events      func() map[report.Object][]*corev1.Event
	drivers     func() *driverIndex
	registered  func() []*model.Node
	freeVolumes func() []*corev1.PersistentVolume
}

// Explain returns a finding for each cause that the earlier drafts do not name.
// It may add to those drafts, and marks as Superseded the ones that it replaces.
func Explain(c *model.Cluster, earlier []*findings.Draft) []*findings.Draft {
	d := &diagnosis{
		Cluster: c, findings: slices.Clone(earlier),
		named: map[report.Object]bool{}, noted: map[*findings.Draft]int{},
		causes: map[string]*findings.Draft{}, sharers: map[*findings.Draft][]report.Object{}, misfits: map[string]Misfit{},
	}
	d.events, d.drivers, d.freeVolumes = sync.OnceValue(d.indexEvents), sync.OnceValue(d.indexDrivers), sync.OnceValue(d.listFreeVolumes)
	d.registered = sync.OnceValue(func() []*model.Node { return those(c.Nodes, func(node *model.Node) bool { return node.Object != nil }) })
	for _, p := range passes {
		if (p.focused || c.Snapshot.Focus == nil) && (!p.survey || c.Snapshot.Survey) {
			d.noteNamed(p)
			p.run(d)
		}
	}
	return d.findings[len(earlier):]
}

func (d *diagnosis) apply(rules []rule, s *stuck) bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r(d, s) })
}

// outage returns the finding that a cloud cannot be read, or nil.
func (d *diagnosis) outage(cloud string) *findings.Draft {
	for _, f := range d.findings {
		if f.Code == report.CloudUnavailable && f.Objects[0].Name == cloud {
			return f
		}
	}
	return nil
}

// addUnlinkedPods names the pods behind attachments whose PV was not read.
func (d *diagnosis) addUnlinkedPods() {
	if !d.Snapshot.Partial["PersistentVolume"] {
		return
	}
	for _, f := range d.findings {
		for _, object := range f.Objects {
			if s := d.Storage().ByAttachment[object.Name]; s != nil && object.Kind == "VolumeAttachment" {
				f.AboutPods(s.Pods...)
			}
		}
	}
}

// noteNamed brings named up to date. That unmoor cannot read a cloud is no cause of anything in the cluster.
func (d *diagnosis) noteNamed(next pass) {
	if next.focused {
		return // these passes may yet supersede a finding
	}
	for _, f := range d.findings {
		if !f.Superseded && (f.Code != report.CloudUnavailable || f.Severity == report.Critical) {
			for _, object := range f.Objects[d.noted[f]:] {
				d.named[object] = true
			}
			d.noted[f] = len(f.Objects)
		}
	}
}

// sees reports whether an object's absence means something. In files it only
// suggests something, and only if they hold others of its kind.
func (d *diagnosis) sees(kind string, count int) bool {
	return !d.Snapshot.Partial[kind] || d.Snapshot.FromFiles && count > 0
}

// listed is sees for the kinds that are read only for diagnostics.
func (d *diagnosis) listed(kind string, count int) bool {
	return d.Snapshot.Listed[kind] || d.Snapshot.FromFiles && count > 0
}
