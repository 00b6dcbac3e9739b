package decide

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// pinnedClaims covers unbound claims whose chosen node is gone. A bound claim
// keeps the annotation too, and nothing reads it there.
func (d *decider) pinnedClaims() {
	for _, claim := range d.Snapshot.Claims {
		name := claim.Annotations[state.SelectedNodeAnnotation]
		if name == "" || claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil || d.Snapshot.Partial["Node"] {
			continue
		}
		if node := d.Node(name); node != nil && node.Object != nil {
			continue
		}
		s := d.Storage().ByClaim[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}]
		f := d.found(report.ClaimPinnedToMissingNode, criticalIf(len(s.Users()) > 0), claimObject(s))
		f.aboutPods(s.Users()...)
		f.about(report.Object{Kind: "Node", Name: name})
		f.says("Claim %s waits for a volume on node %s, which no longer exists.", s.ClaimName, name)
		f.shows(fmt.Sprintf("the claim is not bound, and its annotation %s names that node", state.SelectedNodeAnnotation))
		f.Remedy = "A sweep removes the annotation, and the scheduler chooses another node."
		f.does(plan.Step{Type: report.UnpinClaim, Target: target("PersistentVolumeClaim", claim)})
		reasons := []string{skipped("PersistentVolumeClaim", claim)}
		for _, pod := range s.Pods {
			reasons = append(reasons, skipped("Pod", pod))
		}
		f.Hold = firstReason(reasons)
	}
}
