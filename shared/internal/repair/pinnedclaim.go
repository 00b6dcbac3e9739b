package repair

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// pinnedClaims covers unbound claims whose chosen node is gone. A bound claim
// keeps the annotation too, and nothing reads it there.
func (r *rules) pinnedClaims() {
	for _, claim := range r.Snapshot.Claims {
		name := claim.Annotations[state.SelectedNodeAnnotation]
		if name == "" || claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil || r.Snapshot.Partial["Node"] {
			continue
		}
		if node := r.Node(name); node != nil && node.Object != nil {
			continue
		}
		s := r.Storage().ByClaim[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}]
		f := r.found(report.ClaimPinnedToMissingNode, findings.CriticalIf(len(s.Users()) > 0), findings.ClaimObject(s))
		f.AboutPods(s.Users()...)
		f.About(report.Object{Kind: "Node", Name: name})
		f.Says("Claim %s waits for a volume on node %s, which no longer exists.", s.ClaimName, name)
		f.Shows(fmt.Sprintf("the claim is not bound, and its annotation %s names that node", state.SelectedNodeAnnotation))
		f.Remedy = "A sweep removes the annotation, and the scheduler chooses another node."
		f.does(plan.Step{Type: report.UnpinClaim, Target: target("PersistentVolumeClaim", claim)})
	}
}
