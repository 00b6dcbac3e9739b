package decide

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/report"
)

// So many nodes may be down without a stated termination, in a cluster of any size.
const alwaysAllowed = 3

func skipped(kind string, object metav1.Object) string {
	if !marks.Skipped(object) {
		return ""
	}
	return fmt.Sprintf("%s is marked %s", target(kind, object), marks.SkipLabel)
}

func firstReason(reasons []string) string {
	if i := slices.IndexFunc(reasons, func(reason string) bool { return reason != "" }); i >= 0 {
		return reasons[i]
	}
	return ""
}

// skipReason names the mark, if any, that keeps every repair away from the node.
func skipReason(node *model.Node) string {
	var reasons []string
	if node.Object != nil {
		reasons = append(reasons, skipped("Node", node.Object))
	}
	for _, pod := range node.Pods {
		reasons = append(reasons, skipped("Pod", pod))
		for _, claim := range pod.Claims {
			reasons = append(reasons, skipped("PersistentVolumeClaim", claim))
		}
	}
	for _, attachment := range node.Attachments {
		if attachment.Volume != nil {
			reasons = append(reasons, volumeSkipReason(attachment.Volume))
		}
	}
	return firstReason(reasons)
}

func volumeSkipReason(volume *model.Volume) string {
	var reasons []string
	if volume.Claim != nil {
		reasons = append(reasons, skipped("PersistentVolumeClaim", volume.Claim))
	}
	if volume.PV != nil {
		reasons = append(reasons, skipped("PersistentVolume", volume.PV))
	}
	for _, pod := range volume.Pods {
		reasons = append(reasons, skipped("Pod", pod))
	}
	return firstReason(reasons)
}

// brake replaces the repairs that rest on a death with one finding, when the
// deaths look like a planned shutdown or like blind credentials.
func (d *decider) brake() {
	if d.Snapshot.Time.Before(d.Snapshot.Settings.BrakeLiftedUntil) {
		return
	}
	registered, down, ready := d.census()
	tooMany := down > alwaysAllowed && down*3 > registered
	held := func(f *finding) bool {
		return slices.ContainsFunc(f.Steps, func(step plan.Step) bool {
			return step.Death != nil && (ready == 0 || tooMany && step.Death.State != providers.Gone)
		})
	}
	var brake *finding
	for _, f := range d.findings {
		if !held(f) {
			continue
		}
		if brake == nil {
			brake = d.found(report.BrakeEngaged, report.Critical, f.Objects[0])
		}
		brake.about(f.Objects...)
		d.lookAgain(f.Node)
	}
	if brake == nil {
		return
	}
	d.findings = slices.DeleteFunc(d.findings, held)
	brake.says("Too many nodes are down at once, which looks like a planned shutdown or blind credentials, so none is repaired.")
	if !tooMany {
		brake.says("No other node is Ready, so the dead ones are not repaired.")
	}
	brake.shows(fmt.Sprintf("of %d registered nodes, %d are stopped or not found, and %d are Ready", registered, down, ready))
	brake.Remedy = "If the shutdown is planned, do nothing. If the machines are lost, lift the brake for a while."
	brake.suggests("unmoor", "resume", "--lift-brake=1h")
}

func (d *decider) census() (registered, down, ready int) {
	for _, node := range d.Nodes {
		if node.Object == nil {
			continue
		}
		registered++
		ref := node.Machine()
		switch machine, _ := d.Machine(ref); {
		case machine.State == providers.Stopped, machine.State == providers.NotFound:
			down++
		case d.Snapshot.Pending[ref.Cloud] && d.Silent(node):
			down++
		case machine.State != providers.Gone && d.Ready(node):
			ready++
		}
	}
	return registered, down, ready
}
